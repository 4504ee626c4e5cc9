#include "fit/screening.h"

#include "base/error.h"
#include "fit/faults.h"
#include "fit/spikes.h"
#include "fit/tuning.h"
#include "fit/variation.h"
#include "fit/views.h"

bool odl_screening_is_on(const odl_fit_options *options) {
    return !options->init && !options->plain_recipe;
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
        const odl_column_trace trace = odl_column_trace_of(data, i, &arena);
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
    if (options->keep_all || options->plain_recipe)
        return ODL_OK;
    if (odl_screening_is_on(options))
        ODL_TRY(drop_trivial_columns(data, screening, error));
    ODL_TRY(odl_screen_cells(data, arena, screening, error));
    return odl_screen_outages(data, options, arena, screening, error);
}

odl_status odl_screen_outages(const odl_data *data, const odl_fit_options *options,
                              odl_arena *arena, odl_screening *screening, odl_error *error) {
    ODL_SCOPED_ARENA(scratch);
    if (data->info.columns.input_count == 0)
        return ODL_OK;
    const odl_data *sound =
        odl_view_without_outliers(data, screening->outliers, screening->outlier_count, &scratch);
    if (!sound)
        return ODL_OUT_OF_MEMORY(error);
    const size_t rows = odl_max(ODL_ROWS_BETWEEN_OUTAGES, ODL_WARMUPS_IN_SERIES * options->warmup);
    return odl_find_outages(sound, screening->is_idle, rows, arena, &screening->outages, error);
}

const odl_data *odl_screened_rows(const odl_data *data, const odl_screening *screening,
                                  odl_hold hold, odl_arena *arena) {
    const odl_data *view = odl_view_without_repeats(data, screening->rows_per_reading, arena);
    if (view)
        view =
            odl_view_without_outliers(view, screening->outliers, screening->outlier_count, arena);
    if (view)
        view = odl_view_filled(view, hold, arena);
    return view && screening->outages.count > 0
               ? odl_view_pieces(view, screening->outages.between, arena)
               : view;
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
