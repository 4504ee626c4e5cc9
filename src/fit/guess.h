/* Where training starts from. */
#ifndef ODL_FIT_GUESS_H
#define ODL_FIT_GUESS_H

#include "base/random.h"
#include "fit/training.h"

/* Fills the state estimates from the data: gaps are bridged, and hidden states are the rates of
 * change of the measured ones (and then their rates in turn), which is what a partly measured
 * system hides. */
odl_status odl_guess_states(const odl_training *training, odl_candidate *candidate,
                            odl_error *error);

/* Guesses the state estimates outside `seen`, in the coordinates that training has given the hidden
 * states.
 */
odl_status odl_guess_unseen_rows(const odl_training *training, odl_row_ranges seen,
                                 odl_candidate *candidate, odl_error *error);

/* Gives a network without hidden layers the weights that best explain the state estimates's rates
 * of change over `ranges`. */
odl_status odl_guess_affine(const odl_training *training, odl_row_ranges ranges,
                            odl_candidate *candidate, odl_error *error);

/* Gives new random weights to the hidden units that have none, or that decay has emptied. Their
 * weights out are zero, so they begin by adding nothing. */
void odl_guess_dead_units(odl_model *model, odl_random *random);

/* All weights from N(0, 0.1^2), and zero biases. */
void odl_guess_plain(odl_model *model, odl_random *random);

/* A candidate with `network`, and no state estimates yet. The weights of `affine` become its linear
 * term, if it has one, and that term's prior mean. */
odl_status odl_guess_widened(const odl_training *training, const odl_candidate *affine,
                             const odl_network *network, odl_random *random, odl_candidate *widened,
                             odl_error *error);

#endif
