/* Finds the columns' names, and the first data row, among titles, comments and units. */
#ifndef ODL_DATA_HEADER_H
#define ODL_DATA_HEADER_H

#include "data/sample.h"

typedef struct odl_header {
    const char **names; /* [width]; a column without a name is "column3" or the like */
    bool *unnamed;      /* [width] the file has a header, which leaves this column blank */
    size_t width;
    size_t lines; /* above the first data row */
} odl_header;

/* `separator` is 0 to have it worked out. Either way, `records` is left with it. */
odl_status odl_header_find(odl_records *records, char separator, odl_arena *arena,
                           odl_header *header, odl_error *error);

/* Refuses a row with a lost or extra separator, which would shift values into other columns. */
odl_status odl_header_check_row(const odl_header *header, const odl_lines *lines,
                                const odl_record *row, size_t least_cells, odl_error *error);

#endif
