/* One round of the search: the linear model about a reference offers formulas, and those that
 * promise to come near the best are fitted. */
#ifndef ODL_DISCOVER_ROUND_H
#define ODL_DISCOVER_ROUND_H

#include "discover/reference.h"
#include "discover/standings.h"

/* `parent` is the trial whose reference this is, or ODL_NONE. */
odl_status odl_round_play(odl_standings *standings, const odl_reference *reference, size_t parent,
                          odl_error *error);

#endif
