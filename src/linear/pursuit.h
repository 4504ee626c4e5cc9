/* The mode that a model lacks most, by matching pursuit: each of a row of poles is driven by each
 * input and by each run's start, and its responses are correlated with the residuals. */
#ifndef ODL_LINEAR_PURSUIT_H
#define ODL_LINEAR_PURSUIT_H

#include "linear/grid.h"

/* Sets the pole and the shape of `mode`, to a resonance or else to a real pole. The grid's outputs
 * are the residuals, and `noise` [m] weighs them. Returns the work, as in tuning.h. */
double odl_pursue(const odl_grid *grid, const odl_noise *noise, double span, bool resonance,
                  odl_mode *mode, odl_arena *arena);

#endif
