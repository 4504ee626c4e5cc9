/* A model linearised along a solved run, from row to row:
 *
 *     dz <- F dz + G dp        dw = C dz + D dp
 *
 * for small changes of the state z and of the varied parameters p. Every row's F and G come from a
 * solve of their own, so those fill the lanes however few the segments are. A parameter that times
 * a switch gets its column of G by differences. */
#ifndef ODL_ESTIMATE_ALONG_H
#define ODL_ESTIMATE_ALONG_H

#include "estimate/sensing.h"
#include "model/run.h"

/* One of a segment's times. The first is reached from the segment's start. */
typedef struct odl_waypoint {
    size_t segment, output;
    double elapsed;
    const double *transition;   /* F [states][states] */
    const double *forcing;      /* G [states][sensing->stride] */
    const odl_sensing *sensing; /* the outputs, C and D */
} odl_waypoint;

static inline double odl_hop_time(const odl_trajectory *trajectory, size_t output) {
    return trajectory->times[output] -
           (output > 0 ? trajectory->times[output - 1] : trajectory->start_time);
}

typedef void odl_waypoint_visitor(void *context, const odl_waypoint *point);

/* Visits all the times that the run reached, in order. G and D are left out unless `sensing` is by
 * parameters. Any step suits a state at rest, so adaptive ones heed the derivatives too: fully if
 * the times `are_arbitrary`, and if they are those of measurements, enough to stay stable. */
odl_status odl_visit_along(const odl_run *run, const odl_sensing *sensing, bool are_arbitrary,
                           odl_waypoint_visitor *visit, void *context, odl_error *error);

/* An adaptive solver with its tolerances raised together, until the relative one is at least
 * `rtol`. */
odl_solver odl_loosened(odl_solver solver, double rtol);

/* The measurements [outputs] in a waypoint's row, of a run that has one time for each row. */
static inline const double *odl_measured_at(const odl_run *run, const odl_scaled *scaled,
                                            const odl_waypoint *point) {
    const odl_row_range rows = run->segments[point->segment].rows;
    return odl_scaled_row(scaled, rows.series, rows.first + point->output);
}

#endif
