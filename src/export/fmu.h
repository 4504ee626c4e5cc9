/* A model as an FMU of FMI 2.0. */
#ifndef ODL_EXPORT_FMU_H
#define ODL_EXPORT_FMU_H

#include "export/plan.h"

odl_status odl_fmu_save(const odl_export_plan *plan, const char *compiler, const char *path,
                        odl_error *error);

#endif
