/* A user's output times and inputs, as the driver wants them. */
#ifndef ODL_SOLVER_TIMES_H
#define ODL_SOLVER_TIMES_H

#include "solver/driver.h"

/* Checks times [count], which run forward or backward, and sets the trajectory's `times`, `count`,
 * `origin` and `mirrored` so that it starts at 0 and runs forward. */
odl_status odl_trajectory_set_times(odl_trajectory *trajectory, const double *times, size_t count,
                                    odl_arena *arena, odl_error *error);

/* After that, gives it the ODE's inputs, if there are any, on the same clock. */
void odl_trajectory_set_inputs(odl_trajectory *trajectory, const odl_ode *ode, odl_arena *arena);

/* A signal with a break at each of the caller's stops [count] that lies inside the trajectory. Its
 * `inputs` are all zero. NULL if the arena fails. */
odl_signal *odl_signal_of_stops(const odl_trajectory *trajectory, const double *stops, size_t count,
                                size_t inputs, odl_arena *arena);

#endif
