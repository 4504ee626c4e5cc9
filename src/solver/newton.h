/* Implicit stages: Newton's method, and derivatives by the implicit function theorem. */
#ifndef ODL_SOLVER_NEWTON_H
#define ODL_SOLVER_NEWTON_H

#include "base/lu.h"
#include "solver/tile.h"

typedef struct odl_newton odl_newton;

odl_newton *odl_newton_create(const odl_tile *tile, odl_arena *arena);

/* Finds a block's slopes from its bases, where `step` [lanes] is the h of its equations. Sets the
 * `fault` of lanes that do not converge. */
void odl_newton_solve(odl_tile *tile, const odl_block *block, const odl_steps *steps,
                      const double *step);

/* Keeps what accepted adaptive steps can teach the next ones. Rejected steps and side steps leave
 * no trace. */
void odl_newton_remember(odl_tile *tile, const odl_steps *steps);

/* Multiplies one lane of `values` [states][lanes] by (I - step J)^-1, with J from its last stage.
 */
void odl_newton_filter(odl_tile *tile, size_t lane, double step, double *values);

/* An ODL_COUPLE says that a change in the evaluated slopes, dk, becomes M^-1 dk in the solved ones.
 * This factors one lane's M, and gives a vector [block size][states] to solve with. */
const odl_lu *odl_newton_coupling(odl_tile *tile, const odl_operation *couple, size_t lane,
                                  double **vector);

#endif
