/* A file as lines of UTF-8, which can be read several times and is never whole in memory. */
#ifndef ODL_DATA_LINES_H
#define ODL_DATA_LINES_H

#include "base/error.h"
#include "data/stream.h"

#include <glib.h>

typedef struct odl_lines {
    odl_stream *stream;
    GString *line; /* the latest, without its end */
    size_t number; /* of the latest, from 1 */

    const char *encoding; /* as the user named it, or NULL */
    GIConv converter;     /* NULL while the bytes are ASCII */
    char *bytes, *text;   /* a chunk before and after conversion */
    size_t byte_count, text_count, text_used;
    bool after_return; /* a line feed that comes next belongs to the latest line */
} odl_lines;

/* Close `lines` even if this fails. */
odl_status odl_lines_open(odl_lines *lines, odl_stream *stream, const char *encoding,
                          odl_error *error);
void odl_lines_close(odl_lines *lines);
odl_status odl_lines_rewind(odl_lines *lines, odl_error *error);

/* `found` is false at the end of the file. */
odl_status odl_lines_next(odl_lines *lines, bool *found, odl_error *error);

/* Like ODL_FAIL, with the file's name and a line number in front. */
#define ODL_FAIL_AT(error, status, lines, line, format, ...)                                       \
    ODL_FAIL(error, status, "%s, line %zu" format, (lines)->stream->name, (size_t)(line),          \
             __VA_ARGS__)

#endif
