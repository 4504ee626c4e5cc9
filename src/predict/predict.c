/* The public face of runs over data: scaling in, the lock, and scaling out. */
#include "base/error.h"
#include "estimate/ekf.h"
#include "model/of_equations.h"
#include "model/states.h"
#include "predict/forecast.h"
#include "predict/lock.h"
#include "predict/results.h"

odl_predict_options odl_predict_defaults(void) {
    return (odl_predict_options){.solver = odl_solver_defaults()};
}

/* The series whose first warm-up, which ends with the first segment that reaches past it, never
 * measures some output. */
static size_t count_guessed_starts(const odl_run *run, const odl_scaled *scaled) {
    size_t count = 0;
    for (size_t k = 0, next_series = 0; k < run->count; k++) {
        const odl_segment segment = run->segments[k];
        const size_t series = segment.rows.series;
        const bool ends_series = segment.rows.end == scaled->series[series].source->rows;
        if (series < next_series || (segment.scored == segment.rows.end && !ends_series))
            continue;
        count += !odl_measures_every_state(scaled, (odl_row_range){series, 0, segment.scored});
        next_series = series + 1;
    }
    return count;
}

static odl_status run_over(const odl_model *model, const odl_data *data,
                           const odl_predict_options *options, odl_arena *arena, odl_scaled *scaled,
                           odl_forecast *forecast, odl_run_notes *notes, odl_error *error) {
    *notes = (odl_run_notes){0};
    double interval = 0;
    odl_solver solver;
    if (options->solver.method)
        ODL_TRY(odl_data_median_interval(data, &interval, error));
    ODL_TRY(odl_scaled_create(model, data, arena, scaled, error));
    ODL_TRY(odl_asked_solver(model, options, interval, &solver, error));
    ODL_TRY(odl_forecast_plan(model, scaled, options, &solver, arena, forecast, error));
    if (!odl_model_starts_itself(model) && options->ahead == 0)
        notes->guessed_starts = count_guessed_starts(&forecast->run, scaled);
    ODL_TRY(odl_lock_solve(&forecast->run, (odl_pools){0}, options, interval, notes, error));
    ODL_TRY(odl_note_range(&forecast->run, notes, error));
    return odl_correct_outputs(&forecast->run, forecast->starts, arena, error);
}

odl_status odl_predict(const odl_model *model, const odl_data *data,
                       const odl_predict_options *options, double *states, odl_run_notes *notes,
                       odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_run_notes unread;
    odl_scaled scaled;
    odl_forecast forecast;
    ODL_TRY(odl_band_check(model, options->band.level, error));
    ODL_TRY(
        run_over(model, data, options, &arena, &scaled, &forecast, notes ? notes : &unread, error));
    const odl_run *run = &forecast.run;
    for (size_t k = 0; k < run->count; k++) {
        const odl_row_range rows = run->segments[k].rows;
        for (size_t row = odl_first_own_row(run, k); row < rows.end; row++)
            odl_unscale_outputs(model, &run->trajectories[k], row - rows.first,
                                states + odl_series_given_row(&data->series[rows.series], row) *
                                             scaled.measured);
    }
    return odl_write_band(run, forecast.starts, data, &options->band, error);
}

odl_status odl_score(const odl_model *model, const odl_data *data,
                     const odl_predict_options *options, odl_state_score *scores,
                     odl_run_notes *notes, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_run_notes unread;
    odl_scaled scaled;
    odl_forecast forecast;
    ODL_TRY(
        run_over(model, data, options, &arena, &scaled, &forecast, notes ? notes : &unread, error));
    odl_error_sums *sums = ODL_NEW(&arena, odl_error_sums, scaled.measured);
    if (!sums)
        return ODL_OUT_OF_MEMORY(error);
    odl_run_errors(&forecast.run, &scaled, sums);
    size_t scored = 0;
    for (size_t i = 0; i < scaled.measured; i++) {
        const double cells = (double)sums[i].cells;
        scores[i] = (odl_state_score){sqrt(sums[i].data_squares / cells),
                                      sums[i].data_magnitudes / cells, sums[i].cells};
        scored += sums[i].cells;
    }
    if (scored == 0)
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "there is nothing to score: no state is measured after the warm-up, which "
                        "ends at row %zu of each series; --warmup sets it",
                        options->warmup > 0 ? options->warmup : model->warmup);
    return ODL_OK;
}

static void write_estimate(const odl_ekf *ekf, size_t row, double *states, double *deviations) {
    const size_t n = ekf->filter.states;
    for (size_t i = 0; i < n; i++) {
        const odl_column_record record = odl_record_of_state(ekf->sensing.model, i);
        double variance = 0;
        states[row * n + i] = odl_to_data(&record, ekf->filter.mean[i]);
        for (size_t r = 0; r <= i; r++)
            variance += odl_square(ekf->filter.root[r * odl_kalman_size(&ekf->filter) + i]);
        if (deviations)
            deviations[row * n + i] = odl_stretch(&record, states[row * n + i]) * sqrt(variance);
    }
}

odl_status odl_estimate_states(const odl_model *model, const odl_data *data, double *states,
                               double *deviations, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_scaled scaled;
    odl_ekf ekf;
    ODL_TRY(odl_scaled_create(model, data, &arena, &scaled, error));
    ODL_TRY(odl_ekf_create(model, odl_model_noise(model, &arena), &scaled, model->solver, &arena,
                           &ekf, error));
    for (size_t s = 0; s < scaled.count; s++) {
        odl_ekf_open(&ekf, s, 0, model->prior_mean);
        for (size_t row = 0; row < data->series[s].rows; row++) {
            ODL_TRY(odl_ekf_step(&ekf, error));
            write_estimate(&ekf, odl_series_given_row(&data->series[s], row), states, deviations);
        }
    }
    return ODL_OK;
}
