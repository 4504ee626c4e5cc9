/* Time series in memory. */
#ifndef ODELOCK_DATA_H
#define ODELOCK_DATA_H

#include <odelock/base.h>

/* What the columns of a data set or a model are called. */
typedef struct odl_columns {
    const char *time;   /* NULL means "t" */
    const char *series; /* NULL when there is no such column */
    const char *const *states;
    size_t state_count;
    const char *const *inputs; /* an input with the name of `time` is time itself */
    size_t input_count;
    double dt; /* the sample interval of a table that has no time column, else 0 */
} odl_columns;

/* Whether two column names match, whatever their letter case or surrounding spaces. */
ODL_API bool odl_same_name(const char *a, const char *b);

typedef struct odl_data odl_data;

/* An empty data set. The names are copied. */
ODL_API odl_status odl_data_create(const odl_columns *columns, odl_data **data, odl_error *error);
ODL_API void odl_data_free(odl_data *data);

/* Copies in one series: times [rows], states [rows][state_count], inputs [rows][input_count].
 * Rows may come in any order, and rows with equal times are replicates. Missing states are left out
 * of losses and scores; missing inputs are filled by the hold rule. `name` may be NULL. */
ODL_API odl_status odl_data_add_series(odl_data *data, const char *name, size_t rows,
                                       const double *times, const double *states,
                                       const double *inputs, odl_error *error);

typedef struct odl_data_info {
    odl_columns columns; /* the strings live as long as the data */
    size_t series_count;
    size_t rows;           /* of all series */
    size_t missing_states; /* cells */
    size_t missing_inputs; /* cells */
} odl_data_info;

ODL_API odl_data_info odl_data_describe(const odl_data *data);

/* One series, sorted by time. The arrays live as long as the data. */
typedef struct odl_series {
    const char *name;
    size_t rows;
    size_t first_row;       /* rows in all earlier series */
    double origin;          /* the earliest time */
    const double *times;    /* [rows], counted from `origin` */
    const double *states;   /* [rows][state_count] */
    const double *inputs;   /* [rows][input_count] */
    const size_t *given_at; /* [rows] each row's place as it was added; NULL if it came sorted */
} odl_series;

ODL_API const odl_series *odl_data_series(const odl_data *data, size_t index);

#endif
