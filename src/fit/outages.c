#include "fit/outages.h"

#include "base/error.h"
#include "base/numbers.h"
#include "fit/tuning.h"
#include "fit/variation.h"

/* From one reading of an input to the next, or between a reading and an end of its series. */
typedef struct stride {
    size_t from, to; /* among all the rows */
    double time;
    double change; /* in spreads; 0 at an end */
} stride;

typedef struct strides {
    size_t count;
    stride *items;
} strides;

static strides strides_of(const odl_data *data, size_t input, double spread, odl_arena *arena) {
    const size_t inputs = data->info.columns.input_count;
    strides all = {0, ODL_NEW(arena, stride, data->info.rows)};
    for (size_t s = 0; all.items && s < data->info.series_count; s++) {
        const odl_series *series = &data->series[s];
        const double *values = series->inputs + input;
        for (size_t from = 0, r = 1; r < series->rows; r++) {
            if (isnan(values[r * inputs]) && r + 1 < series->rows)
                continue;
            const double time = series->times[r] - series->times[from];
            const double change = fabs(values[r * inputs] - values[from * inputs]) / spread;
            if (time > 0)
                all.items[all.count++] = (stride){series->first_row + from, series->first_row + r,
                                                  time, isnan(change) ? 0 : change};
            from = r;
        }
    }
    return all;
}

/* How an input is read when nothing is amiss. */
typedef struct routine {
    double interval;
    double wander; /* its mean square change in one, in spreads */
} routine;

/* The interval is infinite unless the input is read on a clock, and mostly changes between such
 * readings. A log that has a row for each change, or that pauses while a step settles, holds its
 * inputs by design. */
static routine routine_of(strides all, odl_arena *arena) {
    double *times = ODL_NEW(arena, double, all.count);
    if (!times || all.count == 0)
        return (routine){.interval = INFINITY};
    for (size_t k = 0; k < all.count; k++)
        times[k] = all.items[k].time;
    const double interval = odl_quantile(times, all.count, 0.5);
    double on_time = 0, squares = 0, lead_in_changes = 0;
    for (const stride *s = all.items; s < all.items + all.count; s++) {
        const bool is_on_time = fabs(s->time / interval - 1) < ODL_JITTER_OF_CLOCK;
        on_time += is_on_time;
        squares += is_on_time * odl_square(s->change);
        lead_in_changes += (s->change > 0) * (is_on_time ? 1 : -1);
    }
    const bool is_routine = on_time > ODL_SHARE_ON_TIME * (double)all.count && lead_in_changes > 0;
    return (routine){is_routine ? interval : INFINITY, squares / on_time};
}

/* Raises lengths [rows] to the time of any outage of the input that covers the way to that row. */
static odl_status mark_outages(const odl_data *data, size_t input, double *lengths,
                               odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_moments moments =
        odl_column_moments(data, data->info.columns.state_count + input, false);
    const strides all = strides_of(data, input, moments.deviation, &arena);
    const routine usual = routine_of(all, &arena);
    for (const stride *s = all.items; s < all.items + all.count; s++) {
        const double intervals = s->time / usual.interval;
        const bool has_moved = s->change > ODL_CHANGE_IN_OUTAGE || intervals * usual.wander > 1;
        for (size_t r = s->from + 1; has_moved && intervals > 1 + ODL_JITTER_OF_CLOCK && r <= s->to;
             r++)
            lengths[r] = fmax(lengths[r], s->time);
    }
    return arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

/* Lists the longest of each run of lengths [rows] over `least`, and returns how many there are. */
static size_t list_outages(const double *lengths, size_t rows, double least, double *list) {
    size_t count = 0;
    for (size_t r = 1; r < rows; r++) {
        if (lengths[r] > least && lengths[r - 1] <= least)
            list[count++] = 0;
        if (lengths[r] > least)
            list[count - 1] = fmax(list[count - 1], lengths[r]);
    }
    return count;
}

/* A row inside an outage would be a piece by itself, and is left out. */
static odl_row_ranges pieces_between(const odl_data *data, const double *lengths, double least,
                                     odl_row_range *items) {
    odl_row_ranges pieces = {0, items};
    for (size_t s = 0; s < data->info.series_count; s++) {
        const odl_series *series = &data->series[s];
        for (size_t first = 0, r = 1; r <= series->rows; r++) {
            if (r < series->rows && lengths[series->first_row + r] <= least)
                continue;
            if (r - first > 1)
                pieces.items[pieces.count++] = (odl_row_range){s, first, r};
            first = r;
        }
    }
    return pieces;
}

odl_status odl_find_outages(const odl_data *data, const bool *is_idle, size_t rows,
                            odl_arena *arena, odl_outages *outages, odl_error *error) {
    ODL_SCOPED_ARENA(scratch);
    const odl_columns *columns = &data->info.columns;
    const size_t all = data->info.rows, most = all / rows;
    double *lengths = ODL_NEW(&scratch, double, all), *list = ODL_NEW(&scratch, double, all);
    if (scratch.failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < columns->input_count; i++)
        if (i != odl_columns_time_input(columns) && !(is_idle && is_idle[i]))
            ODL_TRY(mark_outages(data, i, lengths, error));
    const size_t found = list_outages(lengths, all, 0, list);
    /* Outages of the same number of rows count alike, whatever the clock's jitter. */
    const double least =
        found <= most
            ? 0
            : ODL_LONGER_OUTAGE * odl_quantile(list, found, 1 - (double)most / (double)found);
    const size_t count = list_outages(lengths, all, least, list);
    *outages = (odl_outages){0};
    if (count == 0)
        return ODL_OK;
    odl_row_range *items = ODL_NEW(arena, odl_row_range, (data->info.series_count + count));
    if (!items)
        return ODL_OUT_OF_MEMORY(error);
    const odl_row_ranges pieces = pieces_between(data, lengths, least, items);
    if ((double)odl_rows_in(pieces) >= ODL_SHARE_BETWEEN_OUTAGES * (double)all)
        *outages = (odl_outages){count, pieces};
    return ODL_OK;
}
