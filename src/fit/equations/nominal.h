/* The nominal sizes of states and networks (equations/lowering.h), from the values that they take.
 */
#ifndef ODL_FIT_EQUATIONS_NOMINAL_H
#define ODL_FIT_EQUATIONS_NOMINAL_H

#include "fit/equations/calibration.h"

/* Before any run: the sizes [odl_nominal_count()] from the columns alone, into `array`. */
void odl_first_nominal(const odl_problem *problem, double *array);

/* Replaces a calibration with one whose sizes suit its state estimates, and whose networks are of
 * this form. It computes what it did: units that are new have no weights. */
odl_status odl_rescale(odl_calibration *calibration, const odl_network *network, odl_error *error);

#endif
