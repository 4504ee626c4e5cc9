/* The lines of PyTorch that rebuild a model. They hold no text of the user's. */
#ifndef ODL_EXPORT_PYTHON_H
#define ODL_EXPORT_PYTHON_H

#include "export/odeint.h"

/* A model that is one network of the states and the inputs, in their order, becomes a plain
 * nn.Sequential with the scaling folded into its weights. */
typedef struct odl_sequential {
    bool applies;
    int degree;        /* the network takes the states to this power */
    bool needs_centre; /* a buffer of that name, as a power keeps their offsets out of a bias */
} odl_sequential;

odl_sequential odl_as_sequential(const odl_export_plan *plan);

void odl_python_write(const odl_export_plan *plan, const odl_odeint *odeint, odl_buffer *out);

/* What the module calls a parameter of equations. The caller frees it with g_free(). */
char *odl_python_parameter(const odl_export_plan *plan, size_t k);

#endif
