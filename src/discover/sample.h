/* The rows that the search works on: few enough to be quick, and close enough to integrate over. */
#ifndef ODL_DISCOVER_SAMPLE_H
#define ODL_DISCOVER_SAMPLE_H

#include "fit/training.h"

/* Starts as {0}. */
typedef struct odl_search_rows {
    odl_data *grid;          /* a sample of the rows, with empty ones put into long intervals */
    odl_data *seen_grid;     /* the same, but that the held-out rows are empty too */
    odl_data *seen;          /* likewise, without the rows that were put in */
    odl_row_ranges held_out; /* of the grid */
    odl_row_range *spans;    /* [the grid's series]: the rows of the data that each reaches over */
    size_t rows, held_out_rows; /* of the sample */
} odl_search_rows;

void odl_search_rows_release(odl_search_rows *rows);

/* `keeps_starts` asks that no series lose its first rows. */
odl_status odl_search_rows_create(const odl_training *all, bool keeps_starts, odl_arena *arena,
                                  odl_search_rows *rows, odl_error *error);

#endif
