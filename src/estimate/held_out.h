/* The covariance of a model's weights, and the calibration of its bands on rows that are held out.
 *
 * The covariance is Laplace's. Each quarter of the rows is then held out in turn: one Gauss-Newton
 * step gives the weights that the others would have, and so the errors and the bands of runs that
 * the fit never saw. Each output's stretch makes those bands cover 95%, with Student's allowance
 * for errors that are correlated. */
#ifndef ODL_ESTIMATE_HELD_OUT_H
#define ODL_ESTIMATE_HELD_OUT_H

#include "model/run.h"
#include "model/uncertainty.h"

/* Sets the root, and the sensors' whole levels and stretches, once the noise has its levels. */
odl_status odl_calibrate_bands(const odl_run *run, const odl_scaled *scaled,
                               odl_uncertainty *uncertainty, odl_error *error);

#endif
