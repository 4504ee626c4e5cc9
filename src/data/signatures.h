/* Formats of files, by their first bytes. */
#ifndef ODL_DATA_SIGNATURES_H
#define ODL_DATA_SIGNATURES_H

#include <odelock/base.h>

typedef enum odl_format_kind {
    ODL_FORMAT_TEXT, /* or anything that is not known */
    ODL_FORMAT_GZIP,
    ODL_FORMAT_ZIP,
    ODL_FORMAT_MATLAB,
    ODL_FORMAT_FOREIGN, /* known, and not read */
} odl_format_kind;

typedef struct odl_format {
    odl_format_kind kind;
    const char *name;    /* such as "a Parquet file" */
    const char *way_out; /* what to do if it cannot be read */
} odl_format;

enum { ODL_SIGNATURE_BYTES = 512 };

/* Of the file `name`, which begins with head [count <= ODL_SIGNATURE_BYTES]. */
odl_format odl_format_of_bytes(const char *name, const char *head, size_t count);

/* Many formats are zip archives. This gives the one that has a member of this name, or else
 * ODL_FORMAT_ZIP. */
odl_format odl_format_of_member(const char *member);

odl_status odl_format_refuse(odl_format format, const char *name, odl_error *error);

#endif
