/* The lines of PyTorch that rebuild a model. They hold no text of the user's. */
#ifndef ODL_EXPORT_PYTHON_H
#define ODL_EXPORT_PYTHON_H

#include "export/odeint.h"

/* Whether a buffer called "centre" holds the states' offsets: a cube keeps them out of a bias. */
bool odl_torch_needs_centre(const odl_export_plan *plan);

void odl_python_write(const odl_export_plan *plan, const odl_odeint *odeint, odl_buffer *out);

#endif
