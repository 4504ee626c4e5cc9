#include "data/header.h"

#include "base/numbers.h"
#include "data/number.h"
#include "data/text.h"

/* What the data rows look like. */
typedef struct shape {
    bool *holds_values; /* [extent] */
    size_t extent;      /* of a typical row */
    size_t first_value; /* column */
} shape;

static bool is_word(const char *cell) {
    return !odl_is_missing(cell) && !odl_is_value(cell);
}

static bool has_values(const odl_record *row) {
    return !row->comment && odl_record_has_value(row);
}

/* Goes by the later half of the rows with values, since notes above a table have values too. */
static shape find_shape(const odl_sample *sample, size_t value_rows, odl_arena *arena) {
    const size_t count = value_rows / 2 + (value_rows < 4 ? value_rows % 2 : 1);
    const odl_record **rows = ODL_NEW(arena, const odl_record *, count);
    double *extents = ODL_NEW(arena, double, count);
    if (arena->failed)
        return (shape){0};
    for (size_t r = sample->count, taken = 0; taken < count;) {
        if (has_values(&sample->rows[--r])) {
            rows[taken] = &sample->rows[r];
            extents[taken++] = (double)sample->rows[r].extent;
        }
    }
    shape found = {.extent = (size_t)ceil(odl_quantile(extents, count, 0.5))};
    found.holds_values = ODL_NEW(arena, bool, found.extent);
    for (size_t c = found.extent; found.holds_values && c-- > 0;) {
        size_t values = 0, words = 0;
        for (size_t r = 0; r < count; r++) {
            values += odl_is_value(odl_record_cell(rows[r], c));
            words += is_word(odl_record_cell(rows[r], c));
        }
        found.holds_values[c] = values > 0 && values >= words;
        if (found.holds_values[c])
            found.first_value = c;
    }
    return found;
}

/* Whether any cell in a column of values passes `test`. */
static bool any_in_value_column(const odl_record *row, const shape *data,
                                bool (*test)(const char *)) {
    for (size_t c = 0; c < odl_min(row->extent, data->extent); c++)
        if (data->holds_values[c] && test(row->cells[c]))
            return true;
    return false;
}

static bool is_surely_data(const odl_record *row, const shape *data) {
    return has_values(row) && row->extent >= data->extent &&
           !any_in_value_column(row, data, is_word);
}

static bool names_time(const char *cell) {
    return odl_text_time_name(cell) != ODL_NOT_TIME || odl_text_names_dates(cell);
}

static bool is_bracketed(const char *cell) {
    return cell[0] == '(' || cell[0] == '[';
}

/* A word, but not a number gone wrong. "1/s" is a unit. */
static bool is_name(const char *cell) {
    return is_word(cell) && (!odl_resembles_number(cell) || g_str_has_prefix(cell, "1/"));
}

/* "1" is the unit of a ratio. */
static bool is_value_but_no_unit(const char *cell) {
    return odl_is_value(cell) && strcmp(cell, "1") != 0;
}

static bool is_no_unit(const char *cell) {
    static const char *const units[] = {"",    "-",   "1",  "%",   "m",   "mm", "cm", "km",
                                        "g",   "kg",  "V",  "mV",  "A",   "mA", "W",  "kW",
                                        "N",   "Nm",  "Pa", "kPa", "bar", "K",  "°C", "degC",
                                        "rad", "deg", "Hz", "rpm", "mol", "L",  NULL};
    return !is_bracketed(cell) && !strchr(cell, '/') && !odl_text_is_one_of(cell, units);
}

static bool is_units_row(const odl_record *row, const shape *data) {
    const char *first = odl_record_cell(row, data->first_value);
    return is_bracketed(first) || odl_text_is_time_unit(first) ||
           !any_in_value_column(row, data, is_no_unit);
}

static bool is_heading(const odl_record *row, const shape *data) {
    if (!odl_record_has_value(row))
        return any_in_value_column(row, data, is_name) || row->extent <= data->first_value ||
               (row->count == 1 && data->extent > 1);
    return odl_text_is_time_unit(odl_record_cell(row, data->first_value)) &&
           !any_in_value_column(row, data, is_value_but_no_unit);
}

/* Ranks the rows that could hold the names. 0 rules one out. */
static int header_score(const odl_record *row, const shape *data) {
    const bool has_time = any_in_value_column(row, data, names_time);
    if (!(has_time || is_heading(row, data)) || row->extent < odl_min(2, data->extent))
        return 0;
    bool complete = row->extent >= data->extent;
    if (row->comment)
        return row->extent == data->extent && !odl_record_has_value(row);
    for (size_t c = 1; complete && c < data->extent; c++)
        complete = !data->holds_values[c] ||
                   (row->cells[c][0] && strcmp(row->cells[c], row->cells[c - 1]) != 0);
    return 2 + 8 * complete + 4 * !odl_record_has_value(row) + 2 * has_time +
           !is_units_row(row, data);
}

/* The best of the rows above the data, and the last of equals but for units; NULL if there is no
 * header. */
static const odl_record *choose_header(const odl_sample *sample, const shape *data) {
    const odl_record *best = NULL;
    int best_score = 1;
    for (size_t r = 0; r < sample->count && !is_surely_data(&sample->rows[r], data); r++) {
        const int score = header_score(&sample->rows[r], data);
        if (score > best_score ||
            (score == best_score && !(best && is_units_row(&sample->rows[r], data)))) {
            best = &sample->rows[r];
            best_score = score;
        }
    }
    return best;
}

/* A row with a mistyped number counts as data, so that it is reported and not skipped. */
static const odl_record *first_data_row(const odl_sample *sample, const odl_record *names,
                                        const shape *data) {
    const odl_record *row = names ? names + 1 : sample->rows;
    for (; row < sample->rows + sample->count; row++) {
        const bool is_note = !names && row->count < data->extent && is_word(row->cells[0]);
        if (!row->comment && !is_note && !is_heading(row, data))
            return row;
    }
    return NULL;
}

/* Between runs of spaces, "Time (s)" falls into two cells. */
static void rejoin_units(odl_record *row, size_t width, odl_arena *arena) {
    const char **cells = ODL_NEW(arena, const char *, row->count);
    if (!cells || row->extent <= width || is_bracketed(row->cells[0]))
        return;
    size_t count = 0, joins = 0;
    for (size_t c = 0; c < row->extent; c++) {
        if (c > 0 && is_bracketed(row->cells[c]) && joins++ < row->extent - width) {
            g_autofree char *joined = g_strjoin(" ", row->cells[c - 1], row->cells[c], NULL);
            cells[count - 1] = odl_arena_copy_text(arena, joined);
        } else {
            cells[count++] = row->cells[c];
        }
    }
    if (!arena->failed && count == width)
        *row = (odl_record){cells, count, count, row->line, row->comment, row->starts_quoted};
}

odl_header odl_header_create(size_t width, odl_arena *arena) {
    return (odl_header){.names = ODL_NEW(arena, const char *, width),
                        .units = ODL_NEW(arena, const char *, width),
                        .unnamed = ODL_NEW(arena, bool, width),
                        .width = width};
}

void odl_header_name(odl_header *header, size_t column, const char *cell, odl_arena *arena) {
    g_autofree char *name = odl_text_name(cell);
    g_autofree char *numbered = g_strdup_printf("column%zu", column + 1);
    header->unnamed[column] = !*name;
    header->names[column] = odl_arena_copy_text(arena, *name ? name : numbered);
}

static void name_columns(const odl_record *names, const odl_record *first, const shape *data,
                         odl_arena *arena, odl_header *header) {
    /* R writes no name above its quoted row labels. */
    const size_t shift = names && names->starts_quoted && first->starts_quoted &&
                         names->count + 1 == first->count && names->extent + 1 == data->extent;
    *header = odl_header_create(
        names ? names->extent + shift : odl_max(data->extent, first->extent), arena);
    header->lines = first->line - 1;
    const odl_record *units = names && names + 1 < first ? names + 1 : NULL;
    for (size_t c = 0; !arena->failed && c < header->width; c++) {
        odl_header_name(header, c, names && c >= shift ? names->cells[c - shift] : "", arena);
        header->unnamed[c] &= names != NULL;
        header->units[c] = units ? odl_record_cell(units, c) : NULL;
    }
}

/* One name above rows such as 1,5: two columns under a title, or one with decimal commas? */
static bool may_be_one_column(const odl_sample *sample, const odl_record *first) {
    if (first == sample->rows || first[-1].comment || first[-1].count != 1)
        return false;
    for (const odl_record *row = first; row < sample->rows + sample->count; row++)
        if (row->count > 2 || strchr(row->cells[0], '.') || strpbrk(odl_record_cell(row, 1), ".-"))
            return false;
    return true;
}

static odl_status no_data(const odl_records *records, const odl_sample *sample, odl_error *error) {
    return ODL_FAIL(error, ODL_ERROR_DATA, "%s %s", records->lines.stream->name,
                    sample->count == 0 ? "is empty" : "has no rows of numbers");
}

odl_status odl_header_find(odl_records *records, char separator, odl_arena *arena,
                           odl_header *header, odl_error *error) {
    odl_sample sample;
    ODL_TRY(odl_sample_take(records, separator, arena, &sample, error));
    size_t value_rows = 0;
    for (size_t r = 0; r < sample.count; r++)
        value_rows += has_values(&sample.rows[r]);
    if (value_rows == 0)
        return no_data(records, &sample, error);
    const shape data = find_shape(&sample, value_rows, arena);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t r = 0; records->separator == ' ' && r < sample.count; r++)
        if (!odl_record_has_value(&sample.rows[r]))
            rejoin_units(&sample.rows[r], data.extent, arena);

    const odl_record *names = choose_header(&sample, &data);
    const odl_record *first = first_data_row(&sample, names, &data);
    if (!first)
        return no_data(records, &sample, error);
    if (!names && !separator && records->separator == ',' && data.extent == 2 &&
        may_be_one_column(&sample, first))
        return ODL_FAIL_AT(error, ODL_ERROR_DATA, &records->lines, first->line, ": %s",
                           "the comma could be a decimal mark or part two columns; give "
                           "--separator ';' for the first, or --separator ',' for the second");
    name_columns(names, first, &data, arena, header);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    return odl_header_check_row(header, &records->lines, first, 0, error);
}

odl_status odl_header_check_row(const odl_header *header, const odl_lines *lines,
                                const odl_record *row, size_t least_cells, odl_error *error) {
    const bool too_long = row->extent > header->width;
    if (!too_long && row->count >= least_cells)
        return ODL_OK;
    return ODL_FAIL_AT(error, ODL_ERROR_DATA, lines, row->line,
                       ", column %zu: the row has %s cells (%zu) than the table has columns (%zu)",
                       (too_long ? header->width : row->count) + 1, too_long ? "more" : "fewer",
                       too_long ? row->extent : row->count, header->width);
}
