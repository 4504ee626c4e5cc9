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

/* Makes a state follow an input with this time constant, in its slope and its estimates. */
odl_status odl_make_lag(odl_candidate *candidate, size_t state, size_t input, double time,
                        odl_error *error);

/* The few arguments that a network reads at first. */
typedef struct odl_focus {
    size_t call, first, count;
    double sharpness; /* of its units, over what they had with all the arguments */
    double deviation; /* of the prior of the other arguments' weights */
} odl_focus;

/* Sets the other weights to zero. The evidence widens their prior again if they are needed. */
void odl_focus_network(odl_focus focus, odl_candidate *candidate);

/* Draws the weights into each hidden unit that has none, or that its prior has emptied. */
void odl_revive_units(odl_candidate *candidate, odl_random *random);

#endif
