/* A first guess of the delays: the first lag of each input that a long ARX model cannot spare. */
#ifndef ODL_LINEAR_LAGS_H
#define ODL_LINEAR_LAGS_H

#include "linear/grid.h"

/* Fills first [k] from a grid of undelayed inputs, considering lags from `least` on. An input that
 * shows no effect gets 1, as in a plant with neither a delay nor a direct term. Noise hides the
 * small beginning of a response, so a guess is more often late than early. */
void odl_first_lags(const odl_grid *grid, size_t least, size_t *first, odl_arena *arena);

#endif
