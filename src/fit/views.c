#include "fit/views.h"

#include "base/numbers.h"

static odl_data *create(const odl_data *data, size_t series_count, odl_arena *arena) {
    const odl_data view = {.info = {.columns = data->info.columns, .series_count = series_count},
                           .series = ODL_NEW(arena, odl_series, series_count)};
    return odl_arena_copy(arena, &view, 1, sizeof view);
}

/* Makes times [rows] count from the first of them, and gives the series its place. */
static void append(odl_data *view, size_t index, odl_series series, double *times) {
    const double first = times ? times[0] : 0;
    for (size_t r = 0; times && r < series.rows; r++)
        times[r] -= first;
    series.times = times ? times : series.times;
    series.origin += first;
    series.first_row = view->info.rows;
    series.given_at = NULL;
    view->series[index] = series;
    view->info.rows += series.rows;
}

static const double *filled_inputs(const odl_series *series, size_t inputs, odl_hold hold,
                                   odl_arena *arena) {
    double *values = odl_arena_copy(arena, series->inputs, series->rows * inputs, sizeof(double));
    for (size_t i = 0; values && i < inputs; i++)
        odl_fill_missing(series->times, series->rows, hold, values + i, inputs);
    return values;
}

const odl_data *odl_view_screened(const odl_data *data, const bool *is_kept,
                                  const odl_outlier *outliers, size_t count, odl_hold hold,
                                  odl_arena *arena) {
    const odl_columns *columns = &data->info.columns;
    const size_t all = columns->state_count;
    odl_data *view = create(data, data->info.series_count, arena);
    const char **names = ODL_NEW(arena, const char *, all);
    size_t *places = ODL_NEW(arena, size_t, all), kept = 0;
    for (size_t i = 0; !arena->failed && i < all; kept += !is_kept || is_kept[i], i++)
        names[places[i] = kept] = columns->states[i];
    double *values = ODL_NEW(arena, double, (data->info.rows * kept));
    for (size_t s = 0; !arena->failed && s < data->info.series_count; s++) {
        odl_series series = data->series[s];
        double *own = values + series.first_row * kept;
        for (size_t cell = 0; cell < series.rows * all; cell++)
            if (!is_kept || is_kept[cell % all])
                own[cell / all * kept + places[cell % all]] = series.states[cell];
        series.states = own;
        if (data->info.missing_inputs > 0)
            series.inputs = filled_inputs(&series, columns->input_count, hold, arena);
        append(view, s, series, NULL);
    }
    if (arena->failed)
        return NULL;
    for (const odl_outlier *o = outliers; o < outliers + count; o++)
        if (!is_kept || is_kept[o->column])
            values[(data->series[o->series].first_row + o->row) * kept + places[o->column]] = NAN;
    view->info.columns.states = names;
    view->info.columns.state_count = kept;
    return view;
}

const odl_data *odl_view_without_inputs(const odl_data *data, const bool *is_idle,
                                        odl_arena *arena) {
    const size_t all = data->info.columns.input_count;
    odl_data *view = create(data, data->info.series_count, arena);
    const char **names = ODL_NEW(arena, const char *, all);
    size_t kept = 0;
    for (size_t i = 0; names && i < all; i++)
        if (!is_idle[i])
            names[kept++] = data->info.columns.inputs[i];
    double *values = ODL_NEW(arena, double, (data->info.rows * kept));
    if (arena->failed)
        return NULL;
    for (size_t s = 0; s < data->info.series_count; s++) {
        odl_series series = data->series[s];
        series.inputs = values;
        for (size_t cell = 0; cell < series.rows * all; cell++)
            if (!is_idle[cell % all])
                *values++ = data->series[s].inputs[cell];
        append(view, s, series, NULL);
    }
    view->info.columns.inputs = names;
    view->info.columns.input_count = kept;
    return view;
}

/* Means [blocks][width] of values [rows][width] over `factor` rows each, from row `first` on. */
static double *block_means(const double *values, size_t rows, size_t width, size_t first,
                           size_t factor, odl_arena *arena) {
    const size_t blocks = odl_max(rows / factor, 1);
    double *means = ODL_NEW(arena, double, (blocks * width));
    for (size_t cell = 0; means && cell < blocks * width; cell++) {
        const size_t start = odl_min(first + cell / width * factor, rows - 1);
        double sum = 0, count = 0;
        for (size_t r = start; r < odl_min(start + factor, rows); r++) {
            const double value = values[r * width + cell % width];
            sum += isnan(value) ? 0 : value;
            count += !isnan(value);
        }
        means[cell] = sum / count;
    }
    return means;
}

const odl_data *odl_view_thinned(const odl_data *data, size_t factor, odl_hold hold,
                                 odl_arena *arena) {
    const odl_columns *columns = &data->info.columns;
    odl_data *view = create(data, data->info.series_count, arena);
    for (size_t s = 0; !arena->failed && s < data->info.series_count; s++) {
        odl_series series = data->series[s];
        double *times = block_means(series.times, series.rows, 1, 0, factor, arena);
        series.states =
            block_means(series.states, series.rows, columns->state_count, 0, factor, arena);
        series.inputs = block_means(series.inputs, series.rows, columns->input_count,
                                    hold == ODL_HOLD_ZERO ? factor / 2 : 0, factor, arena);
        series.rows = odl_max(series.rows / factor, 1);
        append(view, s, series, times);
    }
    return arena->failed ? NULL : view;
}

const odl_data *odl_view_pieces(const odl_data *data, odl_row_ranges ranges, odl_arena *arena) {
    const odl_columns *columns = &data->info.columns;
    odl_data *view = create(data, ranges.count, arena);
    for (size_t k = 0; !arena->failed && k < ranges.count; k++) {
        const odl_row_range range = ranges.items[k];
        odl_series series = data->series[range.series];
        series.rows = range.end - range.first;
        series.states += range.first * columns->state_count;
        series.inputs =
            columns->input_count > 0 ? series.inputs + range.first * columns->input_count : NULL;
        append(view, k, series,
               odl_arena_copy(arena, series.times + range.first, series.rows, sizeof(double)));
    }
    return arena->failed ? NULL : view;
}
