/* Judging a candidate by its free runs. Errors are RMS, in shares of the states' spread. */
#ifndef ODL_FIT_ASSESS_H
#define ODL_FIT_ASSESS_H

#include "fit/training.h"

/* Sets what the model needs to estimate start states, its prior and its noise, from the state
 * estimates over the rows that it was trained on. */
void odl_assess_prior(const odl_training *training, odl_row_ranges trained,
                      odl_candidate *candidate);

/* Whether the state estimates misses the data by what looks like noise, with no pattern left to
 * explain. */
bool odl_assess_residuals_are_white(const odl_training *training, odl_row_ranges trained,
                                    const odl_candidate *candidate);

typedef struct odl_trial_run {
    odl_row_ranges ranges;
    size_t warmup;
    int threads;
} odl_trial_run;

/* One number by which to choose among models: the geometric mean of the errors over several
 * horizons, from the longest down to about a window. Errors that show no skill all count the same,
 * so a chaotic system's long runs decide nothing. A model that blows up scores far above 1. */
odl_status odl_assess_score(const odl_training *training, const odl_model *model,
                            odl_trial_run trial, double *score, odl_error *error);

/* The error of runs that restart every `horizon`: overall, and unless `sums` is NULL, [measured] by
 * state in scaled units. Infinite if a run blows up. */
odl_status odl_assess_error(const odl_training *training, const odl_model *model,
                            odl_trial_run trial, double horizon, double *overall,
                            odl_error_sums *sums, odl_error *error);

/* Sets the model's horizon and its error up to there, from runs over `ranges`. */
odl_status odl_assess_horizon(const odl_training *training, odl_row_ranges ranges, odl_model *model,
                              odl_error *error);

/* Whether the model predicts a window, or its whole horizon, better than both the mean and the last
 * value seen. */
odl_status odl_assess_skill(const odl_training *training, odl_row_ranges ranges,
                            const odl_model *model, bool *has_skill, odl_error *error);

#endif
