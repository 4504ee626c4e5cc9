#include "fit/faults.h"

#include "base/error.h"
#include "fit/assess.h"
#include "fit/plateaus.h"
#include "fit/tuning.h"
#include "fit/views.h"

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

/* Adds an outlier for each run of faulty values. */
static void set_aside_plateaus(const odl_column_trace *trace, const bool *is_faulty, size_t column,
                               odl_arena *arena, odl_screening *screening) {
    size_t count = 0;
    for (size_t k = 0; k < trace->count; k++)
        count += is_faulty[k];
    odl_outlier *all = count > 0 ? extend(screening, count, arena) : NULL;
    for (size_t k = 0, end = 0; all && k < trace->count; k = end) {
        end = is_faulty[k] ? odl_plateau_end(trace, k) : k + 1;
        if (is_faulty[k])
            all[screening->outlier_count++] =
                (odl_outlier){trace->series[k], trace->rows[k], column, trace->values[k],
                              .rows = trace->rows[end - 1] + 1 - trace->rows[k]};
    }
}

static void remove_faulty(odl_column_trace *trace, const bool *is_faulty) {
    const size_t count = trace->count;
    trace->count = 0;
    for (size_t k = 0; k < count; k++)
        if (!is_faulty[k])
            odl_column_trace_add(trace, trace->series[k], trace->rows[k], trace->values[k]);
}

static double input_beside(const odl_data *data, size_t input, const odl_column_trace *output,
                           size_t k) {
    return data->series[output->series[k]]
        .inputs[output->rows[k] * data->info.columns.input_count + input];
}

/* Whether the output comes to `value` more than once while the input is within band [2], and is
 * seldom anything else then. A single stretch has a band to itself in any slow input. */
static bool keeps_to_band(const odl_data *data, size_t input, const odl_column_trace *output,
                          double value, const double *band) {
    double rows = 0, strays = 0, visits = 0;
    bool is_counted = false;
    for (size_t k = 0; k < output->count; k++) {
        const double u = input_beside(data, input, output, k);
        const bool is_there = output->values[k] == value, is_within = u >= band[0] && u <= band[1];
        rows += is_there;
        strays += is_within && !is_there;
        visits += is_there && is_within && !is_counted;
        is_counted = is_there && (is_counted || is_within);
    }
    return visits > 1 && strays < ODL_STRAYS_IN_BAND * rows;
}

/* Whether an input tells the rows where an output is `value` from the others. It is then beyond its
 * usual values, as a pump's speed is where its flow is zero, or in a band of its own, as in a
 * standby. Zeros in both may be a logger's, but nothing tells them from a stop. */
static bool explains(const odl_data *data, size_t input, const odl_column_trace *output,
                     double value, odl_arena *arena) {
    double *there = ODL_NEW(arena, double, output->count),
           *elsewhere = ODL_NEW(arena, double, output->count);
    size_t count = 0, others = 0;
    for (size_t k = 0; !arena->failed && k < output->count; k++) {
        const double u = input_beside(data, input, output, k);
        if (!isnan(u))
            *(output->values[k] == value ? there + count++ : elsewhere + others++) = u;
    }
    if (count == 0 || others == 0)
        return false;
    const double median = odl_quantile(there, count, 0.5);
    const double band[] = {odl_quantile(there, count, 0.25), odl_quantile(there, count, 0.75)};
    return median < odl_quantile(elsewhere, others, ODL_UNUSUAL_SHARE) ||
           median > odl_quantile(elsewhere, others, 1 - ODL_UNUSUAL_SHARE) ||
           keeps_to_band(data, input, output, value, band);
}

/* Any other value than a usual code may be an input's true setting, or an output's answer to one.
 */
static bool may_be_true(const odl_data *data, size_t column, const odl_column_trace *trace,
                        double value) {
    const odl_columns *columns = &data->info.columns;
    if (odl_is_usual_code(value))
        return false;
    bool is_true = column >= columns->state_count;
    for (size_t i = 0; !is_true && i < columns->input_count; i++) {
        ODL_SCOPED_ARENA(arena);
        is_true = i != odl_columns_time_input(columns) &&
                  (explains(data, i, trace, value, &arena) || arena.failed);
    }
    return is_true;
}

/* The column's values, less its codes and stuck readings, which are set aside. */
static odl_column_trace sound_values(const odl_data *data, size_t column, odl_arena *arena,
                                     odl_arena *kept, odl_screening *screening) {
    odl_column_trace trace = odl_column_trace_of(data, column, arena);
    bool *is_faulty = ODL_NEW(arena, bool, trace.count);
    if (arena->failed)
        return (odl_column_trace){0};
    for (double code = 0; !isnan(code = odl_find_code(&trace, is_faulty)) &&
                          !may_be_true(data, column, &trace, code);)
        for (size_t k = 0; k < trace.count; k++)
            is_faulty[k] |= trace.values[k] == code;
    if (column < data->info.columns.state_count)
        odl_find_stuck(&trace, is_faulty);
    set_aside_plateaus(&trace, is_faulty, column, kept, screening);
    remove_faulty(&trace, is_faulty);
    return trace;
}

/* Raises *tallest to the input's tallest spike, over the range of the rest of it. */
static odl_status screen_input(const odl_data *data, size_t column, odl_arena *kept,
                               odl_screening *screening, double *tallest, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_column_trace trace = sound_values(data, column, &arena, kept, screening);
    const odl_spikes spikes = odl_find_spikes(&trace, &arena);
    for (size_t k = 0; !arena.failed && k < trace.count; k++)
        *tallest = fmax(*tallest, fabs(spikes.heights[k]) / spikes.range);
    return arena.failed || kept->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

/* A gross spike is higher than the range of all the rest. Where an input has pulses, lower ones may
 * be the plant's answer to them, and only a model can tell. */
static odl_status screen_readings(const odl_data *data, size_t output, double pulse,
                                  odl_arena *kept, odl_screening *screening, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_column_trace trace = sound_values(data, output, &arena, kept, screening);
    screening->rows_per_reading[output] = odl_rows_per_reading(&trace, &arena);
    const odl_spikes spikes = odl_find_spikes(&trace, &arena);
    const double in_ranges = 1 + ODL_ANSWER_TO_PULSE * pulse * fmax(pulse, 1);
    if (!arena.failed && isfinite(pulse))
        set_aside_spikes(&trace, spikes.heights, in_ranges * spikes.range, output, kept, screening);
    return arena.failed || kept->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

odl_status odl_screen_cells(const odl_data *data, odl_arena *arena, odl_screening *screening,
                            odl_error *error) {
    const odl_columns *columns = &data->info.columns;
    double pulse = 0;
    for (size_t i = 0; i < columns->input_count; i++)
        if (i != odl_columns_time_input(columns))
            ODL_TRY(screen_input(data, columns->state_count + i, arena, screening, &pulse, error));
    for (size_t i = 0; i < columns->state_count; i++)
        ODL_TRY(screen_readings(data, i, pulse, arena, screening, error));
    return ODL_OK;
}

odl_status odl_screen_input_spikes(const odl_data *data, odl_arena *arena, odl_screening *screening,
                                   odl_error *error) {
    ODL_SCOPED_ARENA(scratch);
    const odl_columns *columns = &data->info.columns;
    const odl_data *sound =
        odl_view_without_outliers(data, screening->outliers, screening->outlier_count, &scratch);
    for (size_t i = 0; !scratch.failed && i < columns->input_count; i++) {
        ODL_SCOPED_ARENA(own);
        const size_t column = columns->state_count + i;
        const odl_column_trace trace = odl_column_trace_of(sound, column, &own);
        const odl_spikes spikes = odl_find_spikes(&trace, &own);
        if (own.failed)
            return ODL_OUT_OF_MEMORY(error);
        if (spikes.range > 0)
            set_aside_spikes(&trace, spikes.heights, ODL_SPIKE_IN_INPUT * spikes.range, column,
                             arena, screening);
    }
    return scratch.failed || arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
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

/* A spike in the residuals alone is the model's, as where it is early for a sharp edge. One of a
 * single level is a coarse sensor's flicker. */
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
    const double resolution = odl_resolution_of(&c.values);
    double squares = 0;
    for (size_t k = 0; k < c.values.count; k++) {
        const double missed = -of_residuals.heights[k], value = c.values.values[k];
        const double seen =
            odl_to_scaled(record, value) - odl_to_scaled(record, value - of_values.heights[k]);
        const bool is_outlier = round(fabs(of_values.heights[k]) / resolution) > 1 &&
                                fabs(missed) > ODL_LEAST_OUTLIER &&
                                fabs(seen - missed) < fabs(missed) / 2;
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
