#include "data/rows.h"

#include "base/numbers.h"
#include "base/watch.h"
#include "data/frame.h"
#include "data/text.h"

typedef struct reader {
    const odl_sheet *sheet;
    const odl_roles *roles;
    odl_rows *rows;
    odl_buffer *spellings;
    GPtrArray *labels;
    GHashTable *series_by_cell, *series_by_label; /* to the `series` entry of its first row */
    GString *series_cell;                         /* of the row before */
    char decimal;
    unsigned date_order;
    bool states_may_go_unread;
    size_t least_cells; /* of a row */
    size_t bare_line;   /* of a row of bare separators that no data may follow, or 0 */
    odl_record row;     /* of a frame, only the line */
} reader;

unsigned odl_date_order_named(const char *name) {
    static const char *const names[] = {"dmy", "mdy", "ymd"};
    for (unsigned o = 0; o < ODL_COUNT(names); o++)
        if (g_ascii_strcasecmp(name, names[o]) == 0)
            return 1U << o;
    return 0;
}

odl_time_unit odl_rows_time_unit(const odl_sheet *sheet, const odl_roles *roles) {
    return odl_tally_content(&sheet->scan.columns[roles->time]) == ODL_STAMPS
               ? ODL_SECONDS
               : odl_sheet_time_unit(sheet, roles->time);
}

static size_t frame_row(const reader *read) {
    return read->row.line - 1;
}

static const char *cell_text(const reader *read, size_t column, odl_spelling *room) {
    return read->sheet->is_frame ? odl_frame_text(read->sheet, column, frame_row(read), room)
                                 : odl_record_cell(&read->row, column);
}

static odl_status bad_cell(const reader *read, size_t column, const char *complaint,
                           odl_error *error) {
    odl_spelling room;
    const odl_witness witness = {read->row.line, cell_text(read, column, &room)};
    return odl_sheet_bad_cell(read->sheet, column, witness, complaint, error);
}

static odl_status parse_number(const reader *read, size_t column, odl_number *number, double *value,
                               odl_error *error) {
    odl_spelling room;
    const char *cell = cell_text(read, column, &room);
    if (odl_number_scan(cell, read->decimal, number)) {
        *value = odl_number_value(number);
        return isfinite(*value) ? ODL_OK : bad_cell(read, column, "is too large", error);
    }
    *value = NAN;
    if (odl_is_missing(cell))
        return ODL_OK;
    if (read->sheet->scan.columns[column].numbers == 0 && column != read->roles->time)
        return bad_cell(read, column,
                        "is not a number; mend the column, or pick others with --states", error);
    if (!odl_is_number(cell))
        return bad_cell(read, column, "is not a number", error);
    return bad_cell(read, column,
                    read->decimal == '.' ? "is not a number with a decimal point; see --decimal"
                                         : "is not a number with a decimal comma; see --decimal",
                    error);
}

static inline odl_status read_number(const reader *read, size_t column, odl_number *number,
                                     double *value, odl_error *error) {
    const odl_frame_column *typed = odl_sheet_typed(read->sheet, column);
    if (!typed || read->sheet->scan.columns[column].stamps > 0)
        return parse_number(read, column, number, value, error);
    *value = odl_frame_number(typed, frame_row(read));
    return isinf(*value) ? bad_cell(read, column, "is not a finite number", error) : ODL_OK;
}

static odl_status read_stamp(const reader *read, size_t column, odl_stamp *stamp,
                             odl_error *error) {
    const odl_frame_column *typed = odl_sheet_typed(read->sheet, column);
    if (typed && column == read->roles->time && odl_frame_stamp(typed, frame_row(read), stamp))
        return ODL_OK;
    odl_spelling room;
    const char *cell = cell_text(read, column, &room);
    if (odl_stamp_parse(cell, read->date_order, stamp)) {
        if (read->rows->pair == ODL_MINUTES_SECONDS && odl_stamp_is_pair(cell))
            stamp->seconds /= 60;
        odl_buffer_add(read->spellings, cell, strlen(cell) + 1);
        return ODL_OK;
    }
    return bad_cell(read, column,
                    odl_stamp_orders(cell)
                        ? "has its day and month in another order than expected; see --date-order"
                        : "is not a date or clock time",
                    error);
}

static odl_status read_calendar_time(const reader *read, double *time, odl_error *error) {
    const odl_roles *roles = read->roles;
    odl_stamp day = {.kind = ODL_TIME_DATES}, stamp;
    if (roles->date != ODL_NO_COLUMN)
        ODL_TRY(read_stamp(read, roles->date, &day, error));
    if (day.kind != ODL_TIME_DATES)
        return bad_cell(read, roles->date, "is not a date", error);
    ODL_TRY(read_stamp(read, roles->time, &stamp, error));
    stamp.seconds += day.seconds;
    if (roles->date != ODL_NO_COLUMN && stamp.kind == ODL_TIME_CLOCK)
        stamp.kind = ODL_TIME_DATES;
    if (read->rows->count == 0)
        read->rows->origin = stamp;
    const odl_stamp *origin = &read->rows->origin;
    if (stamp.kind != origin->kind)
        return bad_cell(read, roles->time,
                        "differs from the first row in whether it has a date or a time zone",
                        error);
    *time = 1e9 * (double)(stamp.seconds - origin->seconds) +
            (double)(stamp.nanoseconds - origin->nanoseconds);
    return ODL_OK;
}

static odl_status read_time(const reader *read, double *time, odl_error *error) {
    const size_t column = read->roles->time;
    const odl_frame_column *typed = odl_sheet_typed(read->sheet, column);
    odl_spelling room;
    if (typed ? isnan(odl_frame_number(typed, frame_row(read)))
              : odl_is_missing(cell_text(read, column, &room)))
        return bad_cell(read, column, "is not a time, and every row needs one", error);
    if (read->rows->calendar)
        return read_calendar_time(read, time, error);
    odl_number number;
    ODL_TRY(read_number(read, column, &number, time, error));
    if (!typed)
        odl_buffer_add(read->spellings, number.text, strlen(number.text) + 1);
    return ODL_OK;
}

static odl_status find_series(const reader *read, const char *cell, uint32_t *series,
                              odl_error *error) {
    const uint32_t *known = g_hash_table_lookup(read->series_by_cell, cell);
    if (!known) {
        g_autofree char *label = odl_text_name(cell);
        if (!*label)
            return bad_cell(read, read->roles->series,
                            "is not a series label, and every row needs one", error);
        known = g_hash_table_lookup(read->series_by_label, label);
        if (known) { /* the series' rows lie apart, so this cell is likely to come again */
            g_hash_table_insert(read->series_by_cell, g_strdup(cell), (void *)known);
        } else {
            *series = read->labels->len;
            known = series;
            g_hash_table_insert(read->series_by_label, label, series);
            g_ptr_array_add(read->labels, g_steal_pointer(&label));
        }
    }
    *series = *known;
    return ODL_OK;
}

/* Most rows have the same cell as the row before. */
static odl_status read_series(const reader *read, uint32_t *series, odl_error *error) {
    const size_t column = read->roles->series;
    const odl_frame_column *framed =
        read->sheet->is_frame ? &read->sheet->frame.columns[column] : NULL;
    const int64_t *bits = framed && framed->type != ODL_CELLS_OTHER
                              ? (const int64_t *)framed->cells + frame_row(read)
                              : NULL;
    if (read->rows->count > 0 &&
        (bits ? memcmp(bits, bits - 1, sizeof *bits) == 0
              : g_str_equal(odl_record_cell(&read->row, column), read->series_cell->str))) {
        *series = series[-1];
        return ODL_OK;
    }
    odl_spelling room;
    return find_series(read,
                       g_string_assign(read->series_cell, cell_text(read, column, &room))->str,
                       series, error);
}

static odl_status read_row(reader *read, odl_error *error) {
    const odl_roles *roles = read->roles;
    odl_rows *rows = read->rows;
    const size_t r = rows->count;
    rows->lines[r] = read->row.line;
    if (roles->time != ODL_NO_COLUMN)
        ODL_TRY(read_time(read, &rows->times[r], error));
    if (roles->series != ODL_NO_COLUMN)
        ODL_TRY(read_series(read, &rows->series[r], error));
    odl_number number;
    for (size_t s = 0; s < roles->names.state_count; s++) {
        double *state = &rows->states[r * roles->names.state_count + s];
        if (!read->states_may_go_unread)
            ODL_TRY(read_number(read, roles->states[s], &number, state, error));
        else if (read_number(read, roles->states[s], &number, state, NULL) != ODL_OK)
            *state = INFINITY;
    }
    for (size_t i = 0; i < roles->names.input_count; i++)
        if (roles->inputs[i] != roles->time)
            ODL_TRY(read_number(read, roles->inputs[i], &number,
                                &rows->inputs[r * roles->names.input_count + i], error));
    rows->count++;
    return ODL_OK;
}

/* A label such as #2 must not make its row vanish. */
static odl_status check_comment(const reader *read, odl_error *error) {
    if (read->roles->series != 0 || read->row.count < read->sheet->header.width ||
        !odl_is_value(read->row.cells[read->row.extent > 0 ? read->row.extent - 1 : 0]))
        return ODL_OK;
    return ODL_FAIL_AT(error, ODL_ERROR_DATA, &read->sheet->records.lines, read->row.line, ": %s",
                       "this could be a comment or a row of data; delete it, or put its label in "
                       "quotes");
}

/* A row of bare separators is blank, except where rows count the time: there it may be a sample
 * with every value missing, and that is just what a row to predict looks like. */
static odl_status is_data(reader *read, bool *data, odl_error *error) {
    const odl_record *row = &read->row;
    const bool rows_count_time =
        read->roles->time == ODL_NO_COLUMN && read->roles->series == ODL_NO_COLUMN;
    *data = false;
    if (row->comment)
        return check_comment(read, error);
    if (row->extent == 0) {
        const bool lone_column = read->sheet->header.width == 1 && row->starts_quoted;
        *data = rows_count_time && (row->count > 1 ? read->states_may_go_unread : lone_column);
        if (!*data && rows_count_time && row->count > 1 && read->rows->count > 0)
            read->bare_line = row->line;
        return ODL_OK;
    }
    *data = true;
    if (read->bare_line == 0)
        return ODL_OK;
    return ODL_FAIL_AT(error, ODL_ERROR_DATA, &read->sheet->records.lines, read->bare_line, ": %s",
                       "with --dt, an empty row could be a missing sample or nothing; write NA in "
                       "it, or delete it");
}

static odl_status read_range(reader *read, odl_records *records, const odl_table_options *options,
                             size_t capacity, odl_error *error) {
    ODL_TRY(odl_records_restart(records, records->separator, read->sheet->header.lines, error));
    for (size_t index = 0; index < options->end_row;) {
        ODL_TRY(odl_records_next(records, &read->row, error));
        if (read->row.count == 0)
            break;
        bool data = false;
        ODL_TRY(is_data(read, &data, error));
        if (!data || index++ < options->first_row)
            continue;
        if (read->rows->count == capacity) /* a logger has added rows since the scan */
            break;
        ODL_TRY(odl_header_check_row(&read->sheet->header, &records->lines, &read->row,
                                     read->least_cells, error));
        ODL_TRY(read_row(read, error));
    }
    return ODL_OK;
}

static odl_status read_frame(reader *read, size_t first_row, size_t count, odl_error *error) {
    odl_pace pace = {0};
    for (size_t r = first_row; r < first_row + count; r++) {
        if (odl_must_stop_paced(&pace))
            return odl_check_stop(error);
        read->row.line = r + 1;
        ODL_TRY(read_row(read, error));
    }
    return ODL_OK;
}

/* Settles the order of dates, and what a time such as 10:15 is. */
static odl_status prepare_stamps(reader *read, const odl_table_options *options, odl_error *error) {
    const odl_roles *roles = read->roles;
    const bool has_date = roles->date != ODL_NO_COLUMN;
    if (options->clock && g_ascii_strcasecmp(options->clock, "m:ss") == 0)
        read->rows->pair = ODL_MINUTES_SECONDS;
    else if (!options->clock && !has_date)
        ODL_TRY(odl_sheet_pair(read->sheet, roles->time, &read->rows->pair, error));
    if (!options->date_order)
        return odl_sheet_date_order(read->sheet, has_date ? roles->date : roles->time,
                                    &read->date_order, error);
    read->date_order = odl_date_order_named(options->date_order);
    return ODL_OK;
}

/* Settles how numbers and dates are written, and how short a row may be. */
static odl_status prepare(reader *read, const odl_table_options *options, odl_arena *arena,
                          odl_error *error) {
    const odl_roles *roles = read->roles;
    const odl_sheet *sheet = read->sheet;
    size_t *columns =
        ODL_NEW(arena, size_t, roles->names.state_count + roles->names.input_count + 1);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    size_t count = 0;
    for (size_t s = 0; s < roles->names.state_count; s++)
        columns[count++] = roles->states[s];
    for (size_t i = 0; i < roles->names.input_count; i++)
        if (roles->inputs[i] != roles->time)
            columns[count++] = roles->inputs[i];
    if (roles->time != ODL_NO_COLUMN) {
        columns[count++] = roles->time;
        read->rows->calendar = odl_tally_content(&sheet->scan.columns[roles->time]) == ODL_STAMPS;
    }
    /* Between runs of spaces, nothing shows which cell a short row lacks. */
    read->least_cells =
        sheet->records.separator == ' ' && !read->states_may_go_unread ? sheet->header.width : 0;
    for (size_t i = read->states_may_go_unread ? roles->names.state_count : 0; i < count; i++)
        read->least_cells = odl_max(read->least_cells, columns[i] + 1);

    if (options->decimal)
        read->decimal = options->decimal[0];
    else
        ODL_TRY(odl_sheet_decimal_mark(sheet, columns, count, &read->decimal, error));
    return read->rows->calendar ? prepare_stamps(read, options, error) : ODL_OK;
}

odl_status odl_rows_read(odl_sheet *sheet, const odl_roles *roles, const odl_table_options *options,
                         odl_arena *arena, odl_table *table, odl_rows *rows, odl_error *error) {
    const size_t end =
        sheet->is_frame ? odl_min(sheet->scan.rows, options->end_row) : sheet->scan.rows;
    const size_t capacity = end - odl_min(end, options->first_row);
    rows->times = ODL_NEW(&table->arena, double, capacity);
    rows->states = ODL_NEW(&table->arena, double, (capacity * roles->names.state_count));
    rows->inputs = ODL_NEW(&table->arena, double, (capacity * roles->names.input_count));
    rows->lines = ODL_NEW(arena, size_t, capacity);
    rows->series = ODL_NEW(arena, uint32_t, capacity);
    if (table->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    g_autoptr(GHashTable) by_cell = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_label = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) series_cell = g_string_new(NULL);
    reader read = {.sheet = sheet,
                   .roles = roles,
                   .rows = rows,
                   .spellings = &table->spellings,
                   .labels = labels,
                   .series_by_cell = by_cell,
                   .series_by_label = by_label,
                   .series_cell = series_cell,
                   .states_may_go_unread = options->state_rows != SIZE_MAX};
    ODL_TRY(prepare(&read, options, arena, error));
    ODL_TRY(sheet->is_frame ? read_frame(&read, options->first_row, capacity, error)
                            : read_range(&read, &sheet->records, options, capacity, error));
    if (rows->count == 0)
        return ODL_FAIL(error, ODL_ERROR_DATA, "%s has %zu data rows, and --rows starts at %zu",
                        sheet->name, sheet->scan.filled_rows, options->first_row);
    rows->label_count = labels->len;
    rows->labels = ODL_NEW(arena, const char *, labels->len);
    for (size_t s = 0; rows->labels && s < labels->len; s++)
        rows->labels[s] = odl_arena_copy_text(arena, labels->pdata[s]);
    return table->spellings.failed || arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
