/* Turns one sheet's rows into series. */
#ifndef ODL_DATA_SPLIT_H
#define ODL_DATA_SPLIT_H

#include "data/data.h"
#include "data/rows.h"

/* The rows of one series, in the sheet's order. */
typedef struct odl_piece {
    odl_cells cells; /* times are in the unit in which they were written; dates in seconds */
    const size_t *lines;
    odl_time_notation notation; /* without its unit and scale */
} odl_piece;

/* A sheet's series, in the order of their labels. */
typedef struct odl_pieces {
    const odl_sheet *sheet;
    const odl_roles *roles;
    odl_rows rows;
    odl_piece *items; /* [count] */
    size_t count;
} odl_pieces;

/* Brings each series' rows together where they lie, and counts their times. Unless `lenient`, it
 * refuses times that start over, or that hide a change of the clocks. */
odl_status odl_pieces_split(odl_pieces *pieces, const odl_table_options *options, bool lenient,
                            odl_arena *arena, odl_error *error);

/* The usual time between the rows of the first series that has two times, or 0. */
odl_status odl_pieces_interval(const odl_pieces *pieces, double *interval, odl_error *error);

/* Keeps the states of each series' `kept` earliest rows, where a bad cell is now an error. */
odl_status odl_pieces_drop_later_states(const odl_pieces *pieces, size_t kept, odl_error *error);

/* Converts the times from the unit `written` to the data's, and lends the data the rows. The
 * sheet's name becomes part of the series' if `among_files`. */
odl_status odl_pieces_add(const odl_pieces *pieces, odl_time_unit written, bool among_files,
                          odl_data *data, odl_error *error);

#endif
