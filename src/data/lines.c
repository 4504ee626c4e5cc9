#include "data/lines.h"

#include "data/text.h"

#include <odelock/table.h>

#include <magic.h>
#include <string.h>

enum { CHUNK = 1 << 16 };

static bool open_converter(odl_lines *lines, const char *encoding) {
    GIConv converter = g_iconv_open("UTF-8", encoding);
    lines->converter = (intptr_t)converter == -1 ? NULL : converter;
    return lines->converter != NULL;
}

static void close_converter(odl_lines *lines) {
    if (lines->converter)
        g_iconv_close(lines->converter);
    lines->converter = NULL;
}

odl_status odl_lines_open(odl_lines *lines, odl_stream *stream, const char *encoding,
                          odl_error *error) {
    *lines = (odl_lines){.stream = stream,
                         .line = g_string_new(NULL),
                         .encoding = encoding,
                         .bytes = g_malloc(CHUNK),
                         .text = g_malloc(CHUNK + 1)};
    if (!encoding || open_converter(lines, encoding))
        return ODL_OK;
    return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "unknown --encoding \"%s\"; iconv -l lists them",
                    odl_text_excerpt(encoding).text);
}

void odl_lines_close(odl_lines *lines) {
    if (lines->line)
        g_string_free(lines->line, TRUE);
    close_converter(lines);
    g_free(lines->bytes);
    g_free(lines->text);
}

odl_status odl_lines_rewind(odl_lines *lines, odl_error *error) {
    lines->number = lines->byte_count = lines->text_count = lines->text_used = 0;
    lines->after_return = false;
    close_converter(lines);
    if (lines->encoding && !open_converter(lines, lines->encoding))
        return ODL_OUT_OF_MEMORY(error);
    return odl_stream_rewind(lines->stream, error);
}

static odl_status not_text(const odl_lines *lines, odl_error *error) {
    return ODL_FAIL_AT(error, ODL_ERROR_DATA, lines, lines->number + 1, ": %s",
                       "this is not text in the expected encoding; save the file as CSV, or name "
                       "its encoding with --encoding");
}

/* libmagic names the encoding of the chunk. What Excel saves as Latin-1 is Windows-1252, which
 * libmagic calls by other names, according to the bytes that it meets. */
static odl_status choose_converter(odl_lines *lines, odl_error *error) {
    static const char *const western[] = {"iso-8859-1", "unknown-8bit", "us-ascii", NULL};
    magic_t magic =
        magic_open(MAGIC_MIME_ENCODING | (MAGIC_NO_CHECK_BUILTIN & ~MAGIC_NO_CHECK_ENCODING));
    if (!magic)
        return ODL_OUT_OF_MEMORY(error);
    /* It insists on a database of file types, and an empty one will do. */
    const char *name = magic_load(magic, "/dev/null") == 0
                           ? magic_buffer(magic, lines->bytes, lines->byte_count)
                           : NULL;
    const bool opened =
        name && open_converter(lines, odl_text_is_one_of(name, western) ? "windows-1252" : name);
    magic_close(magic);
    return opened ? ODL_OK : not_text(lines, error);
}

/* Makes the next stretch of text, which is empty only at the end of the file. The encoding is
 * named at the first byte that is not ASCII, however far into the file that lies. */
static odl_status read_text(odl_lines *lines, odl_error *error) {
    size_t fresh = 0, taken = 0;
    ODL_TRY(odl_stream_read(lines->stream, lines->bytes + lines->byte_count,
                            CHUNK - lines->byte_count, &fresh, error));
    lines->byte_count += fresh;
    while (!lines->converter && taken < lines->byte_count && !(lines->bytes[taken] & 0x80))
        taken++;
    memcpy(lines->text, lines->bytes, taken);
    lines->text_count = taken;
    lines->text_used = 0;
    if (taken == 0 && lines->byte_count > 0) {
        if (!lines->converter)
            ODL_TRY(choose_converter(lines, error));
        char *from = lines->bytes, *to = lines->text;
        gsize left = lines->byte_count, room = CHUNK;
        /* It stops before a bad or split character, which then leads the next chunk. */
        (void)g_iconv(lines->converter, &from, &left, &to, &room);
        taken = lines->byte_count - left;
        lines->text_count = CHUNK - room;
        if (taken == 0)
            return not_text(lines, error);
    }
    lines->text[lines->text_count] = '\0';
    lines->byte_count -= taken;
    memmove(lines->bytes, lines->bytes + taken, lines->byte_count);
    return ODL_OK;
}

/* Moves text to the line, and returns whether that reached the line's end. A zero in the file
 * ends a line and is kept in it, for the caller to refuse. */
static bool extend_line(odl_lines *lines) {
    const char *start = lines->text + lines->text_used, *end = lines->text + lines->text_count;
    start += lines->after_return && *start == '\n';
    const char *at = start + strcspn(start, "\n\r");
    g_string_append_len(lines->line, start, at - start + (at < end && *at == '\0'));
    lines->after_return = at < end && *at == '\r';
    lines->text_used = (size_t)(at - lines->text) + (at < end);
    return at < end;
}

odl_status odl_lines_next(odl_lines *lines, bool *found, odl_error *error) {
    GString *line = g_string_truncate(lines->line, 0);
    bool ended = false;
    while (!ended && line->len <= ODL_TABLE_MAX_LINE_BYTES) {
        if (lines->text_used == lines->text_count)
            ODL_TRY(read_text(lines, error));
        if (lines->text_count == 0)
            break;
        ended = extend_line(lines);
    }
    if (strlen(line->str) != line->len)
        return not_text(lines, error);
    *found = ended || line->len > 0;
    lines->number += *found;
    if (line->len > ODL_TABLE_MAX_LINE_BYTES)
        return ODL_FAIL_AT(error, ODL_ERROR_LIMIT, lines, lines->number,
                           ": a line may have at most %d bytes", ODL_TABLE_MAX_LINE_BYTES);
    if (strncmp(line->str, "\uFEFF", 3) == 0)
        g_string_erase(line, 0, 3);
    return ODL_OK;
}
