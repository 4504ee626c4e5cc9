#include "fit/laps.h"

#include "base/numbers.h"
#include "fit/tuning.h"
#include "fit/variation.h"

enum {
    PROBES = 64,          /* rows of a first look at two stretches */
    MOST_FULL_LOOKS = 64, /* for one series: rare events slip through the probes at every lag */
    MOST_ORIGINALS = 100, /* that a series is compared with */
};

typedef struct table {
    const odl_data *data;
    double *spreads; /* [outputs + inputs] */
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

/* Whether some column's RMS difference is over `rms` spreads, at up to `most` rows that both have.
 */
static bool differ(const table *t, odl_row_range a, odl_row_range b, double rms, size_t most) {
    const odl_columns *columns = &t->data->info.columns;
    const size_t rows = odl_min(length_of(a), length_of(b)), probes = odl_min(rows, most);
    for (size_t c = 0; c < columns->state_count + columns->input_count; c++) {
        double squares = 0;
        for (size_t probe = 0; t->spreads[c] > 0 && probe < probes; probe++) {
            const size_t row = probe * rows / probes;
            const double change =
                (cell_of(t->data, a, row, c) - cell_of(t->data, b, row, c)) / t->spreads[c];
            /* An empty cell is a weak sign that they do, so that gaps alone make no laps. */
            squares += odl_square(isnan(change) ? ODL_CHANGE_OF_EMPTY_CELL : change);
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

static odl_row_range one_lap(const table *t, size_t series) {
    const size_t rows = t->data->series[series].rows;
    const odl_row_range settled = {series, (size_t)(ODL_SETTLING_SHARE * (double)rows), rows};
    const size_t lap = length_of(settled) > ODL_FEWEST_ROWS_OF_LAPS ? rows_in_lap(t, settled) : 0;
    return lap > 0 ? (odl_row_range){series, settled.first,
                                     settled.first + odl_max(lap, ODL_FEWEST_ROWS_OF_LAPS)}
                   : (odl_row_range){series, 0, rows};
}

static bool is_replay(const table *t, odl_row_ranges earlier, odl_row_range range) {
    for (size_t k = 0; k < odl_min(earlier.count, MOST_ORIGINALS); k++)
        if ((double)length_of(earlier.items[k]) >= ODL_REPLAYED_SHARE * (double)length_of(range) &&
            !differ(t, earlier.items[k], range, ODL_CHANGE_BETWEEN_LAPS, SIZE_MAX))
            return true;
    return false;
}

odl_row_ranges odl_without_copies(const odl_data *data, odl_arena *arena) {
    const size_t width = data->info.columns.state_count + data->info.columns.input_count;
    const table t = {data, ODL_NEW(arena, double, width)};
    odl_row_ranges originals = {0, ODL_NEW(arena, odl_row_range, data->info.series_count)};
    if (arena->failed)
        return originals;
    for (size_t c = 0; c < width; c++)
        t.spreads[c] = odl_column_moments(data, c, false).deviation;
    for (size_t s = 0; s < data->info.series_count; s++) {
        const odl_row_range lap = one_lap(&t, s);
        if (!is_replay(&t, originals, lap))
            originals.items[originals.count++] = lap;
    }
    if ((double)data->info.rows < ODL_FEWEST_LAPS * (double)odl_rows_in(originals))
        originals.count = 0;
    return originals;
}

size_t odl_count_originals(const odl_data *data) {
    ODL_SCOPED_ARENA(arena);
    return odl_without_copies(data, &arena).count;
}
