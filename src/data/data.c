#include "data/data.h"

#include "base/error.h"
#include "base/numbers.h"
#include "data/decimal.h"
#include "data/order.h"
#include "data/units.h"

#include <float.h>
#include <stdlib.h>

static const char *const *copy_names(const char *const *names, size_t count, odl_arena *arena) {
    const char **copies = ODL_NEW(arena, const char *, count);
    for (size_t i = 0; copies && i < count; i++)
        copies[i] = odl_arena_copy_text(arena, names[i]);
    return copies;
}

odl_columns odl_columns_copy(const odl_columns *columns, odl_arena *arena) {
    odl_columns copy = *columns;
    copy.time = odl_arena_copy_text(arena, columns->time ? columns->time : "t");
    copy.series = odl_arena_copy_text(arena, columns->series);
    copy.states = copy_names(columns->states, columns->state_count, arena);
    copy.inputs = copy_names(columns->inputs, columns->input_count, arena);
    return copy;
}

const char *odl_column_name(const odl_columns *columns, size_t column) {
    return column < columns->state_count ? columns->states[column]
                                         : columns->inputs[column - columns->state_count];
}

size_t odl_columns_time_input(const odl_columns *columns) {
    size_t input = 0;
    while (input < columns->input_count && strcmp(columns->inputs[input], columns->time) != 0)
        input++;
    return input;
}

odl_status odl_columns_check_time(const odl_columns *model, const odl_columns *data,
                                  odl_error *error) {
    if (!model->time_unit || !data->time_unit || model->time_unit == data->time_unit)
        return ODL_OK;
    return ODL_FAIL(error, ODL_ERROR_DATA,
                    "the model counts time in %s and the data in %s; read the table for this "
                    "model, or call odl_data_convert_time()",
                    odl_time_unit_names()[model->time_unit],
                    odl_time_unit_names()[data->time_unit]);
}

odl_status odl_data_create(const odl_columns *columns, odl_data **data, odl_error *error) {
    *data = NULL;
    if (columns->state_count == 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "data needs at least one state column");
    if (columns->state_count > ODL_MAX_STATES || columns->input_count > ODL_MAX_STATES)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "data may have at most %d states and %d inputs",
                        ODL_MAX_STATES, ODL_MAX_STATES);
    if (columns->time_unit > ODL_YEARS || columns->time_kind > ODL_TIME_ZONED_DATES)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "there is no such unit or kind of time");
    odl_arena arena = {0};
    odl_data *created = ODL_NEW(&arena, odl_data, 1);
    const odl_columns names = odl_columns_copy(columns, &arena);
    if (arena.failed) {
        odl_arena_release(&arena);
        return ODL_OUT_OF_MEMORY(error);
    }
    *created = (odl_data){.arena = arena, .info.columns = names};
    created->info.columns.interval = 0;
    *data = created;
    return ODL_OK;
}

void odl_data_free(odl_data *data) {
    if (data)
        odl_arena_release(&data->arena);
}

odl_data_info odl_data_describe(const odl_data *data) {
    return data->info;
}

const odl_series *odl_data_series(const odl_data *data, size_t index) {
    return &data->series[index];
}

typedef struct timed_row {
    double time;
    size_t row;
} timed_row;

/* By time, and replicates in their given order. */
static int compare_rows(const void *left, const void *right) {
    const timed_row *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

/* The rows in order of time, or NULL if they are in order already. */
static size_t *sorting_order(const double *times, size_t rows, odl_arena *arena) {
    size_t falls = 0;
    for (size_t r = 1; r < rows; r++)
        falls += times[r] < times[r - 1];
    size_t *order = falls > 0 ? ODL_NEW(arena, size_t, rows) : NULL;
    if (!order)
        return NULL;
    if (falls == rows - 1) { /* newest first, which is common and needs no memory to sort */
        for (size_t r = 0; r < rows; r++)
            order[r] = rows - 1 - r;
        return order;
    }
    ODL_SCOPED_ARENA(scratch);
    timed_row *pairs = ODL_NEW(&scratch, timed_row, rows);
    arena->failed |= scratch.failed;
    if (!pairs)
        return NULL;
    for (size_t r = 0; r < rows; r++)
        pairs[r] = (timed_row){times[r], r};
    qsort(pairs, rows, sizeof *pairs, compare_rows);
    for (size_t r = 0; r < rows; r++)
        order[r] = pairs[r].row;
    return order;
}

odl_status odl_reorder(void *items, size_t count, size_t size, const size_t *order,
                       odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    bool *placed = ODL_NEW(&arena, bool, count);
    char *bytes = items, *held = ODL_NEW(&arena, char, size);
    if (!placed || !held)
        return ODL_OUT_OF_MEMORY(error);
    /* Each cycle of the permutation moves round by one place. */
    for (size_t first = 0; size > 0 && first < count; first++) {
        memcpy(held, bytes + first * size, size);
        for (size_t to = first; !placed[to]; to = order[to]) {
            memcpy(bytes + to * size, order[to] == first ? held : bytes + order[to] * size, size);
            placed[to] = true;
        }
    }
    return ODL_OK;
}

odl_status odl_cells_reorder(odl_cells cells, const odl_columns *columns, const size_t *order,
                             odl_error *error) {
    const size_t size = sizeof(double);
    ODL_TRY(odl_reorder(cells.times, cells.rows, size, order, error));
    ODL_TRY(odl_reorder(cells.states, cells.rows, size * columns->state_count, order, error));
    return odl_reorder(cells.inputs, cells.rows, size * columns->input_count, order, error);
}

/* Counts the missing cells of [rows][width], and refuses infinite ones. */
static odl_status count_missing(const double *cells, size_t rows, const char *const *names,
                                size_t width, size_t *missing, odl_error *error) {
    for (size_t i = 0; i < rows * width; i++) {
        if (isinf(cells[i]))
            return ODL_FAIL(error, ODL_ERROR_DATA, "%s is infinite in row %zu", names[i % width],
                            i / width);
        *missing += isnan(cells[i]) != 0;
    }
    return ODL_OK;
}

static odl_status check_room(size_t earlier_rows, size_t rows, odl_error *error) {
    if (rows == 0)
        return ODL_FAIL(error, ODL_ERROR_DATA, "a series needs at least one row");
    if (rows > ODL_MAX_ROWS - earlier_rows)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "data may have at most %d rows", ODL_MAX_ROWS);
    return ODL_OK;
}

static odl_status check_times(const double *times, size_t rows, odl_error *error) {
    for (size_t r = 0; r < rows; r++)
        if (!isfinite(2 * times[r])) /* doubled, so that differences of times are finite too */
            return ODL_FAIL(error, ODL_ERROR_DATA, "the time in row %zu is missing or infinite", r);
    return ODL_OK;
}

static void make_room_for_series(odl_data *data) {
    if (data->info.series_count < data->capacity)
        return;
    const size_t capacity = odl_max(4, 2 * data->capacity);
    odl_series *series = ODL_NEW(&data->arena, odl_series, capacity);
    if (!series)
        return;
    for (size_t s = 0; s < data->info.series_count; s++)
        series[s] = data->series[s];
    data->series = series;
    data->capacity = capacity;
}

/* Gives what the data's description would be with these rows added. */
static odl_status check_series(const odl_data *data, const odl_series *series, odl_data_info *info,
                               odl_error *error) {
    const odl_columns *columns = &data->info.columns;
    *info = data->info;
    info->series_count++;
    info->rows += series->rows;
    ODL_TRY(check_room(data->info.rows, series->rows, error));
    ODL_TRY(check_times(series->times, series->rows, error));
    ODL_TRY(count_missing(series->states, series->rows, columns->states, columns->state_count,
                          &info->missing_states, error));
    return count_missing(series->inputs, series->rows, columns->inputs, columns->input_count,
                         &info->missing_inputs, error);
}

static odl_status append_series(odl_data *data, const char *name, odl_cells cells,
                                const odl_data_info *info, odl_error *error) {
    make_room_for_series(data);
    name = odl_arena_copy_text(&data->arena,
                               name ? name : odl_number_spell((double)info->series_count).text);
    if (data->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    const size_t *order = sorting_order(cells.times, cells.rows, &data->arena);
    if (data->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    if (order)
        ODL_TRY(odl_cells_reorder(cells, &info->columns, order, error));
    const double origin = cells.times[0];
    for (size_t r = 0; r < cells.rows; r++)
        cells.times[r] -= origin;
    data->series[data->info.series_count] = (odl_series){.name = name,
                                                         .rows = cells.rows,
                                                         .first_row = data->info.rows,
                                                         .origin = origin,
                                                         .times = cells.times,
                                                         .states = cells.states,
                                                         .inputs = cells.inputs,
                                                         .given_at = order,
                                                         .notation.unit = info->columns.time_unit};
    data->info = *info;
    if (info->columns.interval == 0)
        data->info.columns.interval = odl_order_usual_step(cells.times, cells.rows);
    return ODL_OK;
}

odl_status odl_data_borrow_series(odl_data *data, const char *name, odl_cells cells,
                                  odl_error *error) {
    const odl_series given = {
        .rows = cells.rows, .times = cells.times, .states = cells.states, .inputs = cells.inputs};
    odl_data_info info;
    ODL_TRY(check_series(data, &given, &info, error));
    return append_series(data, name, cells, &info, error);
}

static odl_cells copy_cells(odl_data *data, const odl_series *given) {
    const odl_columns *columns = &data->info.columns;
    const size_t rows = given->rows, size = sizeof(double);
    return (odl_cells){
        rows, odl_arena_copy(&data->arena, given->times, rows, size),
        odl_arena_copy(&data->arena, given->states, rows * columns->state_count, size),
        odl_arena_copy(&data->arena, given->inputs, rows * columns->input_count, size)};
}

odl_status odl_data_add_series(odl_data *data, const char *name, size_t rows, const double *times,
                               const double *states, const double *inputs, odl_error *error) {
    const odl_series given = {.rows = rows, .times = times, .states = states, .inputs = inputs};
    odl_data_info info;
    ODL_TRY(check_series(data, &given, &info, error));
    return append_series(data, name, copy_cells(data, &given), &info, error);
}

odl_status odl_data_add_many_series(odl_data *data, size_t count, const size_t *rows,
                                    const double *times, const double *states, const double *inputs,
                                    odl_error *error) {
    odl_series all = {.times = times, .states = states, .inputs = inputs};
    for (size_t s = 0; s < count; s++) {
        ODL_TRY(check_room(data->info.rows + all.rows, rows[s], error));
        all.rows += rows[s];
    }
    odl_cells cells = copy_cells(data, &all);
    if (data->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t s = 0; s < count; s++) {
        cells.rows = rows[s];
        ODL_TRY(odl_data_borrow_series(data, odl_number_spell((double)data->info.series_count).text,
                                       cells, error));
        cells.times += cells.rows;
        cells.states += cells.rows * data->info.columns.state_count;
        cells.inputs += cells.rows * data->info.columns.input_count;
    }
    return ODL_OK;
}

static void convert_series(odl_series *series, const odl_columns *columns, odl_time_unit to) {
    const odl_time_unit from = columns->time_unit;
    const size_t width = columns->input_count, time_input = odl_columns_time_input(columns);
    double *times = (double *)series->times, *inputs = (double *)series->inputs;
    for (size_t r = 0; r < series->rows; r++) {
        times[r] = odl_time_convert(times[r], from, to);
        if (time_input < width)
            inputs[r * width + time_input] =
                odl_time_convert(inputs[r * width + time_input], from, to);
    }
    series->origin = odl_time_convert(series->origin, from, to);
    odl_time_notation *notation = &series->notation;
    notation->unit = notation->unit ? notation->unit : to;
    notation->scale = odl_time_convert(1, to, notation->unit);
}

void odl_data_convert_time(odl_data *data, odl_time_unit unit) {
    odl_columns *columns = &data->info.columns;
    if (!unit || unit == columns->time_unit)
        return;
    for (size_t s = 0; s < data->info.series_count; s++)
        convert_series(&data->series[s], columns, unit);
    columns->dt = odl_time_convert(columns->dt, columns->time_unit, unit);
    columns->interval = odl_time_convert(columns->interval, columns->time_unit, unit);
    columns->time_unit = unit;
}

odl_status odl_data_duration(const odl_data *data, odl_duration duration, double *value,
                             odl_error *error) {
    const odl_time_unit counted = data->info.columns.time_unit;
    for (size_t s = 0; !duration.unit && s < data->info.series_count; s++) {
        const odl_time_notation *written = &data->series[s].notation;
        if (written->kind <= ODL_TIME_NUMBERS && written->unit != counted)
            return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                            "%g needs a unit, since times are given in %s and counted in %s",
                            duration.value, odl_time_unit_names()[written->unit],
                            odl_time_unit_names()[counted]);
    }
    return odl_duration_in(duration, counted, value, error);
}

/* Each interval carries the rounding of its two times, which a grid of many steps would add up.
 * Averaging the intervals that equal the median but for rounding cancels it. */
static double polish(const double *intervals, size_t count, double median, double rounding,
                     size_t *equals) {
    double excess = 0;
    *equals = 0;
    for (size_t i = 0; i < count; i++) {
        if (fabs(intervals[i] - median) <= rounding) {
            excess += intervals[i] - median;
            ++*equals;
        }
    }
    return *equals > 0 ? median + excess / (double)*equals : median;
}

/* Even rows need no sorting. */
static double polished_median(double *intervals, size_t count, double rounding) {
    size_t equals = 0;
    const double usual = polish(intervals, count, intervals[count / 2], rounding, &equals);
    return equals == count
               ? usual
               : polish(intervals, count, odl_quantile(intervals, count, 0.5), rounding, &equals);
}

odl_status odl_data_median_interval(const odl_data *data, double *interval, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    double *intervals = ODL_NEW(&arena, double, data->info.rows);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    size_t count = 0;
    double latest = 0;
    for (size_t s = 0; s < data->info.series_count; s++) {
        const odl_series *series = &data->series[s];
        latest = fmax(latest, fabs(series->origin) + odl_series_span(series));
        for (size_t r = 1; r < series->rows; r++)
            if (series->times[r] > series->times[r - 1])
                intervals[count++] = series->times[r] - series->times[r - 1];
    }
    *interval = count == 0 ? 0 : polished_median(intervals, count, 4 * DBL_EPSILON * latest);
    return ODL_OK;
}
