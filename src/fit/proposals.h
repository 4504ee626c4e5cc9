/* The moves that the search tries from its best candidate so far. */
#ifndef ODL_FIT_PROPOSALS_H
#define ODL_FIT_PROPOSALS_H

#include "fit/openings.h"

/* Polynomials in place of the best network, which came about by `move`. */
odl_proposals odl_propose_polynomials(const odl_prospect *prospect, const odl_move *move,
                                      const odl_candidate *network);

odl_proposals odl_propose_more_training(const odl_move *move, const odl_candidate *best);

/* `best` came about by `move`. The moves that most often gain come first. */
odl_proposals odl_propose_next(const odl_prospect *prospect, const odl_move *move,
                               const odl_candidate *best);

/* Whether a system without inputs is followed so closely that it can have no more states. */
bool odl_has_whole_state(const odl_candidate *candidate);

/* For rows that span decades of time, the polynomial of continuation.h; else none. */
odl_proposals odl_propose_continuation(const odl_prospect *prospect);

#endif
