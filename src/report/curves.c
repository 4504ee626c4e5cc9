#include "report/curves.h"

#include "base/error.h"
#include "estimate/start.h"

/* A segment gets outputs between its rows until it has about this many, or all segments have that
 * many. */
enum { SMOOTH_SEGMENT = 400, SMOOTH_RUN = 20000, MOST_DENSITY = 32 };

static size_t rank_of(const double *interest, size_t count, size_t i) {
    size_t rank = 0;
    for (size_t j = 0; j < count; j++)
        rank += interest[j] > interest[i] || (interest[j] == interest[i] && j < i);
    return rank;
}

odl_shown odl_shown_choose(const odl_columns *columns, size_t hidden_states,
                           const double *interest) {
    odl_shown shown = {.time = columns->time ? columns->time : "t", .of = columns->state_count};
    for (size_t i = 0; i < shown.of && shown.count < ODL_SHOWN_STATES; i++) {
        if (interest && rank_of(interest, shown.of, i) >= ODL_SHOWN_STATES)
            continue;
        shown.states[shown.count] = i;
        shown.names[shown.count++] = columns->states[i];
    }
    shown.measured = shown.count;
    if (shown.count == 1 && hidden_states > 0) {
        shown.states[shown.count] = 1;
        shown.names[shown.count++] = hidden_states > 1 ? "first hidden state" : "hidden state";
    }
    return shown;
}

odl_curves odl_blank_curves(size_t rows, size_t columns, odl_arena *arena) {
    double *cells = ODL_NEW(arena, double, (rows * (columns + 1)));
    if (!cells)
        return (odl_curves){0};
    odl_fill(cells, NAN, rows * (columns + 1));
    odl_curves curves = {.rows = rows, .times = cells};
    for (size_t c = 0; c < columns; c++)
        curves.values[c] = cells + (c + 1) * rows;
    return curves;
}

static void set_row(const odl_curves *curves, size_t row, double time, const double *states,
                    const odl_shown *shown) {
    curves->times[row] = time;
    for (size_t c = 0; c < shown->measured; c++)
        curves->values[c][row] = states[shown->states[c]];
}

odl_curves odl_curves_of_data(const odl_data *data, odl_series_range range, const odl_shown *shown,
                              odl_arena *arena) {
    size_t rows = 0;
    for (size_t s = range.first; s < range.end; s++)
        rows += data->series[s].rows + 1;
    odl_curves curves = odl_blank_curves(rows, shown->count, arena);
    if (range.end == range.first + 1)
        curves.notation = data->series[range.first].notation;
    for (size_t s = range.first, at = 0; curves.rows > 0 && s < range.end; s++, at++) {
        const odl_series *series = &data->series[s];
        for (size_t r = 0; r < series->rows; r++)
            set_row(&curves, at++, series->origin + series->times[r],
                    series->states + r * shown->of, shown);
    }
    return curves;
}

/* Doses are drawn as their running total, which steps up at each. */
static void sum_doses(const odl_series *series, size_t input, size_t inputs, double *values) {
    for (size_t r = 0; r < series->rows; r++) {
        const double dose = series->inputs[r * inputs + input];
        values[2 * r] = r > 0 ? values[2 * r - 1] : 0;
        values[2 * r + 1] = values[2 * r] + (isnan(dose) ? 0 : dose);
    }
}

odl_curves odl_curves_of_inputs(const odl_data *data, size_t series, const odl_model *model,
                                odl_arena *arena) {
    const odl_series *from = &data->series[series];
    const odl_hold hold = model->hold;
    const size_t inputs = data->info.columns.input_count, drawn = odl_min(inputs, ODL_SHOWN_INPUTS);
    const size_t time_input = odl_columns_time_input(&data->info.columns);
    /* Each row gives the value just before its time, and the one from then on. */
    odl_curves curves = odl_blank_curves(drawn > 0 ? 2 * from->rows : 0, drawn, arena);
    for (size_t at = 0; at < curves.rows; at++)
        curves.times[at] = from->origin + from->times[at / 2];
    for (size_t c = 0; curves.rows > 0 && c < drawn; c++) {
        double *values = curves.values[c];
        if (model->records[model->columns.state_count + c].timing.is_dose) {
            sum_doses(from, c, inputs, values);
            curves.is_total[c] = true;
            continue;
        }
        for (size_t r = 0; r < from->rows; r++)
            values[2 * r + 1] =
                c == time_input ? curves.times[2 * r] : from->inputs[r * inputs + c];
        odl_fill_missing(from->times, from->rows, hold, values + 1, 2);
        for (size_t r = 0; r < from->rows; r++)
            values[2 * r] =
                values[hold == ODL_HOLD_ZERO && c != time_input && r > 0 ? 2 * r - 1 : 2 * r + 1];
    }
    return curves;
}

odl_curves odl_curves_of_audit(const odl_audit_run *run, const double *values,
                               const odl_shown *shown, odl_arena *arena) {
    const odl_curves curves = odl_blank_curves(run->rows, shown->count, arena);
    for (size_t r = 0; r < curves.rows; r++)
        set_row(&curves, r, run->times[r], values + r * run->states, shown);
    return curves;
}

static odl_status add_outputs(odl_dense_run *dense, odl_arena *arena, odl_error *error) {
    const odl_run sparse = dense->run;
    const size_t wanted = odl_min(SMOOTH_SEGMENT * sparse.count, SMOOTH_RUN) / sparse.rows;
    const size_t density = dense->density = dense->starts.density =
        dense->is_ahead ? 1 : odl_max(1, odl_min(wanted, MOST_DENSITY));
    if (density == 1)
        return ODL_OK;
    for (size_t k = 0; k < sparse.count; k++) {
        odl_trajectory *segment = &sparse.trajectories[k];
        const size_t count = (segment->count - 1) * density + 1;
        double *times = ODL_NEW(arena, double, count);
        if (!times)
            return ODL_OUT_OF_MEMORY(error);
        for (size_t o = 0; o < count; o++) {
            const double *row = &segment->times[o / density];
            const double share = (double)(o % density) / (double)density;
            times[o] = share > 0 ? row[0] + share * (row[1] - row[0]) : row[0];
        }
        segment->times = times;
        segment->count = count;
    }
    return odl_run_copy(&sparse, arena, &dense->run, error);
}

odl_status odl_dense_run_solve(const odl_model *model, const odl_data *data,
                               const odl_dense_plan *plan, odl_arena *arena, odl_dense_run *dense,
                               odl_error *error) {
    ODL_TRY(odl_scaled_create(model, data, arena, &dense->scaled, error));
    odl_row_range only = plan->only ? *plan->only : (odl_row_range){0};
    const odl_row_ranges ranges =
        plan->only ? (odl_row_ranges){1, &only} : odl_scaled_whole(&dense->scaled, arena);
    odl_forecast forecast = {.starts = {.scaled = &dense->scaled}};
    ODL_TRY(plan->forecast ? odl_forecast_plan(model, &dense->scaled, plan->forecast, &plan->solver,
                                               arena, &forecast, error)
                           : odl_run_create(model, &dense->scaled, ranges, plan->segments,
                                            plan->threads, arena, &forecast.run, error));
    dense->run = forecast.run;
    dense->starts = forecast.starts;
    dense->is_ahead = plan->forecast && plan->forecast->ahead > 0;
    ODL_TRY(add_outputs(dense, arena, error));
    const odl_status status = odl_run_solve(&dense->run, &plan->solver, plan->precision, error);
    if (!odl_is_numerical_failure(status))
        ODL_TRY(status);
    const size_t n = model->graph.states;
    for (size_t k = 0; k < dense->run.count; k++) {
        const odl_trajectory *segment = &dense->run.trajectories[k];
        const size_t lost = segment->count - segment->reached, stride = segment->output_stride;
        odl_fill(segment->states + segment->reached * n, NAN, lost * n);
        odl_fill(segment->outputs + segment->reached * stride, NAN, lost * stride);
    }
    return odl_correct_outputs(&dense->run, dense->starts, arena, error);
}

double odl_dense_run_error(const odl_dense_run *dense, size_t k, size_t row, size_t state) {
    const odl_row_range rows = dense->run.segments[k].rows;
    /* Only every density-th output lies on a row. */
    odl_trajectory on_rows = dense->run.trajectories[k];
    on_rows.output_stride *= dense->density;
    const odl_targets targets = odl_scaled_targets(&dense->scaled, rows);
    const double residual = odl_residual(&on_rows, &targets, row - rows.first, state);
    const bool is_measured = !isnan(odl_scaled_row(&dense->scaled, rows.series, row)[state]);
    return isnan(residual) && is_measured ? INFINITY : residual;
}

/* A measured column, or past those a hidden state. */
static double shown_value(const odl_model *model, const odl_trajectory *segment, size_t o,
                          size_t i) {
    return odl_state_unscaled(model, i,
                              i < model->columns.state_count
                                  ? segment->outputs[o * segment->output_stride + i]
                                  : segment->states[o * model->graph.states + i]);
}

size_t odl_first_drawn(const odl_dense_run *dense, size_t k) {
    const size_t own = odl_first_own_row(&dense->run, k), first = dense->run.segments[k].rows.first;
    const size_t from = own > 0 && !dense->is_ahead ? own - 1 : own;
    return (odl_max(from, first) - first) * dense->density;
}

static bool is_within(const odl_segment *segment, odl_series_range range) {
    return segment->rows.series >= range.first && segment->rows.series < range.end;
}

odl_curves odl_curves_of_run(const odl_dense_run *dense, odl_series_range range,
                             const odl_shown *shown, odl_arena *arena) {
    const odl_run *run = &dense->run;
    const odl_model *model = run->model;
    size_t rows = 0;
    for (size_t k = 0; k < run->count; k++)
        if (is_within(&run->segments[k], range))
            rows += run->trajectories[k].count - odl_first_drawn(dense, k) + 1;
    const odl_curves curves = odl_blank_curves(rows, shown->count, arena);
    for (size_t k = 0, at = 0; curves.rows > 0 && k < run->count; k++) {
        const odl_trajectory *segment = &run->trajectories[k];
        if (!is_within(&run->segments[k], range))
            continue;
        for (size_t o = odl_first_drawn(dense, k); o < segment->count; o++, at++) {
            curves.times[at] = segment->origin + segment->times[o];
            for (size_t c = 0; c < shown->count; c++)
                curves.values[c][at] = shown_value(model, segment, o, shown->states[c]);
        }
        at += !dense->is_ahead || k + 1 == run->count || odl_first_own_row(run, k + 1) == 0;
    }
    return curves;
}

odl_curves odl_curves_of_errors(const odl_dense_run *dense, const odl_shown *shown,
                                odl_arena *arena) {
    const odl_run *run = &dense->run;
    size_t rows = 0;
    for (size_t k = 0; k < run->count; k++)
        rows += run->segments[k].rows.end - run->segments[k].scored;
    const odl_curves curves = odl_blank_curves(rows, shown->measured, arena);
    for (size_t k = 0, at = 0; curves.rows > 0 && k < run->count; k++) {
        const odl_segment segment = run->segments[k];
        for (size_t row = segment.scored; row < segment.rows.end; row++, at++) {
            curves.times[at] = dense->scaled.series[segment.rows.series].source->times[row];
            for (size_t c = 0; c < shown->measured; c++) {
                const size_t i = shown->states[c];
                curves.values[c][at] = odl_residual_in_data(
                    &run->model->records[i],
                    odl_scaled_row(&dense->scaled, segment.rows.series, row)[i],
                    odl_dense_run_error(dense, k, row, i));
            }
        }
    }
    return curves;
}
