/* The end of a fit of equations: the last descents, until the model and its solver suit each other.
 */
#ifndef ODL_FIT_EQUATIONS_SETTLE_H
#define ODL_FIT_EQUATIONS_SETTLE_H

#include "fit/equations/calibration.h"

/* Leaves the model with its horizon, its gap and its verdict. `covariance` is NULL, or as in
 * odl_descent_plan. */
odl_status odl_settle(odl_calibration *calibration, double *covariance, odl_error *error);

/* Whether a run from the calibration's starts is chaotic, or leaves the fitted states behind. */
odl_status odl_find_instability(odl_calibration *calibration, odl_error *error);

#endif
