/* The run that an audit judges: the library's under the model's solver, or one that is given. */
#ifndef ODL_AUDIT_OWN_RUN_H
#define ODL_AUDIT_OWN_RUN_H

#include "audit/target.h"

/* Fills the target's `own` and `own_status`. A numerical failure is a result. */
odl_status odl_own_run_solve(odl_audit_target *target, odl_error *error);

/* Then sets its gauge. If the own run failed, this fails unless another solver gets through. */
odl_status odl_own_run_gauge(odl_audit_target *target, odl_error *error);

/* Then, if the own run got through, sets its horizon. */
odl_status odl_own_run_horizon(odl_audit_target *target, odl_error *error);

/* A copy of the segments for adaptive solvers, whose steps cross none of the target's stops. */
odl_status odl_own_run_with_stops(const odl_audit_target *target, odl_arena *arena, odl_run *copy,
                                  odl_error *error);

#endif
