/* Writing the outputs that a tile's lanes have come to. */
#ifndef ODL_SOLVER_OUTPUT_H
#define ODL_SOLVER_OUTPUT_H

#include "solver/tile.h"

/* Does an ODL_EMIT, and records it. */
void odl_output_emit(odl_tile *tile, odl_array source, size_t degree, const odl_output_span *spans);

/* Writes those at the lanes' present times, and stops the lanes that have written their last. */
void odl_output_reached(odl_tile *tile);

/* Writes those strictly inside the accepted steps. An interpolant gives them all at once, but a
 * side step only the next of each lane. Returns whether any are left for another call. */
bool odl_output_inside(odl_tile *tile, const odl_steps *steps);

#endif
