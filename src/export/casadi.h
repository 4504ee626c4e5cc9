/* A model as a Python module of CasADi functions. */
#ifndef ODL_EXPORT_CASADI_H
#define ODL_EXPORT_CASADI_H

#include "export/plan.h"

/* How the module begins. */
#define ODL_CASADI_MARK "\"\"\"A model as CasADi functions, written by odelock"

/* Sets the summary's remark, which lives in `arena`. */
odl_status odl_casadi_save(const odl_export_plan *plan, const char *path, odl_arena *arena,
                           odl_export_summary *summary, odl_error *error);

#endif
