/* The levels of the sensors' and the process's noise that make a run's residuals likeliest. */
#ifndef ODL_ESTIMATE_LEVELS_H
#define ODL_ESTIMATE_LEVELS_H

#include "estimate/memory.h"

/* Sets the sensors' levels, the process noise with its axes in `arena`, and the interval, from the
 * first rows of a solved run. Where the likelihood is flat, the process noise is left at about the
 * most that it allows, so that a filter goes on heeding its measurements. */
odl_status odl_find_levels(const odl_run *run, const odl_scaled *scaled,
                           odl_uncertainty *uncertainty, odl_arena *arena, odl_error *error);

/* The same for a run whose residuals are white, which needs no search: they are the sensors' noise,
 * and the process's is what they could hide. */
void odl_set_white_levels(const odl_run *run, const odl_residual_noise *noise,
                          odl_uncertainty *uncertainty);

#endif
