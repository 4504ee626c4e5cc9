#include "fit/screening.h"

#include "base/error.h"
#include "fit/assess.h"
#include "fit/spikes.h"
#include "fit/tuning.h"
#include "fit/variation.h"

bool odl_screening_is_on(const odl_fit_options *options) {
    return !options->init && !options->plain_recipe;
}

/* `column` counts the outputs, then the inputs. */
static odl_column_trace trace_of(const odl_data *data, size_t column, odl_arena *arena) {
    const size_t outputs = data->info.columns.state_count, inputs = data->info.columns.input_count;
    odl_column_trace trace = odl_column_trace_create(data->info.rows, arena);
    for (size_t s = 0; !arena->failed && s < data->info.series_count; s++)
        for (size_t r = 0; r < data->series[s].rows; r++)
            odl_column_trace_add(&trace, s, r,
                                 column < outputs
                                     ? data->series[s].states[r * outputs + column]
                                     : data->series[s].inputs[r * inputs + column - outputs]);
    return trace;
}

static bool counts_rows(const odl_column_trace *trace) {
    size_t steps = 0;
    for (size_t k = 1; k < trace->count; k++) {
        if (trace->series[k] != trace->series[k - 1])
            continue;
        if (trace->values[k] != round(trace->values[k]) ||
            trace->values[k] - trace->values[k - 1] !=
                (double)(trace->rows[k] - trace->rows[k - 1]))
            return false;
        steps++;
    }
    return steps >= ODL_FEWEST_ROWS_OF_COUNTER;
}

/* Unless that would leave nothing to fit. */
static odl_status drop_trivial_columns(const odl_data *data, odl_screening *screening,
                                       odl_error *error) {
    const size_t columns = data->info.columns.state_count;
    bool any_is_left = false;
    for (size_t i = 0; i < columns; i++) {
        ODL_SCOPED_ARENA(arena);
        const odl_moments moments = odl_column_moments(data, i, false);
        const odl_column_trace trace = trace_of(data, i, &arena);
        if (arena.failed)
            return ODL_OUT_OF_MEMORY(error);
        screening->skills[i] = moments.count > 0 && moments.low == moments.high ? ODL_CONSTANT
                               : counts_rows(&trace)                            ? ODL_COUNTER
                                                                                : ODL_SKILLED;
        any_is_left |= odl_screening_keeps(screening, i);
    }
    for (size_t i = 0; !any_is_left && i < columns; i++)
        screening->skills[i] = ODL_SKILLED;
    return ODL_OK;
}

/* Adds the values whose heights are over `least`, unless they are too many to be faults. */
static void set_aside(const odl_column_trace *trace, const double *heights, double least,
                      size_t column, odl_arena *arena, odl_screening *screening) {
    size_t count = 0;
    for (size_t k = 0; k < trace->count; k++)
        count += fabs(heights[k]) > least;
    if (count == 0 || (double)count > fmax(ODL_MOST_OUTLIERS * (double)trace->count, 1))
        return;
    odl_outlier *all = ODL_NEW(arena, odl_outlier, (screening->outlier_count + count));
    if (!all)
        return;
    for (size_t k = 0; k < screening->outlier_count; k++)
        all[k] = screening->outliers[k];
    for (size_t k = 0; k < trace->count; k++)
        if (fabs(heights[k]) > least)
            all[screening->outlier_count++] =
                (odl_outlier){trace->series[k], trace->rows[k], column, trace->values[k], 0};
    screening->outliers = all;
}

/* The tallest spike of any input, over the range of the rest of that input. */
static odl_status find_tallest_pulse(const odl_data *data, double *tallest, odl_error *error) {
    const odl_columns *columns = &data->info.columns;
    *tallest = 0;
    for (size_t i = 0; i < columns->input_count; i++) {
        ODL_SCOPED_ARENA(arena);
        const odl_column_trace trace = trace_of(data, columns->state_count + i, &arena);
        const odl_spikes spikes = odl_find_spikes(&trace, &arena);
        if (arena.failed)
            return ODL_OUT_OF_MEMORY(error);
        for (size_t k = 0; k < trace.count; k++)
            *tallest = fmax(*tallest, fabs(spikes.heights[k]) / spikes.range);
    }
    return ODL_OK;
}

/* Spikes that are higher than the range of all the rest. Where an input has pulses, lower ones may
 * be the plant's answer to them, and only a model can tell. */
static odl_status drop_gross_outliers(const odl_data *data, odl_arena *kept,
                                      odl_screening *screening, odl_error *error) {
    double pulse = 0;
    ODL_TRY(find_tallest_pulse(data, &pulse, error));
    const double in_ranges = 1 + ODL_ANSWER_TO_PULSE * pulse * fmax(pulse, 1);
    for (size_t i = 0; isfinite(pulse) && i < data->info.columns.state_count; i++) {
        ODL_SCOPED_ARENA(arena);
        const odl_column_trace trace = trace_of(data, i, &arena);
        const odl_spikes spikes = odl_find_spikes(&trace, &arena);
        if (!arena.failed)
            set_aside(&trace, spikes.heights, in_ranges * spikes.range, i, kept, screening);
        if (arena.failed || kept->failed)
            return ODL_OUT_OF_MEMORY(error);
    }
    return ODL_OK;
}

static odl_status take_given_logarithms(const odl_columns *columns, const odl_fit_options *options,
                                        odl_screening *screening, odl_error *error) {
    for (size_t k = 0; k < options->log_count; k++) {
        size_t i = 0;
        while (i < columns->state_count &&
               !odl_same_name(columns->states[i], options->log_columns[k]))
            i++;
        if (i < columns->state_count)
            screening->logarithmic[i] = true;
        else if (options->log_count > 1 || !odl_same_name(options->log_columns[k], "none"))
            return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                            "%s cannot have a logarithmic scale, since it is not a measured column",
                            options->log_columns[k]);
    }
    return ODL_OK;
}

odl_status odl_screen(const odl_data *data, const odl_fit_options *options, odl_arena *arena,
                      odl_screening *screening, odl_error *error) {
    *screening = (odl_screening){0};
    ODL_TRY(take_given_logarithms(&data->info.columns, options, screening, error));
    if (!odl_screening_is_on(options))
        return ODL_OK;
    ODL_TRY(drop_trivial_columns(data, screening, error));
    return drop_gross_outliers(data, arena, screening, error);
}

/* A density in log x is one in x over x, so the logarithm's noise counts times the geometric mean.
 */
bool odl_screen_logarithms(const odl_training *training, size_t columns, odl_screening *screening) {
    bool found = false;
    for (size_t column = 0, i = 0; column < columns;
         i += odl_screening_keeps(screening, column++)) {
        const odl_column_record *record = &training->blank->records[i];
        if (!odl_screening_keeps(screening, column) ||
            !(record->low > 0 && record->high > ODL_LOGARITHMIC_RANGE * record->low))
            continue;
        const double plain = odl_column_roughness(training->data, i, false, 1),
                     relative = odl_column_roughness(training->data, i, true, 1);
        screening->logarithmic[column] =
            log(relative / plain) + odl_column_moments(training->data, i, true).mean <
            -ODL_LOGARITHMIC_MARGIN;
        found |= screening->logarithmic[column];
    }
    return found;
}

typedef struct judged_column {
    odl_column_trace values, residuals; /* in the data's units, and scaled */
} judged_column;

static judged_column gather(const odl_run *run, const odl_scaled *scaled, size_t output,
                            odl_arena *arena) {
    judged_column c = {odl_column_trace_create(run->rows, arena),
                       odl_column_trace_create(run->rows, arena)};
    for (size_t k = 0; !arena->failed && k < run->count; k++) {
        const odl_segment *segment = &run->segments[k];
        const odl_targets targets = odl_scaled_targets(scaled, segment->rows);
        const odl_series *series = scaled->series[segment->rows.series].source;
        for (size_t row = segment->rows.first == 0 ? 0 : segment->scored; row < segment->rows.end;
             row++) {
            const double residual =
                odl_residual(&run->trajectories[k], &targets, row - segment->rows.first, output);
            odl_column_trace_add(&c.residuals, segment->rows.series, row, residual);
            odl_column_trace_add(&c.values, segment->rows.series, row,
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
    const judged_column c = gather(run, &candidate->scaled, output, &arena);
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
        set_aside(&c.values, of_residuals.heights, 0, column, kept, screening);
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
