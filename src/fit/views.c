#include "fit/views.h"

#include "base/numbers.h"
#include "fit/tuning.h"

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

/* A view with values of its own, which are the caller's to change. */
typedef struct draft {
    odl_data *view;
    double *states, *inputs; /* [rows][their columns] */
} draft;

/* Copies the columns of values [rows][width] that have is_kept [width], or all if that is NULL. */
static void copy_columns(const double *values, size_t rows, size_t width, const bool *is_kept,
                         double *to) {
    for (size_t r = 0; r < rows; r++)
        for (size_t i = 0; i < width; i++)
            if (!is_kept || is_kept[i])
                *to++ = values[r * width + i];
}

/* Replaces names [*count] by those with is_kept [*count]. */
static const char *const *kept_names(const char *const *names, const bool *is_kept, size_t *count,
                                     odl_arena *arena) {
    const char **kept = ODL_NEW(arena, const char *, *count);
    const size_t all = *count;
    *count = 0;
    for (size_t i = 0; kept && i < all; i++)
        if (!is_kept || is_kept[i])
            kept[(*count)++] = names[i];
    return kept;
}

static draft draft_of(const odl_data *data, const bool *keeps_state, const bool *keeps_input,
                      odl_arena *arena) {
    const odl_columns *all = &data->info.columns;
    odl_columns kept = *all;
    kept.states = kept_names(all->states, keeps_state, &kept.state_count, arena);
    kept.inputs = kept_names(all->inputs, keeps_input, &kept.input_count, arena);
    const draft made = {create(data, data->info.series_count, arena),
                        ODL_NEW(arena, double, (data->info.rows * kept.state_count)),
                        ODL_NEW(arena, double, (data->info.rows * kept.input_count))};
    if (arena->failed)
        return (draft){0};
    made.view->info.columns = kept;
    made.view->info.missing_inputs = data->info.missing_inputs;
    for (size_t s = 0; s < data->info.series_count; s++) {
        odl_series series = data->series[s];
        double *states = made.states + series.first_row * kept.state_count;
        double *inputs = made.inputs + series.first_row * kept.input_count;
        copy_columns(series.states, series.rows, all->state_count, keeps_state, states);
        copy_columns(series.inputs, series.rows, all->input_count, keeps_input, inputs);
        series.states = states;
        series.inputs = inputs;
        append(made.view, s, series, NULL);
    }
    return made;
}

const odl_data *odl_view_columns(const odl_data *data, const bool *keeps_state,
                                 const bool *keeps_input, odl_arena *arena) {
    return draft_of(data, keeps_state, keeps_input, arena).view;
}

/* Whether a column of values [rows][width] has one value over the outlier's rows. */
static bool stands_still(const double *values, size_t width, size_t column, const odl_outlier *o) {
    for (size_t r = o->row + 1; r < o->row + o->rows; r++)
        if (fabs(values[r * width + column] - values[o->row * width + column]) > 0)
            return false;
    return true;
}

/* Whether every output is stuck or has a code, for more than a few rows. A series' first row does
 * not count, since the inputs could then be left without a value. */
static bool is_freeze(const odl_data *data, const odl_outlier *o) {
    const size_t outputs = data->info.columns.state_count;
    bool all_stand = o->column < outputs && o->rows > ODL_LONGEST_DROPOUT && o->row > 0;
    for (size_t i = 0; all_stand && i < outputs; i++)
        all_stand = stands_still(data->series[o->series].states, outputs, i, o);
    return all_stand;
}

/* An input that stands still through a freeze of the outputs has probably frozen with them. */
static void empty_cells(const odl_data *data, const odl_outlier *o, draft d) {
    const size_t outputs = data->info.columns.state_count, inputs = data->info.columns.input_count;
    const odl_series *series = &data->series[o->series];
    const size_t first = series->first_row + o->row, end = first + o->rows;
    const bool has_frozen = is_freeze(data, o);
    for (size_t r = first; o->column < outputs && r < end; r++)
        d.states[r * outputs + o->column] = NAN;
    for (size_t i = 0; i < inputs; i++) {
        if (o->column != outputs + i && !(has_frozen && stands_still(series->inputs, inputs, i, o)))
            continue;
        for (size_t r = first; r < end; r++)
            d.inputs[r * inputs + i] = NAN;
        d.view->info.missing_inputs += o->rows;
    }
}

const odl_data *odl_view_without_outliers(const odl_data *data, const odl_outlier *outliers,
                                          size_t count, odl_arena *arena) {
    if (count == 0)
        return data;
    const draft d = draft_of(data, NULL, NULL, arena);
    for (size_t k = 0; d.view && k < count; k++)
        empty_cells(data, &outliers[k], d);
    return d.view;
}

const odl_data *odl_view_without_repeats(const odl_data *data, const size_t *rows_per_reading,
                                         odl_arena *arena) {
    const size_t outputs = data->info.columns.state_count;
    draft d = {0};
    for (size_t i = 0; i < outputs; i++) {
        if (rows_per_reading[i] > 1 && !d.view)
            d = draft_of(data, NULL, NULL, arena);
        for (size_t s = 0; d.view && rows_per_reading[i] > 1 && s < data->info.series_count; s++) {
            const odl_series *series = &data->series[s];
            for (size_t r = 1; r < series->rows; r++)
                if (series->states[r * outputs + i] == series->states[(r - 1) * outputs + i])
                    d.states[(series->first_row + r) * outputs + i] = NAN;
        }
    }
    return d.view || arena->failed ? d.view : data;
}

const odl_data *odl_view_filled(const odl_data *data, odl_hold hold, odl_arena *arena) {
    const size_t inputs = data->info.columns.input_count;
    if (data->info.missing_inputs == 0)
        return data;
    const draft d = draft_of(data, NULL, NULL, arena);
    for (size_t s = 0; d.view && s < data->info.series_count; s++)
        for (size_t i = 0; i < inputs; i++)
            odl_fill_missing(data->series[s].times, data->series[s].rows, hold,
                             d.inputs + data->series[s].first_row * inputs + i, inputs);
    return d.view;
}

/* Block b takes the values of block b * stride modulo a prime. Each stride puts distant blocks side
 * by side. */
const odl_data *odl_view_shuffled(const odl_data *data, odl_arena *arena) {
    enum { BLOCKS = 13 };
    static const size_t strides[] = {5, 3, 9, 6, 4, 7, 8, 10};
    const size_t inputs = data->info.columns.input_count;
    const size_t time = odl_columns_time_input(&data->info.columns);
    const draft d = draft_of(data, NULL, NULL, arena);
    for (size_t s = 0; d.view && s < data->info.series_count; s++) {
        const odl_series *series = &data->series[s];
        const size_t length = series->rows / BLOCKS;
        for (size_t cell = 0; cell < BLOCKS * length * inputs; cell++) {
            const size_t row = cell / inputs, i = cell % inputs;
            const size_t stride = i == time ? 1 : strides[i % ODL_COUNT(strides)];
            d.inputs[series->first_row * inputs + cell] =
                series
                    ->inputs[(row / length * stride % BLOCKS * length + row % length) * inputs + i];
        }
    }
    return d.view;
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
