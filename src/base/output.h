/* The library's one way to write an output, piece by piece. <odelock/output.h> has the rules. */
#ifndef ODL_BASE_OUTPUT_H
#define ODL_BASE_OUTPUT_H

#include <odelock/output.h>

typedef struct odl_output {
    const char *path;
    char *name, *temporary; /* the file to replace and its stand-in; NULL when written in place */
    int descriptor;
    bool nameless; /* the stand-in is not yet linked into its folder */
    int failure;   /* the first errno, after which nothing more is written; else 0 */
    size_t waiting;
    char buffer[1 << 14];
} odl_output;

/* An output that has opened must be closed, which is when a file is replaced or a failure told. */
odl_status odl_output_open(odl_output *output, const char *path, odl_error *error);
void odl_output_add(odl_output *output, const void *bytes, size_t size);
odl_status odl_output_close(odl_output *output, odl_error *error);

/* A kind of file that may replace no other kind. */
typedef struct odl_file_kind {
    const char *name; /* with its article */
    const char *mark; /* text that such a file has within its first bytes */
} odl_file_kind;

/* Refuses a `path` where writing would replace a file that is neither empty nor of this kind. */
odl_status odl_output_check_kind(const char *path, odl_file_kind kind, odl_error *error);

/* Whether writing to `path` would replace a file that has contents. */
bool odl_output_is_taken(const char *path);

#endif
