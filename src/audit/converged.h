/* The parameters of equations as a converged solver would have them.
 *
 * They are fitted again under such a solver. If the data are those of the fit, that is to the same
 * measurements. Other data would move the parameters for reasons of their own, so then it is to the
 * run that the model's own solver makes over their rows. */
#ifndef ODL_AUDIT_CONVERGED_H
#define ODL_AUDIT_CONVERGED_H

#include "audit/target.h"

/* Of a target that is a model of equations. `covariance` is NULL, or receives that of
 * the declared parameters. */
odl_status odl_converged_model(const odl_audit_target *target, odl_model **converged,
                               double *covariance, odl_error *error);

/* Gives the audit its estimates, in `arena`. A refit that fails leaves NaN. */
odl_status odl_audit_estimates(const odl_audit_target *target, odl_arena *arena, odl_audit *audit,
                               odl_error *error);

#endif
