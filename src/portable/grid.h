/* The grid of fixed steps, anchor + k step. Its anchor is the start, or the inputs' latest break.
 */
#ifndef ODL_PORTABLE_GRID_H
#define ODL_PORTABLE_GRID_H

#include "portable/arithmetic.h"

/* Times this close to a grid point are that point. They count from `origin`, and so carry the
 * rounding of numbers of its size. */
static inline double odl_grid_slack(double origin, double time, double step) {
    return odl_smaller(8 * DBL_EPSILON * (fabs(origin) + fabs(time) + step), 0.01 * step);
}

/* The grid point after the one that lies `ticks` steps from the anchor. */
static inline double odl_grid_next_tick(double anchor, double ticks, double step) {
    return anchor + (ticks + 1) * step;
}

/* The end of the step towards `tick`. */
static inline double odl_grid_step_end(double tick, double next_break, double slack) {
    return next_break <= tick + slack ? next_break : tick;
}

/* Whether a break cuts the step towards `tick` short. */
static inline bool odl_grid_step_is_cut(double tick, double next_break, double slack) {
    return next_break < tick - slack;
}

#endif
