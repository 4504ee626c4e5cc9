/* Start states from warm-up rows. */
#ifndef ODL_ESTIMATE_START_H
#define ODL_ESTIMATE_START_H

#include "model/run.h"

/* odl_run_plan(), with start states. One row is taken at its word, and the model's prior fills in
 * the rest. From several, the start is the likeliest one given the prior and the model's own error.
 */
odl_status odl_run_create(const odl_model *model, const odl_scaled *scaled, odl_row_ranges ranges,
                          odl_segment_plan plan, int threads, odl_arena *arena, odl_run *run,
                          odl_error *error);

#endif
