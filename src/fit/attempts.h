/* What only a whole fit can decide: a column's scale, whether it has any skill, and its lesser
 * outliers. */
#ifndef ODL_FIT_ATTEMPTS_H
#define ODL_FIT_ATTEMPTS_H

#include "fit/quality.h"

/* Starts as {0}. */
typedef struct odl_attempt {
    odl_plan *plan;
    odl_output_quality *quality; /* of the plan's outputs; NULL until it is known */
} odl_attempt;

void odl_attempt_release(odl_attempt *attempt);

/* Fits the data, and again wherever the result suggests another screening. Even if it is cancelled,
 * `best` may have a plan. Outliers live in `arena`. */
odl_status odl_best_attempt(odl_fit_context *fit, const odl_data *data, odl_arena *arena,
                            odl_attempt *best, odl_error *error);

#endif
