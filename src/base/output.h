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

#endif
