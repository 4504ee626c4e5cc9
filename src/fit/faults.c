#include "fit/faults.h"

#include "base/error.h"
#include "fit/assess.h"
#include "fit/plateaus.h"
#include "fit/tuning.h"

/* Makes room for `more` outliers, and returns the list. Other screenings may share the old one. */
static odl_outlier *extend(odl_screening *screening, size_t more, odl_arena *arena) {
    odl_outlier *all = ODL_NEW(arena, odl_outlier, (screening->outlier_count + more));
    for (size_t k = 0; all && k < screening->outlier_count; k++)
        all[k] = screening->outliers[k];
    screening->outliers = all;
    return all;
}

/* Adds the values whose heights are over `least`, unless they are too many to be faults. */
static void set_aside_spikes(const odl_column_trace *trace, const double *heights, double least,
                             size_t column, odl_arena *arena, odl_screening *screening) {
    size_t count = 0;
    for (size_t k = 0; k < trace->count; k++)
        count += fabs(heights[k]) > least;
    if (count == 0 || (double)count > fmax(ODL_MOST_OUTLIERS * (double)trace->count, 1))
        return;
    odl_outlier *all = extend(screening, count, arena);
    for (size_t k = 0; all && k < trace->count; k++)
        if (fabs(heights[k]) > least)
            all[screening->outlier_count++] = (odl_outlier){trace->series[k], trace->rows[k],
                                                            column, trace->values[k], .rows = 1};
}

/* Adds an outlier for each run of faulty values, and takes those out of the trace. */
static void set_aside_plateaus(odl_column_trace *trace, const bool *is_faulty, size_t column,
                               odl_arena *arena, odl_screening *screening) {
    size_t count = 0, left = 0;
    for (size_t k = 0; k < trace->count; k++)
        count += is_faulty[k];
    odl_outlier *all = count > 0 ? extend(screening, count, arena) : NULL;
    for (size_t k = 0, end = 0; all && k < trace->count; k = end) {
        end = is_faulty[k] ? odl_plateau_end(trace, k) : k + 1;
        if (is_faulty[k]) {
            all[screening->outlier_count++] =
                (odl_outlier){trace->series[k], trace->rows[k], column, trace->values[k],
                              .rows = trace->rows[end - 1] + 1 - trace->rows[k]};
        } else {
            trace->series[left] = trace->series[k];
            trace->rows[left] = trace->rows[k];
            trace->values[left++] = trace->values[k];
        }
    }
    trace->count = all ? left : trace->count;
}

/* Whether an output is often far from its usual values in the rows where an input is suspect. A fit
 * without those rows could not tell that they are true. */
static bool is_felt(const odl_data *data, size_t output, const odl_column_trace *input,
                    const bool *is_suspect, odl_arena *arena) {
    const odl_column_trace own = odl_column_trace_of(data, output, arena);
    if (arena->failed || own.count == 0)
        return false;
    const double median = odl_quantile(own.values, own.count, 0.5);
    for (size_t k = 0; k < own.count; k++)
        own.values[k] = fabs(own.values[k] - median);
    const double reach = ODL_MEDIAN_DEVIATIONS * odl_quantile(own.values, own.count, 0.5);
    double far = 0, seen = 0;
    for (size_t k = 0; k < input->count; k++) {
        const double value = data->series[input->series[k]]
                                 .states[input->rows[k] * data->info.columns.state_count + output];
        seen += is_suspect[k] && !isnan(value);
        far += is_suspect[k] && fabs(value - median) > reach;
    }
    return far > ODL_FELT_SHARE * seen;
}

/* An input's code counts only if no output feels it. */
static bool is_true_setting(const odl_data *data, const odl_column_trace *input,
                            const bool *is_suspect) {
    bool is_true = false;
    for (size_t i = 0; !is_true && i < data->info.columns.state_count; i++) {
        ODL_SCOPED_ARENA(arena);
        is_true = is_felt(data, i, input, is_suspect, &arena) || arena.failed;
    }
    return is_true;
}

/* In ranges of a column's other values, how far off a fault lies. */
typedef struct isolation {
    double of_code, of_spike;
} isolation;

static odl_status screen_column(const odl_data *data, size_t column, isolation least,
                                odl_arena *kept, odl_screening *screening, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const bool is_output = column < data->info.columns.state_count;
    odl_column_trace trace = odl_column_trace_of(data, column, &arena);
    bool *is_faulty = ODL_NEW(&arena, bool, trace.count);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    if (odl_find_codes(&trace, least.of_code, is_faulty) && !is_output &&
        is_true_setting(data, &trace, is_faulty))
        return ODL_OK;
    if (is_output)
        odl_find_stuck(&trace, is_faulty);
    set_aside_plateaus(&trace, is_faulty, column, kept, screening);
    if (is_output)
        screening->rows_per_reading[column] = odl_rows_per_reading(&trace, &arena);
    const odl_spikes spikes = odl_find_spikes(&trace, &arena);
    if (!arena.failed && isfinite(least.of_spike) && (is_output || spikes.range > 0))
        set_aside_spikes(&trace, spikes.heights, least.of_spike * spikes.range, column, kept,
                         screening);
    return arena.failed || kept->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

/* The tallest spike of any input, over the range of the rest of that input. */
static odl_status find_tallest_pulse(const odl_data *data, double *tallest, odl_error *error) {
    const odl_columns *columns = &data->info.columns;
    *tallest = 0;
    for (size_t i = 0; i < columns->input_count; i++) {
        ODL_SCOPED_ARENA(arena);
        const odl_column_trace trace = odl_column_trace_of(data, columns->state_count + i, &arena);
        const odl_spikes spikes = odl_find_spikes(&trace, &arena);
        if (arena.failed)
            return ODL_OUT_OF_MEMORY(error);
        for (size_t k = 0; k < trace.count; k++)
            *tallest = fmax(*tallest, fabs(spikes.heights[k]) / spikes.range);
    }
    return ODL_OK;
}

/* A gross spike is higher than the range of all the rest. Where an input has pulses, lower ones may
 * be the plant's answer to them, and only a model can tell. */
odl_status odl_screen_outputs(const odl_data *data, odl_arena *arena, odl_screening *screening,
                              odl_error *error) {
    double pulse = 0;
    ODL_TRY(find_tallest_pulse(data, &pulse, error));
    const isolation least = {ODL_ISOLATION_OF_CODE,
                             1 + ODL_ANSWER_TO_PULSE * pulse * fmax(pulse, 1)};
    for (size_t i = 0; i < data->info.columns.state_count; i++)
        ODL_TRY(screen_column(data, i, least, arena, screening, error));
    return ODL_OK;
}

odl_status odl_screen_inputs(const odl_data *data, odl_arena *arena, odl_screening *screening,
                             odl_error *error) {
    const odl_columns *columns = &data->info.columns;
    const isolation least = {ODL_ISOLATION_OF_EVIDENT_CODE, ODL_SPIKE_IN_INPUT};
    for (size_t i = 0; i < columns->input_count; i++)
        if (i != odl_columns_time_input(columns))
            ODL_TRY(screen_column(data, columns->state_count + i, least, arena, screening, error));
    return ODL_OK;
}

typedef struct judged_column {
    odl_column_trace values, residuals; /* in the data's units, and scaled */
} judged_column;

/* The values have their places in the user's data. */
static judged_column gather(const odl_run *run, const odl_scaled *scaled, odl_outages outages,
                            size_t output, odl_arena *arena) {
    judged_column c = {odl_column_trace_create(run->rows, arena),
                       odl_column_trace_create(run->rows, arena)};
    for (size_t k = 0; !arena->failed && k < run->count; k++) {
        const odl_segment *segment = &run->segments[k];
        const odl_targets targets = odl_scaled_targets(scaled, segment->rows);
        const odl_series *series = scaled->series[segment->rows.series].source;
        const odl_row_range piece = outages.count > 0
                                        ? outages.between.items[segment->rows.series]
                                        : (odl_row_range){segment->rows.series, 0, series->rows};
        for (size_t row = segment->rows.first == 0 ? 0 : segment->scored; row < segment->rows.end;
             row++) {
            const double residual =
                odl_residual(&run->trajectories[k], &targets, row - segment->rows.first, output);
            odl_column_trace_add(&c.residuals, segment->rows.series, row, residual);
            odl_column_trace_add(&c.values, piece.series, piece.first + row,
                                 isnan(residual) ? NAN
                                                 : series->states[row * scaled->measured + output]);
        }
    }
    return c;
}

/* A spike in the residuals alone is the model's, as where it is early for a sharp edge. */
static odl_status screen_output(const odl_candidate *candidate, const odl_run *run, size_t output,
                                size_t column, odl_arena *kept, odl_screening *screening,
                                odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_column_record *record = &candidate->model->records[output];
    const judged_column c = gather(run, &candidate->scaled, screening->outages, output, &arena);
    const odl_spikes of_values = odl_find_spikes(&c.values, &arena),
                     of_residuals = odl_find_spikes(&c.residuals, &arena);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    double squares = 0;
    for (size_t k = 0; k < c.values.count; k++) {
        const double missed = -of_residuals.heights[k], value = c.values.values[k];
        const double seen =
            odl_to_scaled(record, value) - odl_to_scaled(record, value - of_values.heights[k]);
        const bool is_outlier =
            fabs(missed) > ODL_LEAST_OUTLIER && fabs(seen - missed) < fabs(missed) / 2;
        of_residuals.heights[k] = is_outlier ? missed : 0;
        squares += odl_square(of_residuals.heights[k]);
    }
    if (squares >
        ODL_MATERIAL_OUTLIERS * odl_dot(c.residuals.values, c.residuals.values, c.residuals.count))
        set_aside_spikes(&c.values, of_residuals.heights, 0, column, kept, screening);
    return kept->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

odl_status odl_screen_residuals(const odl_candidate *candidate, odl_row_ranges ranges,
                                odl_arena *arena, odl_screening *screening, odl_error *error) {
    ODL_SCOPED_ARENA(scratch);
    const odl_model *model = candidate->model;
    odl_run run;
    bool solved = false;
    ODL_TRY(odl_assess_run(
        candidate, (odl_fit_trial){ranges, model->warmup, candidate->training->options->threads},
        model->horizon, &scratch, &run, &solved, error));
    for (size_t column = 0, i = 0; solved && i < candidate->scaled.measured; column++)
        if (odl_screening_keeps(screening, column))
            ODL_TRY(screen_output(candidate, &run, i++, column, arena, screening, error));
    return ODL_OK;
}
