/* How the residuals of a reference respond to a change of the slots, to first order.
 *
 * With J, P and B the slope's derivatives by the states, the parameters and the slots, a change g
 * of the slots moves the states by s, and the outputs likewise:
 *
 *     s' = J s + P dp + B g + process noise
 *
 * A Kalman filter turns outputs into independent innovations, and so allows for the unknown starts,
 * for gaps, and for a J that is unstable. The process noise makes it forget over some rows, as
 * ties between windows do. Innovations are then summed over bins of rows, which shortens the
 * regression and loses little. All that is linear, so each bin is one matrix:
 *
 *     (s at its end, its innovations) = map (s at its start, dp, 1, g at its points) */
#ifndef ODL_DISCOVER_RESPONSE_H
#define ODL_DISCOVER_RESPONSE_H

#include "discover/points.h"

typedef struct odl_bin {
    size_t first_point, points;
    double *map;   /* [states + outputs][width] */
    double *cells; /* [outputs]: how many it measures */
} odl_bin;

typedef struct odl_response {
    size_t count;
    odl_bin *bins;
    size_t width;
    size_t constant;    /* the column of what the reference leaves unexplained */
    size_t most_points; /* slot k's columns are so many, from constant + 1 + k * most_points */
    double *precisions; /* [outputs]: the factor by which each column's were taken */
} odl_response;

/* `memory` is in rows. A gap that is longer makes the filter forget all. */
odl_status odl_response_create(const odl_task *task, const odl_reference *reference,
                               const odl_linearised *linearised, double memory, odl_arena *arena,
                               odl_response *response, odl_error *error);

#endif
