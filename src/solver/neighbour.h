/* Adaptive steps that suit a gradient as well as the state.
 *
 * The state's error says nothing of motions that the state does not make: at rest any step is
 * exact, while its derivative may be far from that of the flow. So a lane whose steps are long for
 * its Jacobian gains a neighbour, a displaced state that takes the same steps and must meet the
 * same tolerances. The displacement evolves as a sensitivity does, so modes that have died away
 * ask for stability alone. Nothing here is recorded. */
#ifndef ODL_SOLVER_NEIGHBOUR_H
#define ODL_SOLVER_NEIGHBOUR_H

#include "solver/tile.h"

typedef struct odl_neighbours odl_neighbours;

odl_neighbours *odl_neighbours_create(const odl_tile *tile, odl_arena *arena);

/* Raises squares [lanes], the errors of the step just tried, to what a gradient needs. The
 * neighbours move on in the lanes whose step then stands. Spoils ODL_STAGE. */
void odl_neighbours_judge(odl_tile *tile, const odl_steps *steps, double *squares);

#endif
