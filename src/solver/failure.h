/* Telling the user why a solve failed. */
#ifndef ODL_SOLVER_FAILURE_H
#define ODL_SOLVER_FAILURE_H

#include "solver/driver.h"
#include "solver/scheme.h"

/* Returns the trajectory's status, with a message that names the series, the time and the remedy.
 */
odl_status odl_explain_failure(const odl_trajectory *trajectory, const odl_scheme *scheme,
                               odl_error *error);

#endif
