/* Linear models, from the layer that identifies them, as candidates of a fit. */
#ifndef ODL_FIT_LINEAR_START_H
#define ODL_FIT_LINEAR_START_H

#include "fit/candidate.h"
#include "linear/linear.h"

/* On all the training's rows, with what the user has fixed. The result lives in `arena`. */
odl_status odl_linear_start_search(const odl_training *training, odl_arena *arena,
                                   odl_linear_result *result, odl_error *error);

/* `linear` as a candidate with state estimates, whose prior is centred on it. Unless `refit` is
 * empty, it is first fitted again to those rows alone. */
odl_status odl_linear_start_candidate(const odl_training *training, const odl_linear_model *linear,
                                      odl_row_ranges refit, int threads, odl_candidate *candidate,
                                      odl_error *error);

/* Unless the user gave the solver, shortens a fixed step until it times the fastest pole is at most
 * `reach`. */
odl_status odl_candidate_limit_step(odl_candidate *candidate, double reach, odl_error *error);

/* The rows over which a driven plant's resonances fall by e; 0 if `linear` is NULL or has none. */
double odl_ringing_rows(const odl_training *training, const odl_linear_model *linear);

#endif
