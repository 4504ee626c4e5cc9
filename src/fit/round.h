/* One round of the search: rival moves side by side, of which the best becomes the next rung. */
#ifndef ODL_FIT_ROUND_H
#define ODL_FIT_ROUND_H

#include "fit/ladder.h"

/* Tries the proposals, adds the kinds of those that bring nothing to the set `failed`, and leaves
 * the best rung in `holder`. If that has one already, the first proposal only trains it further,
 * and is what the others must beat. If it has none, moves from a candidate take the ladder's
 * network. */
odl_status odl_play_round(odl_ladder *ladder, odl_proposals proposals, odl_rung *holder,
                          unsigned *failed, odl_error *error);

#endif
