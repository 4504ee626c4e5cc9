/* The bytes of a file, a pipe or a text, unpacked if they are packed, to be read several times. */
#ifndef ODL_DATA_STREAM_H
#define ODL_DATA_STREAM_H

#include "data/signatures.h"

#include <odelock/table.h>

#include <stdio.h>
#include <zip.h>
#include <zlib.h>

typedef struct odl_stream {
    char *name;        /* fit for a message */
    odl_format format; /* of the unpacked bytes: text or MATLAB */

    /* Fresh bytes come from the last of these that is set. */
    FILE *file;
    gzFile gzip;
    zip_t *zip;
    zip_file_t *member;

    FILE *spool; /* what has come so far from a source that cannot go back; else NULL */
    uint64_t fresh_bytes;
    uint64_t packed_bytes; /* the size of the file or member that is being unpacked, or 0 */
} odl_stream;

/* Of a source that is no frame. Close `stream` even if this fails. */
odl_status odl_stream_open(odl_stream *stream, const odl_table_source *source, odl_error *error);
void odl_stream_close(odl_stream *stream);
odl_status odl_stream_rewind(odl_stream *stream, odl_error *error);

/* Reads `count` bytes, which is less than `room` only at the end. */
odl_status odl_stream_read(odl_stream *stream, char *bytes, size_t room, size_t *count,
                           odl_error *error);

/* For libraries that want a file: one that holds all the bytes, and is open as long as the stream.
 */
odl_status odl_stream_whole(odl_stream *stream, int *descriptor, odl_error *error);

/* Refuses a file whose `packed` bytes unpack to more than the limit allows. */
odl_status odl_stream_check_growth(const odl_stream *stream, uint64_t packed, double unpacked,
                                   odl_error *error);

#endif
