/* The public face of free runs: scaling in, the lock, and scaling out. */
#include "base/error.h"
#include "estimate/doubt.h"
#include "estimate/from_outputs.h"
#include "model/of_equations.h"
#include "predict/band.h"
#include "predict/forecast.h"
#include "predict/lock.h"
#include "solver/times.h"

odl_predict_options odl_predict_defaults(void) {
    return (odl_predict_options){.solver = odl_solver_defaults()};
}

static odl_status note_range(const odl_run *run, odl_run_notes *notes, odl_error *error) {
    odl_departure departure;
    ODL_TRY(odl_find_departure(run, &departure, error));
    if (!departure.is_found)
        return ODL_OK;
    const odl_trajectory *trajectory = &run->trajectories[departure.segment];
    notes->left_range = true;
    notes->is_outside = departure.is_outside;
    notes->series = run->segments[departure.segment].rows.series;
    notes->column = departure.column;
    notes->time =
        trajectory->origin + (trajectory->mirrored ? -1 : 1) * trajectory->times[departure.output];
    return ODL_OK;
}

typedef struct band_writer {
    const odl_run *run;
    const odl_data *data; /* NULL for a run from a state */
    const odl_band *band;
} band_writer;

static void write_cell(void *context, size_t k, size_t time, size_t column, odl_band_cell cell) {
    const band_writer *w = context;
    const odl_row_range rows = w->run->segments[k].rows;
    const size_t row = rows.first + time;
    if (row < odl_first_own_row(w->run, k))
        return;
    const size_t place = w->data ? odl_series_given_row(&w->data->series[rows.series], row) : row;
    double *const arrays[] = {w->band->low, w->band->high, w->band->deviation};
    const double values[] = {cell.low, cell.high, cell.deviation};
    for (size_t a = 0; a < ODL_COUNT(arrays); a++)
        if (arrays[a])
            arrays[a][place * w->run->model->columns.state_count + column] = values[a];
}

static odl_status write_band(const odl_run *run, odl_starts_known starts, const odl_data *data,
                             const odl_band *band, odl_error *error) {
    band_writer writer = {run, data, band};
    return band->level != 0 ? odl_visit_band(run, starts, band->level, write_cell, &writer, error)
                            : ODL_OK;
}

/* One row of a trajectory's outputs, in the data's units. */
static void unscale(const odl_model *model, const odl_trajectory *trajectory, size_t row,
                    double *values) {
    for (size_t i = 0; i < model->columns.state_count; i++)
        values[i] = odl_to_data(&model->records[i],
                                trajectory->outputs[row * trajectory->output_stride + i]);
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
    return note_range(&forecast->run, notes, error);
}

odl_status odl_predict(const odl_model *model, const odl_data *data,
                       const odl_predict_options *options, double *states, odl_run_notes *notes,
                       odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_run_notes unread;
    odl_scaled scaled;
    odl_forecast forecast;
    if (options->band.level != 0)
        ODL_TRY(odl_band_check(model, options->band.level, error));
    ODL_TRY(
        run_over(model, data, options, &arena, &scaled, &forecast, notes ? notes : &unread, error));
    const odl_run *run = &forecast.run;
    for (size_t k = 0; k < run->count; k++) {
        const odl_row_range rows = run->segments[k].rows;
        for (size_t row = odl_first_own_row(run, k); row < rows.end; row++)
            unscale(model, &run->trajectories[k], row - rows.first,
                    states +
                        odl_series_given_row(&data->series[rows.series], row) * scaled.measured);
    }
    return write_band(run, forecast.starts, data, &options->band, error);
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
                        "there is nothing to score: no state is measured after the warm-up");
    return ODL_OK;
}

static odl_status check_start(const odl_model *model, const double *start, const double *inputs,
                              odl_error *error) {
    const odl_columns *columns = &model->columns;
    if (!start && !odl_model_starts_itself(model))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "a run needs a start state, unless equations give every state one");
    for (size_t i = 0; start && i < columns->state_count; i++)
        if (model->records[i].logarithmic && start[i] <= 0)
            return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                            "%s must start above 0, since the model works with its logarithm",
                            columns->states[i]);
    bool finite = !start || odl_all_finite(start, columns->state_count);
    for (size_t i = 0; i < columns->input_count; i++)
        finite &= i == odl_columns_time_input(columns) || isfinite(inputs[i]);
    return finite
               ? ODL_OK
               : ODL_FAIL(error, ODL_ERROR_ARGUMENT, "the start state and inputs must be finite");
}

static odl_status start_at_outputs(const odl_run *run, const double *start, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_model *model = run->model;
    double *scaled_start = ODL_NEW(&arena, double, model->columns.state_count);
    if (!scaled_start)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < model->columns.state_count; i++)
        scaled_start[i] = odl_to_scaled(&model->records[i], start[i]);
    return odl_start_from_outputs(run, scaled_start, error);
}

static odl_status start_as_written(const odl_run *run, odl_error *error) {
    odl_trajectory *trajectory = run->trajectories;
    trajectory->opens_series = true;
    if (trajectory->mirrored)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "a run from the equations' own start goes forward in time");
    return odl_model_opening(run->model, trajectory->origin, &trajectory->start_time, error);
}

odl_status odl_predict_from(const odl_model *model, const double *start, const double *inputs,
                            const double *times, size_t count, const odl_predict_options *options,
                            double *states, odl_run_notes *notes, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_run_notes unread;
    notes = notes ? notes : &unread;
    *notes = (odl_run_notes){0};
    odl_trajectory trajectory = {0};
    odl_segment segment = {{0, 0, count}, 1};
    odl_run run = {.model = model,
                   .threads = 1,
                   .count = 1,
                   .segments = &segment,
                   .trajectories = &trajectory};
    ODL_TRY(check_start(model, start, inputs, error));
    if (options->band.level != 0)
        ODL_TRY(odl_band_check(model, options->band.level, error));
    ODL_TRY(odl_trajectory_set_times(&trajectory, times, count, &arena, error));
    const odl_samples constant = {
        1, model->columns.input_count, trajectory.origin, trajectory.times, inputs, ODL_HOLD_ZERO};
    odl_signal *signal = odl_model_signal(model, constant, &arena);
    if (signal && trajectory.mirrored)
        odl_signal_mirror(signal);
    trajectory.signal = signal;
    ODL_TRY(odl_run_allocate(&run, &arena, error));
    ODL_TRY(start ? start_at_outputs(&run, start, error) : start_as_written(&run, error));

    const double interval = count > 1 ? trajectory.times[count - 1] / (double)(count - 1) : 0;
    ODL_TRY(odl_lock_solve(&run, (odl_pools){0}, options, interval, notes, error));
    ODL_TRY(note_range(&run, notes, error));
    for (size_t o = 0; o < count; o++)
        unscale(model, &trajectory, o, states + o * model->columns.state_count);
    return write_band(&run, (odl_starts_known){0}, NULL, &options->band, error);
}
