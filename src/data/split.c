#include "data/split.h"

#include "base/numbers.h"
#include "data/data.h"
#include "data/order.h"
#include "data/text.h"

/* The rows of one series. */
typedef struct piece {
    size_t count;
    double *times, *states, *inputs;
    const size_t *lines;
} piece;

/* Brings each series' rows together, in their order, and gives ends [series_count] of them. */
static odl_status group(odl_rows *rows, const odl_columns *names, size_t series_count, size_t *ends,
                        odl_error *error) {
    if (series_count == 1) {
        ends[0] = rows->count;
        return ODL_OK;
    }
    ODL_SCOPED_ARENA(arena);
    size_t *order = ODL_NEW(&arena, size_t, rows->count);
    if (!order)
        return ODL_OUT_OF_MEMORY(error);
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

/* Seconds since 1970 would round away all below a microsecond, so a series counts from its own
 * start, unless the field is to depend on time. */
static void count_seconds(const piece *part, const odl_roles *roles, odl_stamp origin,
                          bool absolute) {
    if (origin.kind == ODL_CLOCK && roles->date == ODL_NO_COLUMN)
        odl_order_unwrap(part->times, part->count, 1e9 * ODL_SECONDS_A_DAY);
    double earliest = INFINITY;
    for (size_t r = 0; r < part->count; r++)
        earliest = odl_smaller(part->times[r], earliest);
    for (size_t r = 0; r < part->count; r++)
        part->times[r] =
            absolute ? (double)origin.seconds + ((double)origin.nanoseconds + part->times[r]) / 1e9
                     : (part->times[r] - earliest) / 1e9;
}

static void set_times(const piece *part, const odl_roles *roles, const odl_rows *rows) {
    const size_t input_count = roles->names.input_count;
    size_t input = 0;
    while (input < input_count && roles->inputs[input] != roles->time)
        input++;
    if (rows->calendar)
        count_seconds(part, roles, rows->origin, input < input_count);
    for (size_t r = 0; r < part->count; r++) {
        if (roles->time == ODL_NO_COLUMN)
            part->times[r] = (double)r * roles->names.dt;
        if (input < input_count)
            part->inputs[r * input_count + input] = part->times[r];
    }
}

static odl_status check_order(const piece *part, const odl_sheet *sheet, const odl_roles *roles,
                              odl_error *error) {
    const size_t restart = odl_order_restart(part->times, part->count);
    const size_t row =
        roles->time_is_a_guess ? odl_order_unlike_time(part->times, part->count) : restart;
    if (row == part->count)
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
    return ODL_FAIL_AT(error, ODL_ERROR_DATA, &sheet->records.lines, part->lines[row],
                       ", column %s: %s", odl_text_excerpt(roles->names.time).text, complaint);
}

/* Keeps the states of the `kept` earliest rows, where a bad cell is now an error. */
static odl_status drop_later_states(const piece *part, const odl_sheet *sheet,
                                    const odl_columns *names, size_t kept, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    double *sorted = odl_arena_copy(&arena, part->times, part->count, sizeof(double));
    if (!sorted)
        return ODL_OUT_OF_MEMORY(error);
    (void)odl_quantile(sorted, part->count, 0);
    kept = odl_min(kept, part->count);
    const double last = kept > 0 ? sorted[kept - 1] : -INFINITY;
    size_t replicates = 0; /* that are kept at the last time */
    while (replicates < kept && sorted[kept - 1 - replicates] == last)
        replicates++;
    for (size_t r = 0; r < part->count; r++) {
        double *states = part->states + r * names->state_count;
        if (part->times[r] == last && replicates > 0)
            replicates--;
        else if (part->times[r] >= last)
            odl_fill(states, NAN, names->state_count);
        for (size_t s = 0; s < names->state_count; s++)
            if (isinf(states[s]))
                return ODL_FAIL_AT(error, ODL_ERROR_DATA, &sheet->records.lines, part->lines[r],
                                   ", column %s: the cell is not a number",
                                   odl_text_excerpt(names->states[s]).text);
    }
    return ODL_OK;
}

odl_status odl_split_rows(const odl_sheet *sheet, const odl_roles *roles, odl_rows *rows,
                          size_t state_rows, bool among_files, odl_data *data, odl_error *error) {
    const odl_columns *names = &roles->names;
    const char *file = sheet->records.lines.name;
    const size_t series_count = odl_max(1, rows->labels->len);
    ODL_SCOPED_ARENA(arena);
    size_t *ends = ODL_NEW(&arena, size_t, series_count);
    if (!ends)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(group(rows, names, series_count, ends, error));
    for (size_t s = 0, first = 0; s < series_count; first = ends[s++]) {
        const piece part = {ends[s] - first, rows->times + first,
                            rows->states + first * names->state_count,
                            rows->inputs + first * names->input_count, rows->lines + first};
        set_times(&part, roles, rows);
        ODL_TRY(check_order(&part, sheet, roles, error));
        if (state_rows != SIZE_MAX)
            ODL_TRY(drop_later_states(&part, sheet, names, state_rows, error));
        const char *label = rows->labels->len > 0 ? rows->labels->pdata[s] : NULL;
        g_autofree char *name = label && among_files ? g_strdup_printf("%s: %s", file, label)
                                                     : g_strdup(label ? label : file);
        const odl_status status = odl_data_borrow_series(
            data, name, (odl_cells){part.count, part.times, part.states, part.inputs}, error);
        if (status != ODL_OK)
            return ODL_FAIL(error, status, "%s: %s", file, error ? error->message : "");
    }
    return ODL_OK;
}
