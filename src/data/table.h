/* What a table keeps besides its data, so that results can be written back row for row. */
#ifndef ODL_DATA_TABLE_H
#define ODL_DATA_TABLE_H

#include "base/arena.h"
#include "base/buffer.h"

#include <odelock/table.h>

/* The rows of one file, in its order. */
typedef struct odl_table_file {
    size_t rows;
    size_t first_series;    /* of the data */
    const uint32_t *series; /* [rows] counted from the first; NULL if the file is one series */
    bool has_date;          /* a cell of `spellings`, which comes before the time's */

    size_t first_line;
    const size_t *lines; /* [rows]; NULL if they follow one another */

    /* Times are in `spellings` unless one of these two is set. */
    double dt;
    const double *times; /* [rows] of a frame's column that is not text, under `notation` */
    odl_time_notation notation;
} odl_table_file;

struct odl_table {
    odl_arena arena;
    odl_data *data;
    odl_table_info info;
    odl_table_file *files; /* [file_count] */
    size_t file_count;
    odl_buffer spellings; /* the time cells of all rows, each ended by a zero */
};

#endif
