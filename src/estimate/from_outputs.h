/* The state that has given outputs, and the outputs of a given state. All is in scaled units. */
#ifndef ODL_ESTIMATE_FROM_OUTPUTS_H
#define ODL_ESTIMATE_FROM_OUTPUTS_H

#include "model/run.h"

/* Added to the diagonal of the prior's covariance, for states that never varied. */
#define ODL_PRIOR_RIDGE 1e-4

/* False if the outputs are simply the first states, with any others at their mean. */
bool odl_start_needs_search(const odl_model *model);

/* The Cholesky factor [states][states] of the prior's covariance. NULL if the arena fails. */
double *odl_prior_root(const odl_model *model, odl_arena *arena);

/* Sets the start of a run of one segment to the likeliest state that has exactly these outputs, or
 * as nearly as any state has. */
odl_status odl_start_from_outputs(const odl_run *run, const double *outputs, odl_error *error);

odl_status odl_outputs_of_state(const odl_model *model, const double *state, const double *inputs,
                                double *outputs, odl_error *error);

/* Gives those of the states their starts that have one in the equations. */
odl_status odl_apply_starts(const odl_model *model, const double *inputs, double *state,
                            odl_error *error);

#endif
