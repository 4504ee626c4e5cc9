/* Columns in memory, as the reader of tables sees them. Row r counts as line r + 1. */
#ifndef ODL_DATA_FRAME_H
#define ODL_DATA_FRAME_H

#include "data/decimal.h"
#include "data/sheet.h"
#include "data/units.h"

#include <math.h>

/* Gives a sheet that has its frame its header, its words and its scan. */
odl_status odl_frame_survey(odl_sheet *sheet, odl_arena *arena, odl_error *error);

/* NaN if it is missing. Durations count in seconds. Not for words. */
static inline double odl_frame_number(const odl_frame_column *column, size_t row) {
    if (column->type == ODL_CELLS_REALS)
        return ((const double *)column->cells)[row];
    const int64_t whole = ((const int64_t *)column->cells)[row];
    if (whole == INT64_MIN)
        return NAN;
    return column->type == ODL_CELLS_DURATIONS
               ? odl_time_convert((double)whole, column->unit, ODL_SECONDS)
               : (double)whole;
}

/* False if the cell is missing or no date. */
bool odl_frame_stamp(const odl_frame_column *column, size_t row, odl_stamp *stamp);

/* The cell as a file would have it, empty if it is missing. It may lie in `room`. */
const char *odl_frame_text(const odl_sheet *sheet, size_t column, size_t row, odl_spelling *room);

#endif
