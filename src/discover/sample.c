#include "discover/sample.h"

#include "base/error.h"
#include "base/numbers.h"
#include "discover/tuning.h"

#include <glib.h>

void odl_search_rows_release(odl_search_rows *rows) {
    odl_data_free(rows->grid);
    odl_data_free(rows->seen_grid);
    odl_data_free(rows->seen);
}

/* Some rows of one series. */
typedef struct piece {
    const odl_series *series;
    size_t count;
    size_t *rows;
} piece;

typedef struct sampler {
    const odl_training *all;
    size_t count, rows;
    piece *pieces;
    double longest; /* interval of the grid */
} sampler;

/* Whether the signal is the same without the row. A dose is an input whose cells are mostly empty.
 */
static bool repeats_inputs(const odl_training *all, const odl_series *series, size_t row) {
    const size_t inputs = all->data->info.columns.input_count;
    for (size_t i = 0; i < inputs; i++) {
        const double *u = series->inputs + row * inputs + i;
        const bool is_dose = all->blank->records[all->scaled.measured + i].timing.is_dose;
        if (i != odl_columns_time_input(&all->data->info.columns) && !isnan(*u) &&
            (is_dose || *u != *(u - inputs) || *u != u[inputs]))
            return false;
    }
    return true;
}

/* Every so many rows, and not their means, which would bend the curves. */
static piece thin(const odl_training *all, const odl_series *series, size_t stride,
                  odl_arena *arena) {
    piece made = {series, 0, ODL_NEW(arena, size_t, series->rows)};
    for (size_t r = 0; made.rows && r < series->rows; r++)
        if (r % stride == 0 || r + 1 == series->rows || !repeats_inputs(all, series, r))
            made.rows[made.count++] = r;
    return made;
}

/* Pieces that are spread evenly over the series, and along each if there are few. */
static void cut(sampler *s, bool keeps_starts, odl_arena *arena) {
    const size_t typical = odl_divide_up(s->rows, s->count);
    const size_t wanted = odl_max(ODL_MOST_SAMPLED_ROWS / typical, ODL_SAMPLED_PIECES);
    const size_t series = odl_min(wanted, s->count), parts = keeps_starts ? 1 : wanted / series;
    const size_t length = odl_max(ODL_MOST_SAMPLED_ROWS / (series * parts), 2);
    piece *pieces = ODL_NEW(arena, piece, (series * parts));
    size_t count = 0;
    s->rows = 0;
    for (size_t k = 0; pieces && k < series; k++) {
        const piece whole = s->pieces[k * s->count / series];
        const size_t own = whole.count > parts * length ? parts : 1;
        const size_t rows = whole.count > parts * length ? length : whole.count;
        for (size_t part = 0; part < own; part++, s->rows += rows)
            pieces[count++] = (piece){
                whole.series, rows, whole.rows + part * (whole.count - rows) / odl_max(own - 1, 1)};
    }
    s->pieces = pieces;
    s->count = count;
}

/* Two tenths of the rows, each in one stretch. A series keeps its first quarter, to start from. */
static bool is_held_out(const sampler *s, size_t before, const piece *p, size_t k) {
    const size_t tenth = 10 * (before + k) / s->rows;
    return s->rows >= ODL_FEWEST_ROWS_TO_HOLD_OUT && (tenth == 3 || tenth == 8) &&
           4 * k >= p->count && k > 1;
}

/* The intervals of the grid between row k of a piece and the next. */
static size_t parts_after(const piece *p, size_t k, double longest) {
    const double *t = p->series->times;
    return k + 1 < p->count ? (size_t)fmax(ceil((t[p->rows[k + 1]] - t[p->rows[k]]) / longest), 1)
                            : 1;
}

static void choose_interval(sampler *s, size_t stride) {
    const odl_training *all = s->all;
    double span = 0;
    for (const piece *p = s->pieces; p < s->pieces + s->count; p++)
        span += p->series->times[p->rows[p->count - 1]] - p->series->times[p->rows[0]];
    const double in_intervals = fmin(ODL_LONGEST_GRID_INTERVAL * (double)stride,
                                     all->rows_per_change / ODL_GRID_ROWS_PER_CHANGE);
    s->longest = fmax(in_intervals * all->interval, span / ODL_MOST_SAMPLED_ROWS);
}

/* A piece that begins within its series takes the inputs that were in force there. */
static void copy_inputs(const piece *p, size_t k, size_t inputs, const odl_column_record *records,
                        double *to) {
    for (size_t i = 0; i < inputs; i++) {
        size_t row = p->rows[k];
        while (k == 0 && row > 0 && !records[i].timing.is_dose &&
               isnan(p->series->inputs[row * inputs + i]))
            row--;
        to[i] = p->series->inputs[row * inputs + i];
    }
}

static odl_status add_piece(const sampler *s, const piece *p, size_t before, double longest,
                            bool hides, odl_data *data, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t m = data->info.columns.state_count, inputs = data->info.columns.input_count;
    size_t rows = 0;
    for (size_t k = 0; k < p->count; k++)
        rows += parts_after(p, k, longest);
    const odl_cells cells = {rows, ODL_NEW(&arena, double, rows), ODL_NEW(&arena, double, rows *m),
                             ODL_NEW(&arena, double, rows *inputs)};
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    odl_fill(cells.states, NAN, rows * m);
    odl_fill(cells.inputs, NAN, rows * inputs);
    for (size_t k = 0, row = 0; k < p->count; k++) {
        const size_t parts = parts_after(p, k, longest);
        const double time = p->series->times[p->rows[k]];
        const double next = p->series->times[p->rows[odl_min(k + 1, p->count - 1)]];
        if (!hides || !is_held_out(s, before, p, k))
            odl_copy(cells.states + row * m, p->series->states + p->rows[k] * m, m);
        copy_inputs(p, k, inputs, s->all->blank->records + m, cells.inputs + row * inputs);
        for (size_t part = 0; part < parts; part++)
            cells.times[row++] =
                p->series->origin + time + (next - time) * (double)part / (double)parts;
    }
    return odl_data_add_series(data, p->series->name, rows, cells.times, cells.states, cells.inputs,
                               error);
}

static odl_status make_data(const sampler *s, double longest, bool hides, odl_data **data,
                            odl_error *error) {
    ODL_TRY(odl_data_create(&s->all->data->info.columns, data, error));
    for (size_t k = 0, before = 0; k < s->count; before += s->pieces[k++].count)
        ODL_TRY(add_piece(s, &s->pieces[k], before, longest, hides, *data, error));
    return ODL_OK;
}

static void list_held_out(const sampler *s, odl_search_rows *rows, odl_arena *arena) {
    odl_row_ranges *ranges = &rows->held_out;
    for (size_t series = 0, before = 0; series < s->count; before += s->pieces[series++].count) {
        const piece *p = &s->pieces[series];
        for (size_t k = 0, row = 0; k < p->count; row += parts_after(p, k++, s->longest)) {
            if (!is_held_out(s, before, p, k))
                continue;
            rows->held_out_rows++;
            if (!is_held_out(s, before, p, k - 1))
                ranges->items =
                    odl_arena_append(arena, ranges->items, &ranges->count,
                                     &(odl_row_range){series, row, row}, sizeof(odl_row_range));
            if (!arena->failed)
                ranges->items[ranges->count - 1].end = row + 1;
        }
    }
}

odl_status odl_search_rows_create(const odl_training *all, bool keeps_starts, odl_arena *arena,
                                  odl_search_rows *rows, odl_error *error) {
    ODL_SCOPED_ARENA(scratch);
    const odl_data *data = all->data;
    const size_t stride =
        odl_max(odl_min(odl_divide_up(data->info.rows, ODL_MOST_SAMPLED_ROWS),
                        (size_t)(all->rows_per_change / ODL_KEPT_ROWS_PER_CHANGE)),
                1);
    sampler s = {all, data->info.series_count,
                 .pieces = ODL_NEW(&scratch, piece, data->info.series_count)};
    for (size_t k = 0; !scratch.failed && k < s.count; s.rows += s.pieces[k++].count)
        s.pieces[k] = thin(all, &data->series[k], stride, &scratch);
    if (!scratch.failed && 4 * s.rows > 5 * ODL_MOST_SAMPLED_ROWS)
        cut(&s, keeps_starts, &scratch);
    if (scratch.failed)
        return ODL_OUT_OF_MEMORY(error);
    choose_interval(&s, stride);
    rows->rows = s.rows;
    rows->spans = ODL_NEW(arena, odl_row_range, s.count);
    for (const piece *p = s.pieces; rows->spans && p < s.pieces + s.count; p++)
        rows->spans[p - s.pieces] = (odl_row_range){(size_t)(p->series - data->series), p->rows[0],
                                                    p->rows[p->count - 1] + 1};
    list_held_out(&s, rows, arena);
    ODL_TRY(make_data(&s, s.longest, false, &rows->grid, error));
    ODL_TRY(make_data(&s, s.longest, true, &rows->seen_grid, error));
    ODL_TRY(make_data(&s, INFINITY, true, &rows->seen, error));
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
