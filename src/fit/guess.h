/* A first guess for a model whose first states are the measured columns. */
#ifndef ODL_FIT_GUESS_H
#define ODL_FIT_GUESS_H

#include "fit/candidate.h"

/* Fills the state estimates from the data. Gaps are bridged, and hidden states are the rates of
 * change of the measured ones, and then their rates in turn: the coordinates of Takens' embedding.
 */
odl_status odl_guess_states(odl_candidate *candidate, odl_error *error);

/* Only the measured states, over `ranges`. */
void odl_guess_columns(odl_row_ranges ranges, odl_candidate *candidate);

/* A candidate with the states and any direct term of `architecture`, but no network. Its slope best
 * explains the rates of change of those state estimates over `ranges`. */
odl_status odl_guess_linear(const odl_training *training, const odl_architecture *architecture,
                            const double *delays, odl_row_ranges ranges, odl_candidate *candidate,
                            odl_error *error);

#endif
