/* Judging a candidate by its free runs. Errors are RMS, in shares of the outputs' spreads. */
#ifndef ODL_FIT_ASSESS_H
#define ODL_FIT_ASSESS_H

#include "fit/candidate.h"

/* Sets the model's prior of start states, from the state estimates over the rows it was trained on.
 */
void odl_assess_prior(odl_row_ranges trained, odl_candidate *candidate);

typedef struct odl_fit_trial {
    odl_row_ranges ranges;
    size_t warmup;
    int threads;
} odl_fit_trial;

/* Solved runs that restart every `horizon`. A numerical failure sets *solved to false. */
odl_status odl_assess_run(const odl_candidate *candidate, odl_fit_trial trial, double horizon,
                          odl_arena *arena, odl_run *run, bool *solved, odl_error *error);

/* The error of such runs: overall, and unless `sums` is NULL, [outputs] by output. Infinite if a
 * run blows up. */
odl_status odl_assess_error(const odl_candidate *candidate, odl_fit_trial trial, double horizon,
                            double *overall, odl_error_sums *sums, odl_error *error);

/* The time over which runs are shortest that still show more of the model than of their starts. */
double odl_assess_short_horizon(const odl_candidate *candidate, size_t warmup);

/* One number by which to choose among models: the geometric mean of the outputs' errors over up to
 * three horizons, from the longest down to `shortest`. Errors that show no skill all count the
 * same, so a chaotic system's long runs decide nothing. A model that blows up scores far above 1.
 */
odl_status odl_assess_score(const odl_candidate *candidate, odl_fit_trial trial, double shortest,
                            double *score, odl_error *error);

/* Sets the model's horizon and its errors up to there, from runs over `ranges`. */
odl_status odl_assess_horizon(odl_row_ranges ranges, odl_candidate *candidate, odl_error *error);

/* Sets its errors up to the horizon that it has. */
odl_status odl_assess_record_errors(odl_row_ranges ranges, odl_candidate *candidate,
                                    odl_error *error);

/* Sets whether it is wild: whether its runs over `ranges` blow up when the inputs swing wider than
 * they did, or come in another order. Neither a polynomial nor a softplus network need be stable
 * where it saw no data. */
odl_status odl_assess_stress(odl_row_ranges ranges, int threads, odl_candidate *candidate,
                             odl_error *error);

/* The RMS difference, in spreads, of two solved runs over the same segments of its rows. */
double odl_assess_disagreement(const odl_candidate *candidate, const odl_run *run,
                               const odl_run *other);

#endif
