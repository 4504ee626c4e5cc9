/* Gradients by the continuous adjoint (Chen, Rubanova, Bettencourt and Duvenaud 2018).
 *
 * State and adjoint are solved backward from each output to the one before, where the state is put
 * back to what the forward solve found. This approximates the gradient of the ODE's true solution,
 * which differs from that of the computed one by the method's error. */
#ifndef ODL_SOLVER_ADJOINT_H
#define ODL_SOLVER_ADJOINT_H

#include "solver/driver.h"

typedef struct odl_adjoint odl_adjoint;

/* As odl_driver_create(). The system must be a slope alone, which odl_augment() takes. */
odl_status odl_adjoint_create(const odl_system *system, const odl_driver_options *options,
                              odl_arena *arena, odl_adjoint **adjoint, odl_error *error);

/* From the outputs and state_adjoints of a solved batch, finds gradient [parameters], and the
 * start_adjoint of each trajectory that has one. */
odl_status odl_adjoint_gradient(odl_adjoint *adjoint, const odl_trajectory *batch, size_t count,
                                double *gradient, odl_error *error);

#endif
