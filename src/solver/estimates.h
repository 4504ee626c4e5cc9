/* What step control learns by probing the field. Both need ODL_FIRST_SLOPE, spoil ODL_STAGE and
 * ODL_NEXT, and record nothing. */
#ifndef ODL_SOLVER_ESTIMATES_H
#define ODL_SOLVER_ESTIMATES_H

#include "solver/tile.h"

/* Gives each running lane that has no proposal for its step a first one. */
void odl_estimate_first_steps(odl_tile *tile);

/* The largest |lambda| among the eigenvalues of one lane's Jacobian, roughly. */
double odl_estimate_spectral_radius(odl_tile *tile, size_t lane);

#endif
