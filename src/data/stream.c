#include "data/stream.h"

#include "base/error.h"
#include "base/watch.h"
#include "data/members.h"
#include "data/text.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static odl_status cannot_read(const odl_stream *stream, odl_error *error) {
    return ODL_FAIL(error, ODL_ERROR_IO, "cannot read %s: %s", stream->name, g_strerror(errno));
}

static odl_status cannot_spool(const odl_stream *stream, odl_error *error) {
    return ODL_FAIL(error, ODL_ERROR_IO, "cannot keep a temporary copy of %s: %s", stream->name,
                    g_strerror(errno));
}

static odl_status cannot_unpack(const odl_stream *stream, const char *why, odl_error *error) {
    return ODL_FAIL(error, ODL_ERROR_DATA, "cannot unpack %s: %s", stream->name, why);
}

odl_status odl_stream_check_growth(const odl_stream *stream, uint64_t packed, double unpacked,
                                   odl_error *error) {
    if (unpacked <= ODL_TABLE_SMALL_BYTES || unpacked <= ODL_TABLE_MAX_GROWTH * (double)packed)
        return ODL_OK;
    return ODL_FAIL(error, ODL_ERROR_LIMIT,
                    "%s unpacks to more than %d times its size; if that is right, give it unpacked",
                    stream->name, ODL_TABLE_MAX_GROWTH);
}

static odl_status read_gzip(odl_stream *stream, char *bytes, size_t room, size_t *count,
                            odl_error *error) {
    *count = gzfread(bytes, 1, room, stream->gzip);
    int failure = Z_OK;
    (void)gzerror(stream->gzip, &failure);
    if (failure != Z_OK)
        return cannot_unpack(stream, failure == Z_BUF_ERROR ? "it is cut short" : "it is damaged",
                             error);
    return odl_stream_check_growth(stream, (uint64_t)gzoffset(stream->gzip),
                                   (double)stream->fresh_bytes, error);
}

/* The size that the archive declares was checked, but may be false. */
static odl_status read_member(odl_stream *stream, char *bytes, size_t room, size_t *count,
                              odl_error *error) {
    for (zip_int64_t got = 1; got > 0 && *count < room; *count += (size_t)got)
        if ((got = zip_fread(stream->member, bytes + *count, room - *count)) < 0)
            return cannot_unpack(stream, zip_file_strerror(stream->member), error);
    return odl_stream_check_growth(stream, stream->packed_bytes, (double)stream->fresh_bytes,
                                   error);
}

static odl_status read_fresh(odl_stream *stream, char *bytes, size_t room, size_t *count,
                             odl_error *error) {
    *count = 0;
    if (stream->member)
        return read_member(stream, bytes, room, count, error);
    if (stream->gzip)
        return read_gzip(stream, bytes, room, count, error);
    *count = feof(stream->file) ? 0 : fread(bytes, 1, room, stream->file);
    return ferror(stream->file) ? cannot_read(stream, error) : ODL_OK;
}

odl_status odl_stream_read(odl_stream *stream, char *bytes, size_t room, size_t *count,
                           odl_error *error) {
    ODL_TRY(odl_check_stop(error));
    FILE *spool = stream->spool;
    const size_t kept = spool ? fread(bytes, 1, room, spool) : 0;
    size_t fresh = 0;
    if (kept < room)
        ODL_TRY(read_fresh(stream, bytes + kept, room - kept, &fresh, error));
    stream->fresh_bytes += fresh;
    *count = kept + fresh;
    if (spool && fresh > 0 &&
        (fwrite(bytes + kept, 1, fresh, spool) != fresh || fflush(spool) != 0))
        return cannot_spool(stream, error);
    return spool && ferror(spool) ? cannot_spool(stream, error) : ODL_OK;
}

odl_status odl_stream_rewind(odl_stream *stream, odl_error *error) {
    return fseek(stream->spool ? stream->spool : stream->file, 0, SEEK_SET) == 0
               ? ODL_OK
               : cannot_read(stream, error);
}

odl_status odl_stream_whole(odl_stream *stream, int *descriptor, odl_error *error) {
    char bytes[BUFSIZ];
    for (size_t count = 1; stream->spool && count > 0;)
        ODL_TRY(odl_stream_read(stream, bytes, sizeof bytes, &count, error));
    *descriptor = fileno(stream->spool ? stream->spool : stream->file);
    struct stat about;
    if (fstat(*descriptor, &about) != 0 || lseek(*descriptor, 0, SEEK_SET) != 0)
        return cannot_read(stream, error);
    if (stream->packed_bytes == 0)
        stream->packed_bytes = (uint64_t)about.st_size;
    return ODL_OK;
}

static odl_status start_spool(odl_stream *stream, odl_error *error) {
    if (stream->spool)
        (void)fclose(stream->spool);
    stream->fresh_bytes = 0;
    stream->spool = tmpfile();
    return stream->spool ? ODL_OK : cannot_spool(stream, error);
}

/* A path may lead on into an archive, as in runs.zip/monday.csv. `member` is then that part. */
static FILE *open_path(const char *path, const char **member) {
    g_autofree char *outer = g_strdup(path);
    FILE *file = NULL;
    while (!(file = fopen(outer, "rbe")) && errno == ENOTDIR && strchr(outer, '/')) {
        *strrchr(outer, '/') = '\0';
        *member = path + strlen(outer) + 1;
    }
    return file;
}

static odl_status open_file(odl_stream *stream, const odl_table_source *source, const char **member,
                            odl_error *error) {
    if (source->text) {
        stream->file = fmemopen((void *)source->text, strlen(source->text), "r");
        return stream->file ? ODL_OK : cannot_read(stream, error);
    }
    stream->file = strcmp(source->name, "-") == 0 ? stdin : open_path(source->name, member);
    struct stat about;
    if (!stream->file || fstat(fileno(stream->file), &about) != 0)
        return cannot_read(stream, error);
    return stream->file != stdin && S_ISREG(about.st_mode) ? ODL_OK : start_spool(stream, error);
}

static odl_status identify(odl_stream *stream, const char *name, odl_error *error) {
    char head[ODL_SIGNATURE_BYTES];
    size_t count = 0;
    ODL_TRY(odl_stream_read(stream, head, sizeof head, &count, error));
    stream->format = odl_format_of_bytes(name, head, count);
    return odl_stream_rewind(stream, error);
}

/* Like the following, it takes over the descriptor. */
static odl_status open_gzip(odl_stream *stream, int descriptor, odl_error *error) {
    stream->gzip = gzdopen(descriptor, "rb");
    if (stream->gzip)
        return ODL_OK;
    (void)close(descriptor);
    return ODL_OUT_OF_MEMORY(error);
}

/* Gives the member's name. */
static odl_status open_zip(odl_stream *stream, int descriptor, const char *wanted,
                           const char **name, odl_error *error) {
    stream->zip = zip_fdopen(descriptor, 0, NULL);
    if (!stream->zip) {
        (void)close(descriptor);
        return cannot_unpack(stream, "it is damaged or cut short", error);
    }
    zip_uint64_t index = 0;
    zip_stat_t about;
    ODL_TRY(odl_member_choose(stream->zip, stream->name, wanted, &index, error));
    if (zip_stat_index(stream->zip, index, 0, &about) != 0 ||
        !(stream->member = zip_fopen_index(stream->zip, index, 0)))
        return cannot_unpack(stream, zip_strerror(stream->zip), error);
    *name = about.name;
    stream->packed_bytes = MIN(stream->packed_bytes, about.comp_size);
    return odl_stream_check_growth(stream, stream->packed_bytes, (double)about.size, error);
}

static odl_status unpack(odl_stream *stream, const char *member, odl_error *error) {
    int whole = -1;
    ODL_TRY(odl_stream_whole(stream, &whole, error));
    const int descriptor = fcntl(whole, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        return cannot_read(stream, error);
    const char *name = "";
    ODL_TRY(stream->format.kind == ODL_FORMAT_GZIP
                ? open_gzip(stream, descriptor, error)
                : open_zip(stream, descriptor, member, &name, error));
    ODL_TRY(start_spool(stream, error));
    return identify(stream, name, error);
}

odl_status odl_stream_open(odl_stream *stream, const odl_table_source *source, odl_error *error) {
    const bool standard = !source->text && strcmp(source->name, "-") == 0;
    *stream = (odl_stream){.name = odl_text_clean(standard ? "standard input" : source->name)};
    const char *member = NULL;
    ODL_TRY(open_file(stream, source, &member, error));
    if (source->text)
        return ODL_OK;
    ODL_TRY(identify(stream, source->name, error));
    const odl_format_kind outer = stream->format.kind;
    if (member && outer != ODL_FORMAT_ZIP) {
        errno = ENOTDIR;
        return cannot_read(stream, error);
    }
    if (outer == ODL_FORMAT_GZIP || outer == ODL_FORMAT_ZIP)
        ODL_TRY(unpack(stream, member, error));
    const odl_format_kind inner = stream->format.kind;
    if (inner == ODL_FORMAT_TEXT || inner == ODL_FORMAT_MATLAB)
        return ODL_OK;
    return odl_format_refuse(stream->format, stream->name, error);
}

void odl_stream_close(odl_stream *stream) {
    if (stream->member)
        (void)zip_fclose(stream->member);
    if (stream->zip)
        zip_discard(stream->zip);
    if (stream->gzip)
        (void)gzclose(stream->gzip);
    if (stream->file && stream->file != stdin)
        (void)fclose(stream->file);
    if (stream->spool)
        (void)fclose(stream->spool);
    g_free(stream->name);
}
