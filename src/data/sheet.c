#include "data/sheet.h"

#include "base/numbers.h"
#include "data/frame.h"
#include "data/matlab.h"
#include "data/text.h"

char odl_separator_named(const char *name) {
    if (!name)
        return '\0';
    if (g_ascii_strcasecmp(name, "tab") == 0 || strcmp(name, "\\t") == 0)
        return '\t';
    if (g_ascii_strcasecmp(name, "space") == 0)
        return ' ';
    const bool fits = name[0] == '\t' || name[0] == ' ' ||
                      (g_ascii_ispunct(name[0]) && !strchr("\".+-", name[0]));
    return fits && name[1] == '\0' ? name[0] : '\0';
}

/* A column that the table must have, if the options name any. */
static const char *wanted_column(const odl_table_options *options) {
    const odl_columns *asked = &options->columns;
    if (asked->state_count > 0)
        return asked->states[0];
    if (options->model && options->model->state_count > 0)
        return options->model->states[0];
    return asked->input_count > 0 ? asked->inputs[0] : asked->time;
}

static odl_status survey_text(odl_sheet *sheet, const odl_table_options *options,
                              const char *encoding, odl_arena *arena, odl_error *error) {
    ODL_TRY(odl_records_open(&sheet->records, &sheet->stream, encoding, error));
    ODL_TRY(odl_header_find(&sheet->records, odl_separator_named(options->separator), arena,
                            &sheet->header, error));
    return odl_scan_take(&sheet->records, &sheet->header, options->end_row, arena, &sheet->scan,
                         error);
}

odl_status odl_sheet_open(odl_sheet *sheet, const odl_table_source *source,
                          const odl_table_options *options, odl_arena *arena, odl_error *error) {
    *sheet = (odl_sheet){0};
    if (source->frame) {
        sheet->name = sheet->stream.name = odl_text_clean(source->name);
        sheet->frame = *source->frame;
    } else {
        ODL_TRY(odl_stream_open(&sheet->stream, source, error));
        sheet->name = sheet->stream.name;
        if (sheet->stream.format.kind == ODL_FORMAT_TEXT)
            return survey_text(sheet, options, source->text ? "UTF-8" : options->encoding, arena,
                               error);
        ODL_TRY(
            odl_matlab_read(&sheet->stream, wanted_column(options), arena, &sheet->frame, error));
    }
    sheet->is_frame = true;
    return odl_frame_survey(sheet, arena, error);
}

void odl_sheet_close(odl_sheet *sheet) {
    if (sheet->records.text)
        odl_records_close(&sheet->records);
    odl_stream_close(&sheet->stream);
}

odl_time_unit odl_sheet_time_unit(const odl_sheet *sheet, size_t column) {
    const odl_frame_column *typed = odl_sheet_typed(sheet, column);
    if (typed && typed->type == ODL_CELLS_DURATIONS)
        return ODL_SECONDS;
    const char *below = sheet->header.units[column];
    const odl_time_unit unit = below ? odl_text_time_unit(below) : ODL_UNIT_UNKNOWN;
    return unit ? unit : odl_text_time_unit(sheet->header.names[column]);
}

void odl_sheet_complain(const odl_sheet *sheet, size_t column, size_t line, odl_error *error,
                        const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *complaint = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *place = line == 0         ? g_strdup("")
                             : sheet->is_frame ? g_strdup_printf(", row %zu", line - 1)
                                               : g_strdup_printf(", line %zu", line);
    odl_error_set(error, ODL_ERROR_DATA, "%s%s, column %s: %s", sheet->name, place,
                  odl_text_excerpt(sheet->header.names[column]).text, complaint);
}

odl_status odl_sheet_bad_cell(const odl_sheet *sheet, size_t column, odl_witness witness,
                              const char *complaint, odl_error *error) {
    return ODL_SHEET_FAIL(sheet, column, witness.line, error, "\"%s\" %s",
                          odl_text_excerpt(witness.cell).text, complaint);
}

odl_status odl_sheet_decimal_mark(const odl_sheet *sheet, const size_t *columns, size_t count,
                                  char *decimal, odl_error *error) {
    size_t points = 0, commas = 0;
    for (size_t i = 0; i < count; i++) {
        points += sheet->scan.columns[columns[i]].only_with[0];
        commas += sheet->scan.columns[columns[i]].only_with[1];
    }
    const bool comma = commas > points;
    *decimal = comma ? ',' : '.';
    /* Semicolons are the habit of places where a point parts thousands. */
    const bool unsettled = points + commas == 0 && sheet->records.separator == ';';
    for (size_t i = 0; i < count; i++) {
        const odl_tally *tally = &sheet->scan.columns[columns[i]];
        /* The other mark parts thousands only in a column that proves it: it may be a slip. */
        odl_witness doubt = tally->groups_with[comma] ? (odl_witness){0} : tally->twofold[!comma];
        if (unsettled && doubt.line == 0)
            doubt = tally->twofold[0];
        if (doubt.line > 0)
            return odl_sheet_bad_cell(sheet, columns[i], doubt,
                                      "is ambiguous: its mark could be decimal or between "
                                      "thousands; give --decimal . or --decimal ,",
                                      error);
    }
    return ODL_OK;
}

odl_status odl_sheet_date_order(const odl_sheet *sheet, size_t column, unsigned *order,
                                odl_error *error) {
    const odl_tally *tally = &sheet->scan.columns[column];
    const size_t most =
        odl_max(tally->in_order[0], odl_max(tally->in_order[1], tally->in_order[2]));
    unsigned orders = 0;
    for (unsigned o = 0; o < 3; o++)
        orders |= (unsigned)(tally->in_order[o] == most) << o;
    *order = orders & -orders;
    /* Only a date in digits whose year is not plainly first has an order to doubt, and one with
     * points between its parts has the day first. */
    const char *cell = tally->first_stamp.cell;
    const size_t digits = strspn(cell, "0123456789");
    const bool doubtful = digits >= 1 && digits <= 2 && strchr("/-.", cell[digits]) &&
                          g_ascii_isdigit(cell[digits + 1]) &&
                          !(cell[digits] == '.' && *order == ODL_DMY);
    if (doubtful && orders != *order)
        return odl_sheet_bad_cell(sheet, column, tally->first_stamp,
                                  "is ambiguous: no date shows which part is the day and which "
                                  "the month; give --date-order dmy, mdy or ymd",
                                  error);
    return ODL_OK;
}

/* Whether the column's name, or the cell below it, matches the pattern in any letter case. */
static bool is_headed(const odl_sheet *sheet, size_t column, const char *pattern) {
    g_autofree char *heading =
        g_strjoin(" ", sheet->header.names[column], sheet->header.units[column], NULL);
    return g_regex_match_simple(pattern, heading, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

odl_status odl_sheet_pair(const odl_sheet *sheet, size_t column, odl_pair *pair, odl_error *error) {
    const odl_tally *tally = &sheet->scan.columns[column];
    const odl_time_unit unit = odl_sheet_time_unit(sheet, column);
    if (tally->pairs == 0 || unit == ODL_HOURS || is_headed(sheet, column, "(h|hrs?|hours?):m"))
        *pair = ODL_HOURS_MINUTES;
    else if (tally->watch_times > 0 || unit == ODL_MINUTES || unit == ODL_SECONDS ||
             is_headed(sheet, column, "(m|mins?|minutes?):s"))
        *pair = ODL_MINUTES_SECONDS;
    else if (tally->long_pair.line > 0 ||
             is_headed(sheet, column, "elapsed|stopwatch|timer|duration"))
        return odl_sheet_bad_cell(sheet, column,
                                  tally->long_pair.line ? tally->long_pair : tally->first_stamp,
                                  "is ambiguous: it could be hours and minutes, or minutes and "
                                  "seconds; give --clock h:mm or --clock m:ss",
                                  error);
    else
        *pair = ODL_PRESUMED_HOURS_MINUTES;
    return ODL_OK;
}
