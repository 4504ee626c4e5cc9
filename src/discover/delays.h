/* How late the inputs act on formulas. */
#ifndef ODL_DISCOVER_DELAYS_H
#define ODL_DISCOVER_DELAYS_H

#include "discover/trial.h"

/* Moves delays [inputs] to where a trial's formulas fit best, by a compass search: a network's
 * hidden states may have taken over a part of each. Those that are 0 stay, as do those that
 * `given` [inputs] has in place of a NaN. */
odl_status odl_delays_refine(const odl_task *task, const odl_formula_trial *trial,
                             const double *given, double *delays, odl_error *error);

#endif
