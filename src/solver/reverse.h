/* The reverse sweep: exact gradients of the steps on a tape. */
#ifndef ODL_SOLVER_REVERSE_H
#define ODL_SOLVER_REVERSE_H

#include "solver/integrate.h"

/* Pulls the state_adjoints of the integrator's trajectories back to their start_adjoint, and adds
 * the parameters' part to `gradient`. `adjoints` is scratch as large as the tile's bank. */
void odl_reverse_sweep(odl_integrator *integrator, double *adjoints, double *gradient);

/* Passes the adjoint of an ODL_COMBINE's result on, for the bank's lanes from `lane` of the tile
 * on. */
void odl_undo_combine(const odl_array_kernels *kernels, const odl_bank *adjoints,
                      const odl_operation *operation, size_t lane);

#endif
