/* The second pass over a sheet, which reads the values of its data rows. */
#ifndef ODL_DATA_ROWS_H
#define ODL_DATA_ROWS_H

#include "data/roles.h"
#include "data/table.h"

/* In the file's order. */
typedef struct odl_rows {
    size_t count;
    double *times;       /* [count]; if `calendar`, nanoseconds from `origin`, which are exact */
    double *states;      /* [count][state_count]; infinite for a bad cell that may go unread */
    double *inputs;      /* [count][input_count]; the one that is time is left at 0 */
    size_t *lines;       /* [count] */
    uint32_t *series;    /* [count] indices of `labels` */
    const char **labels; /* [label_count] of the series, as they first appear */
    size_t label_count;  /* 0 without a series column */
    bool calendar;
    odl_pair pair;
    odl_stamp origin; /* the first row's time */
} odl_rows;

/* The times, states and inputs go into the table's arena. Appends each row's date, if it has a
 * column of its own, and its time, if that is text, to the table's spellings. */
odl_status odl_rows_read(odl_sheet *sheet, const odl_roles *roles, const odl_table_options *options,
                         odl_arena *arena, odl_table *table, odl_rows *rows, odl_error *error);

/* The unit that the sheet gives for its column of times, if any. */
odl_time_unit odl_rows_time_unit(const odl_sheet *sheet, const odl_roles *roles);

/* ODL_DMY for "dmy", and so on; 0 for anything else. */
unsigned odl_date_order_named(const char *name);

#endif
