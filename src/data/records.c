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

/* Moves the ends of a cell inside the spaces around it. */
static void trim(const char **first, const char **end) {
    while (*end > *first && g_ascii_isspace((*end)[-1]))
        --*end;
    while (*first < *end && g_ascii_isspace(**first))
        ++*first;
}

static void list_cell(odl_records *records, const char *cell) {
    if (records->count < ODL_TABLE_MAX_COLUMNS)
        records->cells[records->count] = cell;
    records->count++;
}

/* Splits a line in which quotes, if there are any, are plain characters. */
static void split_plainly(odl_records *records, const char *line) {
    const char separator = records->separator;
    char *text = g_string_assign(records->text, line)->str, *const last = text + records->text->len;
    records->count = 0;
    for (char *cell = text, *next = NULL; cell <= last; cell = next + 1) {
        next = memchr(cell, separator, (size_t)(last - cell));
        next = next ? next : last;
        if (next == cell && separator == ' ')
            continue;
        const char *first = cell, *end = next;
        trim(&first, &end);
        text[end - text] = '\0';
        list_cell(records, first);
    }
}

/* `cell` is NULL if it is empty and has no quotes, as between the spaces of a run. */
static void take_cell(void *cell, size_t length, void *context) {
    odl_records *records = context;
    if (!cell && records->separator == ' ')
        return;
    const char *first = cell ? cell : "", *end = first + length;
    trim(&first, &end);
    g_string_append_len(records->text, first, end - first);
    g_string_append_c(records->text, '\0');
    records->count++;
}

static void take_end(int terminator, void *context) {
    (void)terminator;
    ((odl_records *)context)->complete = true;
}

static void begin_record(odl_records *records) {
    (void)csv_fini(&records->parser, NULL, NULL, NULL);
    g_string_truncate(records->text, 0);
    records->count = 0;
    records->complete = false;
}

static char *with_one_separator(const odl_records *records, char *line) {
    return records->separator == ' ' ? g_strdelimit(line, "\t", ' ') : line;
}

/* Returns false if the line's quotes break the rules of CSV. */
static bool split_line(odl_records *records, const char *line) {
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
        if (!found || bytes > ODL_TABLE_MAX_LINE_BYTES ||
            !split_line(records, with_one_separator(records, lines->line->str)))
            return ODL_FAIL_AT(error, ODL_ERROR_DATA, lines, first,
                               ", column %zu: a quote opens and is not closed", records->count + 1);
    }
    return ODL_OK;
}

static odl_status split_quoted(odl_records *records, const char *line, bool is_comment,
                               odl_error *error) {
    begin_record(records);
    if (!split_line(records, line) || (is_comment && !records->complete)) {
        split_plainly(records, line); /* as in: 5" pipe */
        return ODL_OK;
    }
    ODL_TRY(finish_quoted_cell(records, error));
    const GString *text = records->text;
    records->count = 0;
    for (const char *cell = text->str; cell < text->str + text->len; cell += strlen(cell) + 1)
        list_cell(records, cell);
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
    line = with_one_separator(records, line + mark);
    if (line[strspn(line, records->separator == '\t' ? " " : " \t")] == '\0')
        return ODL_OK;
    if (strchr(line, '"'))
        ODL_TRY(split_quoted(records, line, record->comment, error));
    else
        split_plainly(records, line);
    if (records->count > ODL_TABLE_MAX_COLUMNS)
        return ODL_FAIL_AT(error, ODL_ERROR_LIMIT, &records->lines, record->line,
                           ": a table may have at most %d columns", ODL_TABLE_MAX_COLUMNS);
    record->count = record->extent = records->count;
    while (record->extent > 0 && !*record->cells[record->extent - 1])
        record->extent--;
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
