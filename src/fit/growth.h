/* Making a larger candidate from a smaller one, so that it starts where that left off. */
#ifndef ODL_FIT_GROWTH_H
#define ODL_FIT_GROWTH_H

#include "base/random.h"
#include "fit/candidate.h"

/* A candidate of another architecture, with all the weights, priors and state estimates that it has
 * in common with `from`. New units get random weights in and none out, and new states are a lag or
 * resonances of a random mix of the other states and the inputs, which nothing reads yet. */
odl_status odl_grow(const odl_candidate *from, const odl_architecture *architecture,
                    odl_random *random, odl_candidate *grown, odl_error *error);

/* Likewise, but with the slope's network drawn afresh, on the linear model that `from` began as. */
odl_status odl_regrow(const odl_candidate *from, const odl_architecture *architecture,
                      odl_random *random, odl_candidate *grown, odl_error *error);

/* Gives the slope network's weights from the states the narrowest prior, as in a Hammerstein model.
 * The evidence widens it again if they are needed. */
void odl_blind_to_states(odl_candidate *candidate);

/* Draws the weights into each hidden unit that has none, or that its prior has emptied. */
void odl_revive_units(odl_candidate *candidate, odl_random *random);

#endif
