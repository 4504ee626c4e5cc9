/* Chooses each input's delay, and whether it has a direct term. */
#ifndef ODL_LINEAR_ONSETS_H
#define ODL_LINEAR_ONSETS_H

#include "linear/search.h"

/* Whether the user left an input's delay to the search. */
bool odl_has_free_delay(const odl_linear_problem *problem, size_t input);

/* First guesses [k] that respect what the user fixed. NULL if the arena fails. */
odl_onset *odl_guess_onsets(const odl_sample *sample, odl_arena *arena);

/* Moves a model's onsets by whole rows, an input at a time, while its BIC falls. The result is
 * the model itself if none moves. */
odl_status odl_tune_onsets(odl_search *search, const odl_modal **modal);

/* The same by fractions of a row, if that gains clearly. */
odl_status odl_split_onsets(odl_search *search, const odl_modal **modal);

#endif
