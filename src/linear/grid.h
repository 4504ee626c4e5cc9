/* A timeline resampled at even steps, for the methods that work on lags. Only starts come from it,
 * so interpolation biases no final model. */
#ifndef ODL_LINEAR_GRID_H
#define ODL_LINEAR_GRID_H

#include "linear/timeline.h"

typedef struct odl_grid {
    size_t rows, inputs, outputs;
    double step;
    double *values; /* [rows][k + m]: the delayed inputs, then the outputs */
    size_t *ages;   /* [rows]: how many rows precede each in its stretch */
} odl_grid;

/* If `residuals` [points][m] is not NULL, it stands in for the outputs. NULL if the arena fails. */
odl_grid *odl_grid_create(const odl_timeline *timeline, const double *residuals, odl_arena *arena);

/* The rows that have `lags` before them. */
size_t odl_grid_windows(const odl_grid *grid, size_t lags);

/* A column of the grid, some rows ago. */
typedef struct odl_lag {
    size_t column, lag;
} odl_lag;

/* The Gram matrix, as in optim/gram.h, of the constant 1 and then `count` lagged columns, over the
 * rows that have them all. A ridge makes it positive. NULL if the arena fails. */
double *odl_grid_gram(const odl_grid *grid, const odl_lag *lags, size_t count, odl_arena *arena);

#endif
