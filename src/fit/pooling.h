/* Cheaper normal equations for a large model without inputs.
 *
 * Its runs are smooth, and so are an output's rows a_j of the Jacobian from one time to the next.
 * Then sum_j a_j transpose(a_j) over k neighbours is nearly s transpose(s) / k, where s is their
 * sum, which takes a k-th of the work. The gradient stays exact, so the minimum is the same. But
 * steps along the weakest directions suffer, so a stage stops pooling once its fit is close. */
#ifndef ODL_FIT_POOLING_H
#define ODL_FIT_POOLING_H

#include "fit/candidate.h"
#include "optim/schur.h"
#include "solver/driver.h"

typedef struct odl_pools odl_pools;

/* One for each window and output. NULL if pools do not suit the candidate, or memory ran out. */
odl_pools *odl_pools_create(const odl_candidate *candidate, size_t windows, size_t stride,
                            odl_schur *schur, odl_arena *arena);

/* As odl_schur_add(), for an output at the tangent's time. */
void odl_pools_add(odl_pools *pools, const odl_tangent *tangent, size_t output,
                   const double *derivatives, double residual, double weight);

/* After all outputs at one of a window's `times`: empties its pools, if they end there. */
void odl_pools_pass(odl_pools *pools, const odl_tangent *tangent, size_t times);

#endif
