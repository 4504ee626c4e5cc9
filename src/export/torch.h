/* A model as a PyTorch state dict, with the arguments and the code that run it under torchdiffeq.
 */
#ifndef ODL_EXPORT_TORCH_H
#define ODL_EXPORT_TORCH_H

#include "export/template.h"

/* The arguments that give the model's results, if any do. */
odl_odeint odl_odeint_choose(const odl_export_plan *plan);

/* As JSON, which Python reads too unless it is null. */
void odl_odeint_write(const odl_odeint *odeint, odl_buffer *out);

/* How far they can be trusted. The caller frees it with g_free(). */
char *odl_odeint_remark(const odl_export_plan *plan, const odl_odeint *odeint);

/* Whether a buffer called "centre" holds the states' offsets: a cube keeps them out of a bias. */
bool odl_torch_needs_centre(const odl_export_plan *plan);

void odl_python_write(const odl_export_plan *plan, const odl_odeint *odeint, odl_buffer *out);

/* Writes the file, and fills in the remark and the PyTorch part of `summary`, from `arena`. */
odl_status odl_torch_save(const odl_export_plan *plan, const char *path, odl_arena *arena,
                          odl_export_summary *summary, odl_error *error);

#endif
