/* What residuals tell of the noise. Each array is [rows][outputs], and a precision of 0 marks a
 * cell that was not measured. */
#ifndef ODL_DISCOVER_NOISE_H
#define ODL_DISCOVER_NOISE_H

#include "base/arena.h"

typedef struct odl_residuals {
    size_t rows, outputs;
    const double *misses, *precisions;
} odl_residuals;

/* Of one column's misses, each in its deviation. */
typedef struct odl_noise_traits {
    double cells;
    double variance;
    double white;       /* the part of that which is new in each cell */
    double correlation; /* so many cells tell as much as one independent cell would */
} odl_noise_traits;

/* The caller checks the arena. */
odl_noise_traits odl_column_traits(odl_residuals residuals, size_t output, odl_arena *arena);

/* The cells that count as one, by the worst column. */
double odl_correlation(odl_residuals residuals, odl_arena *arena);

/* The RMS of the white part of all misses, each times its column's weight [outputs]. */
double odl_white_noise(odl_residuals residuals, const double *weights, odl_arena *arena);

/* The knee for which a deviation in proportion to sqrt(knee^2 + level^2) is likeliest. Infinite
 * unless the misses clearly grow with the levels. */
double odl_noise_knee(odl_residuals residuals, const double *levels, size_t output,
                      odl_arena *arena);

#endif
