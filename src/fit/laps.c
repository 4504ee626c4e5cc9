#include "fit/laps.h"

#include "base/numbers.h"
#include "fit/tuning.h"
#include "fit/variation.h"

enum {
    PROBES = 64,          /* rows of a first look at two stretches */
    MOST_FULL_LOOKS = 64, /* for one series: rare events slip through the probes at every lag */
    MOST_ORIGINALS = 100, /* that a series is compared with */
    BLOCKS_IN_LAP = 4,    /* each of which must be a copy, for its rows to be left out */
};

typedef struct table {
    const odl_data *data;
    double *spreads;     /* [outputs + inputs], of the series in hand: it may be a small test */
    size_t first_column; /* of those that are compared */
} table;

static double cell_of(const odl_data *data, odl_row_range range, size_t row, size_t column) {
    const odl_series *series = &data->series[range.series];
    const size_t outputs = data->info.columns.state_count, inputs = data->info.columns.input_count;
    return column < outputs ? series->states[(range.first + row) * outputs + column]
                            : series->inputs[(range.first + row) * inputs + column - outputs];
}

static size_t length_of(odl_row_range range) {
    return range.end - range.first;
}

static size_t width_of(const odl_data *data) {
    return data->info.columns.state_count + data->info.columns.input_count;
}

static odl_moments moments_of(const odl_data *data, odl_row_range range, size_t column) {
    odl_series series = data->series[range.series];
    odl_data part = {.info = data->info, .series = &series};
    part.info.series_count = 1;
    series.rows = length_of(range);
    series.states += range.first * data->info.columns.state_count;
    series.inputs += range.first * data->info.columns.input_count;
    return odl_column_moments(&part, column, false);
}

/* Whether some column's RMS difference is over `rms` spreads, at up to `most` rows that both have.
 */
static bool differ(const table *t, odl_row_range a, odl_row_range b, double rms, size_t most) {
    const size_t rows = odl_min(length_of(a), length_of(b)), probes = odl_min(rows, most);
    for (size_t c = t->first_column; c < width_of(t->data); c++) {
        double squares = 0;
        for (size_t probe = 0; probe < probes; probe++) {
            const size_t row = probe * rows / probes;
            const double change = cell_of(t->data, a, row, c) - cell_of(t->data, b, row, c);
            /* An empty cell is a weak sign that they do, so that gaps alone make no laps. */
            squares += odl_square(isnan(change) ? ODL_CHANGE_OF_EMPTY_CELL
                                  : change == 0 ? 0
                                                : change / t->spreads[c]);
            if (squares > rms * rms * (double)probes)
                return true;
        }
    }
    return false;
}

static bool differ_at_lag(const table *t, odl_row_range all, size_t lag, double rms, size_t most) {
    return differ(t, all, (odl_row_range){all.series, all.first + lag, all.end}, rms, most);
}

/* The columns move away, and after a lap they are all back. 0 if they never are. */
static size_t rows_in_lap(const table *t, odl_row_range all) {
    const size_t longest = (size_t)((double)length_of(all) / ODL_FEWEST_LAPS);
    size_t lag = 1, looks = 0;
    while (lag <= longest && !(differ_at_lag(t, all, lag, ODL_CHANGE_IN_LAP, PROBES) &&
                               differ_at_lag(t, all, lag, ODL_CHANGE_IN_LAP, SIZE_MAX)))
        lag += 1 + lag / 4;
    for (; lag <= longest && looks < MOST_FULL_LOOKS; lag++) {
        if (differ_at_lag(t, all, lag, ODL_CHANGE_BETWEEN_LAPS, PROBES))
            continue;
        if (!differ_at_lag(t, all, lag, ODL_CHANGE_BETWEEN_LAPS, SIZE_MAX))
            return lag;
        looks++;
    }
    return 0;
}

/* A few rows of a larger input hardly move an RMS, and may be all that show a saturation. */
static bool goes_further(const table *t, odl_row_range range, odl_row_range known) {
    for (size_t c = t->data->info.columns.state_count; c < width_of(t->data); c++) {
        const odl_moments now = moments_of(t->data, range, c),
                          before = moments_of(t->data, known, c);
        if (fmax(now.high - before.high, before.low - now.low) > ODL_CHANGE_IN_LAP * t->spreads[c])
            return true;
    }
    return false;
}

/* The end of the last block that has other inputs than the one a lap before it. */
static size_t end_of_news(const table *t, odl_row_range all, size_t lap) {
    const table inputs = {t->data, t->spreads, t->data->info.columns.state_count};
    const size_t block = odl_min(odl_max(lap / BLOCKS_IN_LAP, PROBES), lap);
    size_t end = all.end;
    for (; end > lap; end -= odl_min(block, end - lap)) {
        const size_t first = end - odl_min(block, end - lap);
        const odl_row_range rows = {all.series, first, end},
                            before = {all.series, first - lap, first};
        if (differ(&inputs, before, rows, ODL_CHANGE_OF_BLOCK, SIZE_MAX) ||
            goes_further(t, rows, before))
            break;
    }
    return end;
}

/* Whether a slow mode is still on its way in the lap that ends at `end`. That shows from the last
 * lap, and not from the next. */
static bool is_settling(const table *t, odl_row_range all, size_t lap, size_t end) {
    const odl_row_range early = {all.series, end - lap, end},
                        last = {all.series, all.end - lap, all.end};
    for (size_t c = 0; c < t->data->info.columns.state_count; c++)
        if (fabs(moments_of(t->data, early, c).mean - moments_of(t->data, last, c).mean) >
            ODL_CHANGE_BETWEEN_LAPS * t->spreads[c])
            return true;
    return false;
}

/* The rows before those that only go round again. Under a sine, say, the start is all that shows a
 * plant's dynamics. */
static odl_row_range before_copies(const table *t, odl_row_range all) {
    const odl_row_range settled = {all.series, (size_t)(ODL_SETTLING_SHARE * (double)all.end),
                                   all.end};
    const size_t lap = length_of(settled) > PROBES ? rows_in_lap(t, settled) : 0;
    if (lap == 0)
        return all;
    size_t end = end_of_news(t, all, lap);
    while (end < all.end && is_settling(t, all, lap, end))
        end = odl_min(end + lap, all.end);
    return (odl_row_range){all.series, 0, end};
}

static bool is_replay(const table *t, odl_row_ranges earlier, odl_row_range range) {
    for (size_t k = 0; k < odl_min(earlier.count, MOST_ORIGINALS); k++)
        if ((double)length_of(earlier.items[k]) >= ODL_REPLAYED_SHARE * (double)length_of(range) &&
            !differ(t, earlier.items[k], range, ODL_CHANGE_BETWEEN_LAPS, SIZE_MAX) &&
            !goes_further(t, range, earlier.items[k]))
            return true;
    return false;
}

odl_row_ranges odl_without_copies(const odl_data *data, odl_arena *arena) {
    const table t = {data, ODL_NEW(arena, double, width_of(data)), 0};
    odl_row_ranges originals = {0, ODL_NEW(arena, odl_row_range, data->info.series_count)};
    for (size_t s = 0; !arena->failed && s < data->info.series_count; s++) {
        const odl_row_range all = {s, 0, data->series[s].rows};
        for (size_t c = 0; c < width_of(data); c++)
            t.spreads[c] = moments_of(data, all, c).deviation;
        const odl_row_range fresh = before_copies(&t, all);
        if (!is_replay(&t, originals, fresh))
            originals.items[originals.count++] = fresh;
    }
    if ((double)data->info.rows < ODL_FEWEST_LAPS * (double)odl_rows_in(originals))
        originals.count = 0;
    return originals;
}
