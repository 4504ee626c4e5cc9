/* A model as a PyTorch state dict, with the arguments and the code that run it under torchdiffeq.
 */
#ifndef ODL_EXPORT_TORCH_H
#define ODL_EXPORT_TORCH_H

#include "export/template.h"

/* Writes the file, and fills in the remark and the PyTorch part of `summary`, from `arena`. */
odl_status odl_torch_save(const odl_export_plan *plan, const char *path, odl_arena *arena,
                          odl_export_summary *summary, odl_error *error);

#endif
