/* The deviance of a model's noise on one linearisation of it, and the slopes of that.
 *
 * Variances are [m + n]: each output's, and then each state's in a unit of time. States are taken
 * along the axes of the process noise. */
#ifndef ODL_ESTIMATE_SMOOTHER_H
#define ODL_ESTIMATE_SMOOTHER_H

#include "estimate/tracker.h"

/* By the logarithm of a variance, the deviance has the slope `expected` - `observed`. */
typedef struct odl_level_slope {
    double expected, observed;
} odl_level_slope;

typedef struct odl_smoother {
    size_t n, m, rows;
    const double *axes, *start_root; /* the axes are NULL for the states' own */
    double *spreads;                 /* [n]: the states' variances in training */

    /* For each row. */
    size_t *outputs;               /* its place in its segment */
    double *elapsed, *transitions; /* [1], [n][n] */
    double *jacobians;             /* [m][n] */
    double *residuals, *sizes;     /* [m]; a size is the deviation for a level of 1 */
    double *shifts;                /* [n]: by which the point of linearisation jumps after it */

    /* Of the latest forward pass. */
    double deviance;
    double departures;           /* from the linearisation: the sum of their squares, in spreads */
    double *gains, *added;       /* [rows][m][n], [rows][n] */
    odl_innovation *innovations; /* [rows][m] */

    odl_level_slope *slopes; /* [m + n]: of the latest backward pass */

    odl_tracker tracker;
    double *r, *spare;   /* [n] */
    double *N, *product; /* [n][n] */
} odl_smoother;

/* With room for so many rows. The caller checks the arena. */
odl_smoother odl_smoother_create(const odl_model *model, size_t rows, const double *axes,
                                 odl_arena *arena);

/* Adds a row with its measurements [m]. `shift` [n] may be NULL for none. */
void odl_smoother_keep(odl_smoother *smoother, const odl_waypoint *point, const double *measured,
                       const double *shift);

void odl_filter_forward(odl_smoother *smoother, const double *variances);

/* After a forward pass with the same variances. */
void odl_smooth_backward(const odl_smoother *smoother, const double *variances);

static inline double odl_deviance_of(odl_innovation innovation) {
    return odl_square(innovation.value / innovation.spread) + 2 * log(innovation.spread);
}

#endif
