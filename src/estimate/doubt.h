/* Where a band begins to widen because the data leave the model free.
 *
 * The doubt at a point is the deviation that the parameters' covariance gives the slopes there, as
 * a share of their usual size, and the outputs, as a share of their spread. It needs no solve, so
 * every run can be checked. Beyond a column's range, a model that is not all written out may also
 * bend in a way that no weight of it stands for. */
#ifndef ODL_ESTIMATE_DOUBT_H
#define ODL_ESTIMATE_DOUBT_H

#include "model/run.h"
#include "model/uncertainty.h"

/* Sets the speeds, the draws and the most doubt, from a solved run over the training data. */
odl_status odl_record_doubt(const odl_run *run, odl_uncertainty *uncertainty, odl_error *error);

/* How far a solved trajectory is beyond the training data at one of its times. */
typedef struct odl_excess {
    double ranges; /* of the column; 0 within them all */
    size_t column; /* counts the outputs, then the inputs */
} odl_excess;

odl_excess odl_excess_at(const odl_model *model, const odl_trajectory *trajectory, size_t output);

/* The deviation that an excess gives every output, in its range. A bend grows with the square of
 * the distance, up to what a straight line would add. */
static inline double odl_bend(double excess) {
    return excess * excess / (excess + 0.7);
}

/* Where a run first leaves what the data pin down. */
typedef struct odl_departure {
    bool is_found, is_outside; /* and the column is beyond its range */
    size_t segment, output, column;
} odl_departure;

odl_status odl_find_departure(const odl_run *run, odl_departure *departure, odl_error *error);

#endif
