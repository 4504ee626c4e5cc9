/* What the library knows about a data set beyond its public face. */
#ifndef ODL_DATA_DATA_H
#define ODL_DATA_DATA_H

#include "base/arena.h"

#include <odelock/data.h>

struct odl_data {
    odl_arena arena;
    odl_data_info info;
    odl_series *series; /* [info.series_count] */
    size_t capacity;
};

/* Rows in the making, shaped as for odl_data_add_series(). */
typedef struct odl_cells {
    size_t rows;
    double *times, *states, *inputs;
} odl_cells;

/* Adds a series without a copy. The cells are sorted where they lie, and must outlive the data. */
odl_status odl_data_borrow_series(odl_data *data, const char *name, odl_cells cells,
                                  odl_error *error);

/* In place, item i of items [count][size] becomes what item order[i] was. Likewise for rows. */
odl_status odl_reorder(void *items, size_t count, size_t size, const size_t *order,
                       odl_error *error);
odl_status odl_cells_reorder(odl_cells cells, const odl_columns *columns, const size_t *order,
                             odl_error *error);

/* A copy whose strings live in `arena`, and whose time has a name. */
odl_columns odl_columns_copy(const odl_columns *columns, odl_arena *arena);

/* The index of the input that is time itself, or input_count if there is none. */
size_t odl_columns_time_input(const odl_columns *columns);

/* Refuses data that counts time in another known unit than the model. */
odl_status odl_columns_check_time(const odl_columns *model, const odl_columns *data,
                                  odl_error *error);

/* From the first row to the last. */
static inline double odl_series_span(const odl_series *series) {
    return series->times[series->rows - 1];
}

/* The place of a sorted row among all rows of the data, in the order in which they were added. */
static inline size_t odl_series_given_row(const odl_series *series, size_t row) {
    return series->first_row + (series->given_at ? series->given_at[row] : row);
}

/* The median of the intervals between successive distinct times, or 0 if there are none. */
odl_status odl_data_median_interval(const odl_data *data, double *interval, odl_error *error);

#endif
