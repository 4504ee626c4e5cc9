/* A linear model sees few states of a nonlinear plant, and often has a short delay in place of the
 * others. Training cannot move a delay, so the search offers to turn it back into a lag. */
#ifndef ODL_FIT_DELAYS_H
#define ODL_FIT_DELAYS_H

#include "fit/candidate.h"

/* The input with the longest delay that the fit chose; the number of inputs if there is none. */
size_t odl_latest_input(const odl_candidate *candidate);

/* Makes the last state, which nothing reads yet, a lag of that input. It takes over the input's
 * weights and the last rows of its delay, so the model's runs change little. */
odl_status odl_turn_delay_into_lag(odl_candidate *candidate, odl_error *error);

#endif
