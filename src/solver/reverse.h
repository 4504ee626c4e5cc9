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

/* The same sweep of a lone trajectory, which pauses at each evaluation for the caller to find the
 * field's vector-Jacobian product. */
struct odl_stepwise_sweep {
    odl_tile *tile;
    double *adjoints;
    const odl_operation *next;   /* to undo */
    const odl_operation *paused; /* the evaluation whose product is awaited, or NULL */
};

/* Starts from the trajectory's state_adjoints. */
void odl_stepwise_begin(odl_stepwise_sweep *stepwise);

/* Where to add the product that is awaited: the adjoint [states] of that evaluation's point. NULL
 * if there is none. */
double *odl_stepwise_point_adjoint(const odl_stepwise_sweep *stepwise);

/* Sweeps on to the evaluation whose saved block is at this address, and gives the adjoint [states]
 * of its slopes. That is NULL if it is not on the tape, as one of a rejected step is not.
 * Evaluations on the way count as constant. With an address of 0, gives the adjoint of the start.
 */
const double *odl_stepwise_advance(odl_stepwise_sweep *stepwise, uintptr_t saved);

#endif
