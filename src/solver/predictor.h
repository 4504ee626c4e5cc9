/* Where Newton's method starts. An adaptive step follows the polynomial through the stages of the
 * latest accepted step: beyond that step for the next one, and within it for a side step. */
#ifndef ODL_SOLVER_PREDICTOR_H
#define ODL_SOLVER_PREDICTOR_H

#include "solver/tile.h"

/* Keeps the stages of the lanes whose steps were accepted. */
void odl_predictor_remember(odl_tile *tile, const odl_steps *steps);

/* Guesses the states [states][lanes] a fraction `node` along the steps. */
void odl_predictor_guess(const odl_tile *tile, const odl_steps *steps, double node, double *states);

#endif
