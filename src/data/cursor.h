/* Goes through a table's rows in the order in which they were read. */
#ifndef ODL_DATA_CURSOR_H
#define ODL_DATA_CURSOR_H

#include "data/decimal.h"
#include "data/table.h"

typedef struct odl_cursor {
    const odl_series *series;
    size_t place;     /* among the rows of odl_predict() */
    const char *date; /* empty unless the row's file has a column of days */

    const odl_table *table;
    const odl_table_file *file;
    size_t rows_taken;    /* of the file */
    size_t *series_taken; /* [series_count] */
    const char *spelling, *next_spelling;
    odl_spelling room;
} odl_cursor;

/* Stands before the first row. The caller checks the arena. */
odl_cursor odl_cursor_start(const odl_table *table, odl_arena *arena);

/* Returns false after the last row. */
bool odl_cursor_next(odl_cursor *cursor);

/* The row's time as it came. It lasts until the next call. */
const char *odl_cursor_time(odl_cursor *cursor);

#endif
