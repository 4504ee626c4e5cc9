/* The layouts are those of MathWorks' "MAT-File Format". */
#include "data/matlab_framing.h"

#include "base/error.h"
#include "base/watch.h"

#include <glib.h>
#include <string.h>

typedef struct walk {
    const odl_stream *stream;
    const unsigned char *bytes; /* [size] */
    size_t size;
    bool big_endian;
    double unpacked; /* bytes so far */
} walk;

odl_status odl_matlab_damaged(const odl_stream *stream, odl_error *error) {
    return ODL_FAIL(error, ODL_ERROR_DATA, "%s is a MATLAB file that is damaged or cut short",
                    stream->name);
}

static uint32_t word_at(const walk *file, size_t offset) {
    uint32_t word = 0;
    memcpy(&word, file->bytes + offset, sizeof word);
    return file->big_endian ? GUINT32_FROM_BE(word) : GUINT32_FROM_LE(word);
}

/* Each matrix has five words (type, rows, columns, whether it is complex, the name's length), its
 * name and its cells. The tens of the type say what a cell is. */
static odl_status check_version_4(walk *file, odl_error *error) {
    enum { HEADER = 20, LARGEST_TYPE = 4052 };
    static const double cell_bytes[10] = {8, 4, 4, 2, 2, 1};
    file->big_endian = file->size >= HEADER && word_at(file, 0) > LARGEST_TYPE;
    for (size_t at = 0; at < file->size;) {
        if (file->size - at < HEADER)
            return odl_matlab_damaged(file->stream, error);
        const double cells = (double)word_at(file, at + 4) * word_at(file, at + 8) *
                             (word_at(file, at + 12) ? 2 : 1);
        const double bytes = HEADER + (double)word_at(file, at + 16) +
                             cells * cell_bytes[word_at(file, at) / 10 % 10];
        if (bytes > (double)(file->size - at))
            return odl_matlab_damaged(file->stream, error);
        at += (size_t)bytes;
    }
    return ODL_OK;
}

static odl_status check_packed(walk *file, size_t offset, uint32_t size, odl_error *error) {
    z_stream zlib = {.next_in = (unsigned char *)file->bytes + offset, .avail_in = size};
    if (inflateInit(&zlib) != Z_OK)
        return ODL_OUT_OF_MEMORY(error);
    odl_status status = ODL_OK;
    int progress = Z_OK;
    while (status == ODL_OK && progress == Z_OK) {
        unsigned char discarded[1 << 16];
        zlib.next_out = discarded;
        zlib.avail_out = sizeof discarded;
        progress = inflate(&zlib, Z_NO_FLUSH);
        file->unpacked += (double)(sizeof discarded - zlib.avail_out);
        status = odl_stream_check_growth(file->stream, file->stream->packed_bytes, file->unpacked,
                                         error);
        if (status == ODL_OK)
            status = odl_check_stop(error);
    }
    (void)inflateEnd(&zlib);
    ODL_TRY(status);
    return progress == Z_STREAM_END ? ODL_OK : odl_matlab_damaged(file->stream, error);
}

/* The header ends with the version and "IM" in the file's byte order. Each variable then has two
 * words, its type and its size. */
static odl_status check_version_5(walk *file, odl_error *error) {
    enum { HEADER = 128, TAG = 8, COMPRESSED = 15, VERSION_7_3 = 2 };
    if (file->size < HEADER)
        return odl_matlab_damaged(file->stream, error);
    file->big_endian = file->bytes[HEADER - 2] == 'M';
    if (file->bytes[HEADER - (file->big_endian ? 4 : 3)] == VERSION_7_3)
        return ODL_OK;
    for (size_t at = HEADER; at < file->size; at += TAG + (size_t)word_at(file, at + 4)) {
        if (file->size - at < TAG || file->size - at - TAG < word_at(file, at + 4))
            return odl_matlab_damaged(file->stream, error);
        if (word_at(file, at) == COMPRESSED)
            ODL_TRY(check_packed(file, at + TAG, word_at(file, at + 4), error));
    }
    return ODL_OK;
}

odl_status odl_matlab_check_framing(const odl_stream *stream, int descriptor, odl_error *error) {
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(descriptor, false, NULL);
    if (!mapped)
        return ODL_OUT_OF_MEMORY(error);
    walk file = {.stream = stream,
                 .bytes = (const unsigned char *)g_mapped_file_get_contents(mapped),
                 .size = g_mapped_file_get_length(mapped)};
    return file.size > 0 && file.bytes[0] == 'M' ? check_version_5(&file, error)
                                                 : check_version_4(&file, error);
}
