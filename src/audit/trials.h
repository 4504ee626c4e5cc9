/* The target under other solvers. */
#ifndef ODL_AUDIT_TRIALS_H
#define ODL_AUDIT_TRIALS_H

#include "audit/spectrum.h"

/* Sets the audit's `own` and `reference` from a target that has been judged. */
void odl_trials_of_verdict(const odl_audit_target *target, const odl_eigenvalues *eigenvalues,
                           odl_audit *audit);

/* Then sets its methods, steps and spectrum, with arrays in `arena`. The target may be a sample. */
odl_status odl_trials_of_others(const odl_audit_target *target, const odl_eigenvalues *eigenvalues,
                                odl_arena *arena, odl_audit *audit, odl_error *error);

/* Then sets its cheapest solver. */
odl_status odl_trials_of_cheapest(const odl_audit_target *target,
                                  const odl_eigenvalues *eigenvalues, odl_audit *audit,
                                  odl_error *error);

#endif
