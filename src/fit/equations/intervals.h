/* The uncertainty of fitted equations: the covariance of their parameters, the estimates'
 * intervals, and the noise that a filter needs. */
#ifndef ODL_FIT_EQUATIONS_INTERVALS_H
#define ODL_FIT_EQUATIONS_INTERVALS_H

#include "fit/equations/calibration.h"

/* Gives it to `model`, which was made from the calibration and has its prior, unless there are too
 * few measurements, or too many states or parameters. */
odl_status odl_find_intervals(const odl_calibration *calibration, odl_model *model,
                              odl_error *error);

#endif
