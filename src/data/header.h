/* Finds the columns' names, and the first data row, among titles, comments and units. */
#ifndef ODL_DATA_HEADER_H
#define ODL_DATA_HEADER_H

#include "data/sample.h"

typedef struct odl_header {
    const char **names; /* [width]; a column without a name is "column3" or the like */
    const char *
        *units;    /* [width] the cells of the row below the names, or NULL where there is none */
    bool *unnamed; /* [width] the file has a header, which leaves this column blank */
    size_t width;
    size_t lines; /* above the first data row */
} odl_header;

/* Without names as yet. The caller checks the arena. */
odl_header odl_header_create(size_t width, odl_arena *arena);

/* Names a column after a cell, or by its number if that is blank. */
void odl_header_name(odl_header *header, size_t column, const char *cell, odl_arena *arena);

/* `separator` is 0 to have it worked out. Either way, `records` is left with it. */
odl_status odl_header_find(odl_records *records, char separator, odl_arena *arena,
                           odl_header *header, odl_error *error);

/* Refuses a row with a lost or extra separator, which would shift values into other columns. */
odl_status odl_header_check_row(const odl_header *header, const odl_lines *lines,
                                const odl_record *row, size_t least_cells, odl_error *error);

#endif
