/* What a fit reads off the data before any training: the scales of its columns and of its time. */
#include "base/error.h"
#include "fit/training.h"

static double cell_of(const odl_data *data, const odl_series *series, size_t row, size_t column) {
    const odl_columns *columns = &data->info.columns;
    if (column < columns->state_count)
        return series->states[row * columns->state_count + column];
    const size_t input = column - columns->state_count;
    return input == odl_columns_time_input(columns)
               ? series->origin + series->times[row]
               : series->inputs[row * columns->input_count + input];
}

/* Returns the number of measured cells. Moments are taken in units of the range, where no square
 * can overflow or vanish. */
static size_t record_column(const odl_data *data, size_t column, odl_column_record *record) {
    double low = INFINITY, high = -INFINITY, mean = 0, squares = 0;
    for (size_t s = 0; s < data->info.series_count; s++) {
        for (size_t r = 0; r < data->series[s].rows; r++) {
            low = fmin(low, cell_of(data, &data->series[s], r, column));
            high = fmax(high, cell_of(data, &data->series[s], r, column));
        }
    }
    const double range = high > low ? high - low : 1;
    size_t count = 0;
    for (size_t s = 0; s < data->info.series_count; s++) {
        for (size_t r = 0; r < data->series[s].rows; r++) {
            const double value = (cell_of(data, &data->series[s], r, column) - low) / range;
            if (isnan(value))
                continue;
            const double excess = value - mean;
            mean += excess / (double)++count;
            squares += excess * (value - mean);
        }
    }
    const double spread = high > low ? range * sqrt(squares / (double)count) : 1;
    /* A constant column is scaled by its own size, so that its unit does not matter either. */
    const double scale = high > low || low == 0 ? spread : fabs(low);
    *record = (odl_column_record){.offset = low + range * mean,
                                  .scale = scale,
                                  .spread = spread,
                                  .low = low,
                                  .high = high,
                                  .noise = 0.1,
                                  .error = NAN,
                                  .has_skill = true};
    return count;
}

static odl_status record_columns(odl_training *training, odl_error *error) {
    odl_model *blank = training->blank;
    const odl_columns *columns = &blank->columns;
    const odl_model *init = training->options.init;
    for (size_t c = 0; c < columns->state_count + columns->input_count; c++) {
        odl_column_record *record = &blank->records[c];
        const bool is_state = c < columns->state_count;
        const size_t cells = record_column(training->data, c, record);
        if (cells == 0 || !isfinite(record->high - record->low))
            return ODL_FAIL(error, ODL_ERROR_DATA, "the column %s has %s",
                            is_state ? columns->states[c]
                                     : columns->inputs[c - columns->state_count],
                            cells == 0 ? "no values" : "values too large to scale");
        if (init || training->options.plain_recipe) {
            record->offset = init ? init->records[c].offset : 0;
            record->scale = init ? init->records[c].scale : 1;
        }
        if (is_state) {
            const bool plain = training->options.plain_recipe || record->high == record->low;
            training->weights[c] = plain ? 1 : record->scale / record->spread;
            training->cells += cells;
        }
    }
    return ODL_OK;
}

/* A series of one row shows no motion, and does not count. */
static size_t typical_rows_of(const odl_data *data) {
    size_t lone = 0;
    for (size_t s = 0; s < data->info.series_count; s++)
        lone += data->series[s].rows == 1;
    return (data->info.rows - lone) / odl_max(data->info.series_count - lone, 1);
}

/* Means over the rows and states, in shares of the spread. */
typedef struct changes {
    double square;      /* of the change over `lag` rows */
    double square_rate; /* of that over its time */
    double noise;       /* variance, from how far a row lies off the line through its neighbours */
} changes;

static changes measure_changes(const odl_training *training, size_t lag) {
    const odl_scaled *scaled = &training->scaled;
    changes sums = {0};
    double pairs = 0, triples = 0;
    for (size_t s = 0; s < scaled->count; s++) {
        const odl_series *series = scaled->series[s].source;
        for (size_t r = 0; r + lag < series->rows; r++) {
            const double *t = series->times + r, *z = odl_scaled_row(scaled, s, r);
            for (size_t i = 0, m = scaled->measured; t[lag] > t[0] && i < m; i++) {
                const double change = training->weights[i] * (z[lag * m + i] - z[i]);
                if (isnan(change))
                    continue;
                sums.square += change * change;
                sums.square_rate += odl_square(change / (t[lag] - t[0]) * training->interval);
                pairs++;
                if (lag != 2 || isnan(z[m + i]))
                    continue;
                const double along = (t[1] - t[0]) / (t[2] - t[0]);
                sums.noise +=
                    odl_square(training->weights[i] * (z[m + i] - z[i]) - along * change) /
                    (1 + along * along + odl_square(1 - along));
                triples++;
            }
        }
    }
    return (changes){sums.square / pairs, sums.square_rate / pairs, sums.noise / fmax(triples, 1)};
}

/* Differences over a single row may be mostly noise, so the lag grows until they are not. */
static void find_time_scale(odl_training *training) {
    const size_t typical_rows = training->typical_rows;
    const double noise = measure_changes(training, 2).noise;
    changes found = measure_changes(training, training->lag = 1);
    while (!(found.square >= fmin(30 * noise, 0.5)) && 8 * training->lag <= typical_rows)
        found = measure_changes(training, training->lag *= 2);
    const bool moves = found.square_rate > 0;
    training->blank->time_scale =
        training->interval * (moves ? 1 / sqrt(found.square_rate) : (double)typical_rows);
    training->rows_per_change =
        moves ? (double)training->lag / sqrt(found.square) : (double)typical_rows;
    if (training->options.init || training->options.plain_recipe)
        training->blank->time_scale =
            training->options.init ? training->options.init->time_scale : 1;
}

/* Until the guard knows better: steps that are short beside the time scale and land on the samples,
 * unless most steps would fall between samples, or most samples are not worth a step. */
static odl_status first_solver(odl_training *training, odl_error *error) {
    const odl_fit_options *options = &training->options;
    odl_solver *solver = &training->blank->solver;
    double span = 0;
    size_t breaks = 0;
    for (size_t s = 0; s < training->scaled.count; s++) {
        const odl_scaled_series *series = &training->scaled.series[s];
        span += odl_series_span(series->source);
        breaks += series->signal ? series->signal->pieces : 0;
    }
    *solver = options->solver;
    if (!solver->method && options->init)
        *solver = options->init->solver;
    else if (!solver->method && span / training->interval > 4 * (double)training->scaled.rows)
        *solver = (odl_solver){.method = "radauIIA5", .rtol = 1e-5, .atol = 1e-7};
    else if (!solver->method && training->rows_per_change > 30 &&
             10 * breaks < training->scaled.rows)
        *solver = (odl_solver){.method = "dopri5", .rtol = 1e-6, .atol = 1e-7};
    else if (!solver->method)
        *solver = (odl_solver){
            .method = "rk4",
            .step = training->interval /
                    ceil(fmin(1.5 * training->interval / training->blank->time_scale, 4))};
    solver->max_steps = options->solver.max_steps;
    return odl_solver_resolve(solver, training->interval, error);
}

odl_status odl_find_data_stats(odl_training *training, odl_error *error) {
    const odl_fit_options *options = &training->options;
    const odl_data *data = training->data;
    odl_arena *arena = &training->arena;
    ODL_TRY(odl_data_median_interval(data, &training->interval, error));
    if (training->interval == 0)
        return ODL_FAIL(error, ODL_ERROR_DATA, "a fit needs a series with two different times");
    ODL_TRY(odl_architecture_model(&(odl_architecture){.states = data->info.columns.state_count},
                                   &data->info.columns, &training->blank, error));
    training->blank->hold = options->init ? options->init->hold : options->hold;
    training->weights = ODL_NEW(arena, double, data->info.columns.state_count);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(record_columns(training, error));
    ODL_TRY(odl_scaled_create(training->blank, data, arena, &training->scaled, error));
    training->whole = odl_scaled_whole(&training->scaled, arena);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    if (options->warmup > 0 &&
        !odl_has_cells_to_score(&training->scaled, training->whole, options->warmup))
        return ODL_FAIL(
            error, ODL_ERROR_DATA,
            "a warm-up of %zu rows leaves nothing to predict: no state is measured after it",
            options->warmup);
    training->typical_rows = typical_rows_of(data);
    find_time_scale(training);
    training->window = options->window > 0
                           ? options->window
                           : (size_t)odl_clamp(1.5 * training->rows_per_change, 4, 200);
    training->has_short_series = training->typical_rows <= 6 * training->window;
    return first_solver(training, error);
}
