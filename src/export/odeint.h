/* The arguments under which torchdiffeq's odeint gives a model's results. */
#ifndef ODL_EXPORT_ODEINT_H
#define ODL_EXPORT_ODEINT_H

#include "export/template.h"

/* The arguments that give the model's results, if any do. */
odl_odeint odl_odeint_choose(const odl_export_plan *plan);

/* As JSON, which Python reads too unless it is null. */
void odl_odeint_write(const odl_odeint *odeint, odl_buffer *out);

/* How far they can be trusted. The caller frees it with g_free(). */
char *odl_odeint_remark(const odl_export_plan *plan, const odl_odeint *odeint);

#endif
