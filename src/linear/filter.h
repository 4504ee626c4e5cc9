/* The Kalman filter and smoother of a modal model along a timeline.
 *
 * White process noise drives every state, and is added to every input. Each sensor adds its own. */
#ifndef ODL_LINEAR_FILTER_H
#define ODL_LINEAR_FILTER_H

#include "linear/timeline.h"
#include "portable/kalman.h"

/* Standard deviations. Those of process noise are of its mean over one step of the sample. */
typedef struct odl_levels {
    double state;    /* of what it adds to a state, in the size at which the outputs are 1 */
    double input;    /* in the inputs' units */
    double *sensors; /* [m] */
} odl_levels;

/* Where poles may lie if a filter is to show them. */
odl_pole_limits odl_filter_limits(const odl_timeline *timeline, bool may_grow);

typedef struct odl_filter odl_filter;

/* Keeps its arguments, whose numbers may change between runs. NULL if the arena fails. */
odl_filter *odl_filter_create(const odl_modal *modal, const odl_levels *levels,
                              const odl_timeline *timeline, odl_arena *arena);

/* Fills innovations [points][m]. */
void odl_filter_run(odl_filter *filter, odl_innovation *innovations);

/* Fills rms [m] with the errors of predictions so many rows ahead, once the filter has settled. */
void odl_filter_errors(odl_filter *filter, size_t rows_ahead, double *rms);

/* The state [points][n] at each point, given all the rows of its run. NULL if the arena fails. */
double *odl_filter_smooth(odl_filter *filter, odl_arena *arena);

#endif
