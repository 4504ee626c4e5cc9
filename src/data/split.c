#include "data/split.h"

#include "base/numbers.h"
#include "data/daylight.h"
#include "data/order.h"
#include "data/text.h"
#include "data/units.h"

static const double a_second = ODL_NANOSECONDS_A_SECOND;

/* Brings each series' rows together, in their order, and gives ends [series_count] of them. */
static odl_status group(odl_rows *rows, const odl_columns *names, size_t series_count, size_t *ends,
                        odl_error *error) {
    bool are_together = true;
    for (size_t r = 0; r < rows->count; r++) {
        are_together &= r == 0 || rows->series[r] >= rows->series[r - 1];
        ends[rows->series[r]] = r + 1;
    }
    if (are_together)
        return ODL_OK;
    ODL_SCOPED_ARENA(arena);
    size_t *order = ODL_NEW(&arena, size_t, rows->count);
    if (!order)
        return ODL_OUT_OF_MEMORY(error);
    memset(ends, 0, series_count * sizeof *ends);
    for (size_t r = 0; r < rows->count; r++)
        if (rows->series[r] + 1 < series_count)
            ends[rows->series[r] + 1]++;
    for (size_t s = 1; s < series_count; s++)
        ends[s] += ends[s - 1];
    for (size_t r = 0; r < rows->count; r++)
        order[ends[rows->series[r]]++] = r;
    ODL_TRY(odl_reorder(rows->lines, rows->count, sizeof *rows->lines, order, error));
    return odl_cells_reorder((odl_cells){rows->count, rows->times, rows->states, rows->inputs},
                             names, order, error);
}

/* The index of the input that is time, or input_count. */
static size_t time_input(const odl_roles *roles) {
    size_t input = 0;
    while (input < roles->names.input_count && roles->inputs[input] != roles->time)
        input++;
    return input;
}

static double earliest(const odl_cells *cells) {
    double least = INFINITY;
    for (size_t r = 0; r < cells->rows; r++)
        least = odl_smaller(cells->times[r], least);
    return least;
}

static odl_status bad_time(const odl_pieces *pieces, const odl_piece *piece, size_t row,
                           const char *complaint, odl_error *error) {
    return ODL_SHEET_FAIL(pieces->sheet, pieces->roles->time, piece->lines[row], error, "%s",
                          complaint);
}

/* Minutes and seconds go round each hour, as in a spreadsheet's mm:ss.0. But a stopwatch that comes
 * back to its very start has been restarted. */
static void unwrap_clock(const odl_pieces *pieces, odl_cells *cells) {
    const odl_tally *tally = &pieces->sheet->scan.columns[pieces->roles->time];
    const size_t pairs = pieces->rows.pair == ODL_MINUTES_SECONDS ? tally->pairs : 0;
    if (tally->watch_times + pairs < tally->stamps)
        odl_order_unwrap(cells->times, cells->rows, ODL_SECONDS_A_DAY * a_second);
    else if (cells->times[0] > earliest(cells))
        odl_order_unwrap(cells->times, cells->rows, 3600 * a_second);
}

static odl_status check_daylight(const odl_pieces *pieces, const odl_piece *piece,
                                 odl_wall_times wall, odl_error *error) {
    bool back = false;
    const size_t row = odl_daylight_change(wall, &back);
    if (row == wall.count)
        return ODL_OK;
    const odl_time_notation notation = odl_stamp_notation(pieces->rows.origin);
    g_autofree char *complaint = g_strdup_printf(
        "an hour %s at %s, which looks like the %s clock change; name the zone, as in --zone "
        "Europe/Berlin, or give --zone UTC if the clock never changes",
        back ? "repeats" : "is skipped",
        odl_time_format(&notation, wall.nanoseconds[row] / a_second).text,
        back ? "autumn" : "spring");
    return bad_time(pieces, piece, row, complaint, error);
}

/* Seconds since 1970 would round away all below a microsecond, so a series counts from its own
 * start, unless the field is to depend on time. */
static void count_seconds(odl_piece *piece, odl_stamp origin, bool absolute) {
    double *times = piece->cells.times;
    const double start = earliest(&piece->cells);
    for (size_t r = 0; r < piece->cells.rows; r++)
        times[r] = absolute
                       ? (double)origin.seconds + ((double)origin.nanoseconds + times[r]) / a_second
                       : (times[r] - start) / a_second;
    piece->notation = odl_stamp_notation(origin);
    piece->notation.offset = absolute ? origin.zone : piece->notation.offset + start / a_second;
}

static odl_status count_stamps(const odl_pieces *pieces, odl_piece *piece, GTimeZone *zone,
                               bool lenient, odl_error *error) {
    odl_stamp origin = pieces->rows.origin;
    const odl_wall_times wall = {piece->cells.times, piece->cells.rows, origin};
    if (origin.kind == ODL_TIME_CLOCK) {
        unwrap_clock(pieces, &piece->cells);
    } else if (origin.kind == ODL_TIME_DATES && zone) {
        const double first = wall.nanoseconds[0];
        const size_t row = odl_daylight_remove(wall, zone);
        if (row < wall.count)
            return bad_time(pieces, piece, row, "the clocks of that --zone skipped this time",
                            error);
        origin.kind = ODL_TIME_ZONED_DATES;
        origin.zone = (int32_t)lround((first - wall.nanoseconds[0]) / a_second);
    } else if (origin.kind == ODL_TIME_DATES && !lenient) {
        ODL_TRY(check_daylight(pieces, piece, wall, error));
    }
    count_seconds(piece, origin, time_input(pieces->roles) < pieces->roles->names.input_count);
    return ODL_OK;
}

static odl_status check_order(const odl_pieces *pieces, const odl_piece *piece, odl_error *error) {
    const odl_roles *roles = pieces->roles;
    const odl_cells *cells = &piece->cells;
    const size_t row = roles->time_is_a_guess ? odl_order_unlike_time(cells->times, cells->rows)
                                              : odl_order_restart(cells->times, cells->rows);
    if (row == cells->rows)
        return ODL_OK;
    const char *complaint =
        roles->time_is_a_guess
            ? "no column is called t or time, and this one does not increase; give --time COLUMN "
              "or --dt STEP, or --series COLUMN if the file holds several runs"
        : roles->series == ODL_NO_COLUMN
            ? "time starts over; if the file holds several runs, name the column that tells them "
              "apart with --series"
            : "time starts over within one series; give each run its own label in the --series "
              "column";
    return bad_time(pieces, piece, row, complaint, error);
}

odl_status odl_pieces_split(odl_pieces *pieces, const odl_table_options *options, bool lenient,
                            odl_arena *arena, odl_error *error) {
    odl_rows *rows = &pieces->rows;
    const odl_columns *names = &pieces->roles->names;
    pieces->count = odl_max(1, rows->label_count);
    pieces->items = ODL_NEW(arena, odl_piece, pieces->count);
    size_t *ends = ODL_NEW(arena, size_t, pieces->count);
    if (!ends)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(group(rows, names, pieces->count, ends, error));
    g_autoptr(GTimeZone) zone = options->zone ? g_time_zone_new_identifier(options->zone) : NULL;
    for (size_t s = 0, first = 0; s < pieces->count; first = ends[s++]) {
        odl_piece *piece = &pieces->items[s];
        *piece = (odl_piece){{ends[s] - first, rows->times + first,
                              rows->states + first * names->state_count,
                              rows->inputs + first * names->input_count},
                             rows->lines + first,
                             {.kind = ODL_TIME_NUMBERS}};
        for (size_t r = 0; names->dt > 0 && r < piece->cells.rows; r++)
            piece->cells.times[r] = (double)r * names->dt;
        if (rows->calendar)
            ODL_TRY(count_stamps(pieces, piece, zone, lenient, error));
        if (!lenient)
            ODL_TRY(check_order(pieces, piece, error));
    }
    return ODL_OK;
}

/* The times themselves if they are in order, else a copy. NULL without memory for it. */
static const double *sorted_times(const odl_cells *cells, odl_arena *arena) {
    size_t r = 1;
    while (r < cells->rows && cells->times[r] >= cells->times[r - 1])
        r++;
    if (r == cells->rows)
        return cells->times;
    double *sorted = odl_arena_copy(arena, cells->times, cells->rows, sizeof *sorted);
    if (sorted)
        (void)odl_quantile(sorted, cells->rows, 0);
    return sorted;
}

odl_status odl_pieces_interval(const odl_pieces *pieces, double *interval, odl_error *error) {
    *interval = 0;
    for (size_t s = 0; *interval == 0 && s < pieces->count; s++) {
        ODL_SCOPED_ARENA(arena);
        const double *sorted = sorted_times(&pieces->items[s].cells, &arena);
        if (!sorted)
            return ODL_OUT_OF_MEMORY(error);
        *interval = odl_order_usual_step(sorted, pieces->items[s].cells.rows);
    }
    return ODL_OK;
}

static odl_status drop_later_states(const odl_pieces *pieces, const odl_piece *piece, size_t kept,
                                    odl_error *error) {
    const odl_cells *cells = &piece->cells;
    const size_t width = pieces->roles->names.state_count;
    ODL_SCOPED_ARENA(arena);
    const double *sorted = sorted_times(cells, &arena);
    if (!sorted)
        return ODL_OUT_OF_MEMORY(error);
    kept = odl_min(kept, cells->rows);
    const double last = kept > 0 ? sorted[kept - 1] : -INFINITY;
    size_t replicates = 0; /* that are kept at the last time */
    while (replicates < kept && sorted[kept - 1 - replicates] == last)
        replicates++;
    for (size_t r = 0; r < cells->rows; r++) {
        double *states = cells->states + r * width;
        if (cells->times[r] == last && replicates > 0)
            replicates--;
        else if (cells->times[r] >= last)
            odl_fill(states, NAN, width);
        for (size_t s = 0; s < width; s++)
            if (isinf(states[s]))
                return ODL_SHEET_FAIL(pieces->sheet, pieces->roles->states[s], piece->lines[r],
                                      error, "the cell is not a number");
    }
    return ODL_OK;
}

odl_status odl_pieces_drop_later_states(const odl_pieces *pieces, size_t kept, odl_error *error) {
    for (size_t s = 0; s < pieces->count; s++)
        ODL_TRY(drop_later_states(pieces, &pieces->items[s], kept, error));
    return ODL_OK;
}

odl_status odl_pieces_add(const odl_pieces *pieces, odl_time_unit written, bool among_files,
                          odl_data *data, odl_error *error) {
    const char *file = pieces->sheet->name;
    const odl_time_unit counted = data->info.columns.time_unit;
    const size_t inputs = pieces->roles->names.input_count, input = time_input(pieces->roles);
    for (size_t s = 0; s < pieces->count; s++) {
        const odl_cells cells = pieces->items[s].cells;
        for (size_t r = 0; r < cells.rows; r++) {
            cells.times[r] = odl_time_convert(cells.times[r], written, counted);
            if (input < inputs)
                cells.inputs[r * inputs + input] = cells.times[r];
        }
        const char *label = pieces->rows.label_count > 0 ? pieces->rows.labels[s] : NULL;
        g_autofree char *name = label && among_files ? g_strdup_printf("%s: %s", file, label)
                                                     : g_strdup(label ? label : file);
        const odl_status status = odl_data_borrow_series(data, name, cells, error);
        if (status != ODL_OK)
            return ODL_FAIL(error, status, "%s: %s", file, error ? error->message : "");
        odl_time_notation *notation = &data->series[data->info.series_count - 1].notation;
        *notation = pieces->items[s].notation;
        notation->unit = written ? written : counted;
        notation->scale = odl_time_convert(1, counted, written);
    }
    return ODL_OK;
}
