/* The extended Kalman filter of a model over one series, in square-root form.
 *
 * Its covariance is of the state at the latest row. But a row may lie between two points of a grid
 * of fixed steps, which must not move. So the solver's state stays at the point before the row, the
 * node, and a correction goes back there through the inverse of the side step's Jacobian. */
#ifndef ODL_ESTIMATE_EKF_H
#define ODL_ESTIMATE_EKF_H

#include "estimate/sensing.h"
#include "model/scaled.h"
#include "portable/adaptation.h"
#include "portable/lu.h"
#include "solver/clock.h"

typedef struct odl_ekf {
    odl_kalman filter;   /* whose mean is the state at the latest row */
    odl_trajectory node; /* a run from there: its start and start time are the estimate */

    const odl_scaled *scaled;
    size_t series, first_row, row; /* the next */
    double elapsed;                /* up to the latest row */
    odl_sensing sensing;
    odl_driver *driver;
    odl_clock clock;
    odl_adaptation adaptation;             /* whose shape is the root of the first covariance */
    bool adapts;                           /* unless the caller clears it */
    bool is_beside;                        /* the row is not on the node */
    odl_lu side;                           /* and then the factors of the side step's Jacobian */
    double *state, *end;                   /* [states] */
    double *shift;                         /* [states + outputs] */
    double *jacobian, *transition, *noise; /* [states][states] */
    double *residuals, *deviations, *gains;
    odl_innovation *innovations;
} odl_ekf;

/* `noise` is NULL only if its arena failed, and may change between series. `solver` is resolved. A
 * correction leaves a multistep method no past, so the filter takes the Runge-Kutta steps that
 * start it. */
odl_status odl_ekf_create(const odl_model *model, const odl_uncertainty *noise,
                          const odl_scaled *scaled, odl_solver solver, odl_arena *arena,
                          odl_ekf *ekf, odl_error *error);

/* Begins at a row of a series, or for the first at its opening, from `start` [states] with the
 * covariance of the model's prior. */
void odl_ekf_open(odl_ekf *ekf, size_t series, size_t row, const double *start);

/* Goes on to the next row, and takes in its measurements. */
odl_status odl_ekf_step(odl_ekf *ekf, odl_error *error);

/* Of an output, in forecasts from the latest row. */
odl_correction odl_ekf_correction(const odl_ekf *ekf, size_t output);

#endif
