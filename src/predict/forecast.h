/* The segments of a prediction over data, and their starts: from warm-up rows, or from a filter. */
#ifndef ODL_PREDICT_FORECAST_H
#define ODL_PREDICT_FORECAST_H

#include "estimate/variances.h"

#include <odelock/predict.h>

typedef struct odl_forecast {
    odl_run run; /* not yet solved; a row belongs to the first segment that has it */
    odl_starts_known starts;
} odl_forecast;

/* `solver` is resolved, and runs the filter. Its estimates are kept only for a band. */
odl_status odl_forecast_plan(const odl_model *model, const odl_scaled *scaled,
                             const odl_predict_options *options, const odl_solver *solver,
                             odl_arena *arena, odl_forecast *forecast, odl_error *error);

/* Adds the filter's corrections to the outputs of a solved run, which then lie apart from its
 * states. */
odl_status odl_correct_outputs(odl_run *run, odl_starts_known starts, odl_arena *arena,
                               odl_error *error);

/* The first of a segment's rows that no earlier one has. */
static inline size_t odl_first_own_row(const odl_run *run, size_t k) {
    const bool follows = k > 0 && run->segments[k - 1].rows.series == run->segments[k].rows.series;
    return follows ? run->segments[k - 1].rows.end : 0;
}

#endif
