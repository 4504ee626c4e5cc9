#include "model/scaled.h"

#include "base/error.h"
#include "base/numbers.h"
#include "model/of_equations.h"

odl_signal *odl_model_signal(const odl_model *model, odl_samples samples, odl_arena *arena) {
    const size_t inputs = samples.inputs, time_input = odl_columns_time_input(&model->columns);
    if (inputs == 0)
        return NULL;
    ODL_SCOPED_ARENA(scratch);
    if (time_input < inputs) {
        /* Time is no sampled input: it must add no breaks, whatever the hold. */
        double *values =
            odl_arena_copy(&scratch, samples.values, samples.rows * inputs, sizeof(double));
        for (size_t r = 0; values && r < samples.rows; r++)
            values[r * inputs + time_input] = 0;
        samples.values = values;
    }
    odl_input_timing *timings = ODL_NEW(&scratch, odl_input_timing, inputs);
    for (size_t i = 0; timings && i < inputs; i++)
        timings[i] = model->records[model->columns.state_count + i].timing;
    arena->failed |= scratch.failed;
    odl_signal *signal = arena->failed ? NULL : odl_signal_create_timed(&samples, timings, arena);
    for (size_t i = 0; signal && i < inputs; i++) {
        const odl_column_record *record = &model->records[model->columns.state_count + i];
        if (i == time_input)
            odl_signal_set_ramp(signal, i, samples.origin, 1);
        odl_signal_rescale(signal, i, record->offset, record->scale);
    }
    size_t count = 0;
    double *switches = odl_model_switches(model, &count, &scratch);
    for (size_t k = 0; k < count; k++)
        switches[k] -= samples.origin;
    arena->failed |= scratch.failed;
    return signal && count > 0 ? odl_signal_with_breaks(signal, switches, count, arena) : signal;
}

static odl_status check_inputs(const odl_model *model, const odl_data *data,
                               const odl_series *series, odl_error *error) {
    const size_t inputs = model->columns.input_count;
    for (size_t i = 0; i < inputs; i++) {
        size_t row = 0;
        while (row < series->rows && isnan(series->inputs[row * inputs + i]))
            row++;
        if (row == series->rows && i != odl_columns_time_input(&model->columns) &&
            !model->records[model->columns.state_count + i].timing.is_dose)
            return ODL_FAIL(error, ODL_ERROR_DATA, "series %s has no value of the input %s",
                            series->name, data->info.columns.inputs[i]);
    }
    return ODL_OK;
}

static odl_scaled_series scale_series(const odl_model *model, const odl_series *series,
                                      odl_arena *arena) {
    const size_t measured = model->columns.state_count;
    double *states = ODL_NEW(arena, double, (series->rows * measured));
    for (size_t r = 0; states && r < series->rows; r++)
        for (size_t i = 0; i < measured; i++)
            states[r * measured + i] =
                odl_to_scaled(&model->records[i], series->states[r * measured + i]);
    const odl_samples samples = {series->rows,   model->columns.input_count,
                                 series->origin, series->times,
                                 series->inputs, model->hold};
    return (odl_scaled_series){series, states, odl_model_signal(model, samples, arena), 0};
}

odl_status odl_scaled_create(const odl_model *model, const odl_data *data, odl_arena *arena,
                             odl_scaled *scaled, odl_error *error) {
    const odl_data_info *info = &data->info;
    if (info->columns.state_count != model->columns.state_count ||
        info->columns.input_count != model->columns.input_count)
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "the model has %zu states and %zu inputs, but the data has %zu and %zu",
                        model->columns.state_count, model->columns.input_count,
                        info->columns.state_count, info->columns.input_count);
    ODL_TRY(odl_columns_check_time(&model->columns, &info->columns, error));
    if (info->series_count == 0)
        return ODL_FAIL(error, ODL_ERROR_DATA, "the data has no rows");
    *scaled = (odl_scaled){.measured = info->columns.state_count,
                           .rows = info->rows,
                           .count = info->series_count,
                           .series = ODL_NEW(arena, odl_scaled_series, info->series_count)};
    for (size_t s = 0; !arena->failed && s < scaled->count; s++) {
        ODL_TRY(check_inputs(model, data, &data->series[s], error));
        scaled->series[s] = scale_series(model, &data->series[s], arena);
        ODL_TRY(
            odl_model_opening(model, data->series[s].origin, &scaled->series[s].opening, error));
    }
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

odl_row_ranges odl_scaled_whole(const odl_scaled *scaled, odl_arena *arena) {
    odl_row_range *items = ODL_NEW(arena, odl_row_range, scaled->count);
    for (size_t s = 0; items && s < scaled->count; s++)
        items[s] = (odl_row_range){s, 0, scaled->series[s].source->rows};
    return (odl_row_ranges){items ? scaled->count : 0, items};
}

size_t odl_rows_in(odl_row_ranges ranges) {
    size_t rows = 0;
    for (size_t k = 0; k < ranges.count; k++)
        rows += ranges.items[k].end - ranges.items[k].first;
    return rows;
}

bool odl_measures_every_state(const odl_scaled *scaled, odl_row_range range) {
    for (size_t i = 0; i < scaled->measured; i++) {
        size_t row = range.first;
        while (row < range.end && isnan(odl_scaled_row(scaled, range.series, row)[i]))
            row++;
        if (row == range.end)
            return false;
    }
    return true;
}
