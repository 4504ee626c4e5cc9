#include "data/records.h"

#include <odelock/table.h>

#include <string.h>

odl_status odl_records_open(odl_records *records, odl_stream *stream, const char *encoding,
                            odl_error *error) {
    *records = (odl_records){.text = g_string_new(NULL),
                             .cells = g_new(const char *, ODL_TABLE_MAX_COLUMNS)};
    (void)csv_init(&records->parser, CSV_STRICT | CSV_EMPTY_IS_NULL);
    csv_set_blk_size(&records->parser, 1 << 16);
    return odl_lines_open(&records->lines, stream, encoding, error);
}

void odl_records_close(odl_records *records) {
    odl_lines_close(&records->lines);
    csv_free(&records->parser);
    g_string_free(records->text, TRUE);
    g_free((void *)records->cells);
}

odl_status odl_records_restart(odl_records *records, char separator, size_t skipped,
                               odl_error *error) {
    records->separator = separator;
    csv_set_delim(&records->parser, (unsigned char)separator);
    ODL_TRY(odl_lines_rewind(&records->lines, error));
    for (bool found = true; found && records->lines.number < skipped;)
        ODL_TRY(odl_lines_next(&records->lines, &found, error));
    return ODL_OK;
}

/* `cell` is NULL if it is empty and has no quotes, as between the spaces of a run. */
static void take_cell(void *cell, size_t length, void *context) {
    odl_records *records = context;
    if (!cell && records->separator == ' ')
        return;
    const char *text = cell ? cell : "";
    while (length > 0 && g_ascii_isspace(text[length - 1]))
        length--;
    for (; length > 0 && g_ascii_isspace(*text); length--)
        text++;
    g_string_append_len(records->text, text, (gssize)length);
    g_string_append_c(records->text, '\0');
    records->count++;
}

static void take_end(int terminator, void *context) {
    (void)terminator;
    ((odl_records *)context)->complete = true;
}

static void begin_record(odl_records *records, char quote) {
    (void)csv_fini(&records->parser, NULL, NULL, NULL);
    csv_set_quote(&records->parser, (unsigned char)quote);
    g_string_truncate(records->text, 0);
    records->count = 0;
    records->complete = false;
}

/* Returns false if the line's quotes break the rules of CSV. */
static bool split_line(odl_records *records, char *line) {
    if (records->separator == ' ')
        g_strdelimit(line, "\t", ' ');
    const size_t length = strlen(line);
    return csv_parse(&records->parser, line, length, take_cell, take_end, records) == length &&
           csv_parse(&records->parser, "\n", 1, take_cell, take_end, records) == 1;
}

/* Reads on while a quoted cell spans lines. */
static odl_status finish_quoted_cell(odl_records *records, odl_error *error) {
    odl_lines *lines = &records->lines;
    const size_t first = lines->number;
    for (size_t bytes = lines->line->len; !records->complete;) {
        bool found = false;
        ODL_TRY(odl_lines_next(lines, &found, error));
        bytes += lines->line->len + 1;
        if (!found || bytes > ODL_TABLE_MAX_LINE_BYTES || !split_line(records, lines->line->str))
            return ODL_FAIL_AT(error, ODL_ERROR_DATA, lines, first,
                               ", column %zu: a quote opens and is not closed", records->count + 1);
    }
    return ODL_OK;
}

/* The length of the mark that makes a line a comment, or 0. A spreadsheet's errors, such as #N/A
 * and #DIV/0!, are cells. */
static size_t comment_mark(const char *line) {
    if (line[0] == '#') {
        const size_t word = strspn(line + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
        const bool is_cell = g_str_has_prefix(line, "#N/A") ||
                             (word >= 3 && (line[1 + word] == '!' || line[1 + word] == '?'));
        return is_cell ? 0 : strspn(line, "#");
    }
    if (line[0] == '%')
        return strspn(line, "%");
    return strncmp(line, "//", 2) == 0 ? 2 : strncmp(line, "```", 3) == 0 ? strlen(line) : 0;
}

static odl_status split_record(odl_records *records, odl_record *record, odl_error *error) {
    char *line = records->lines.line->str + strspn(records->lines.line->str, " ");
    const size_t mark = comment_mark(line);
    *record = (odl_record){.cells = records->cells,
                           .line = records->lines.number,
                           .comment = mark > 0,
                           .starts_quoted = line[0] == '"'};
    line += mark;
    if (line[strspn(line, " ")] == '\0')
        return ODL_OK;
    begin_record(records, '"');
    if (!split_line(records, line) || (record->comment && !records->complete)) {
        /* The quotes are plain characters, as in: 5" pipe. */
        begin_record(records, '\0');
        if (!split_line(records, line))
            return ODL_OUT_OF_MEMORY(error);
    }
    if (!records->complete && line[strspn(line, " \t")] != '\0')
        ODL_TRY(finish_quoted_cell(records, error));
    if (records->count > ODL_TABLE_MAX_COLUMNS)
        return ODL_FAIL_AT(error, ODL_ERROR_LIMIT, &records->lines, record->line,
                           ": a table may have at most %d columns", ODL_TABLE_MAX_COLUMNS);
    for (const char *cell = records->text->str; record->count < records->count;
         cell += strlen(cell) + 1) {
        records->cells[record->count++] = cell;
        if (*cell)
            record->extent = record->count;
    }
    return ODL_OK;
}

odl_status odl_records_next(odl_records *records, odl_record *record, odl_error *error) {
    *record = (odl_record){0};
    while (record->count == 0) {
        bool found = false;
        ODL_TRY(odl_lines_next(&records->lines, &found, error));
        if (!found)
            break;
        ODL_TRY(split_record(records, record, error));
    }
    return ODL_OK;
}
