/* The search for the formulas of the least score. Each round starts from the best trial that has
 * had none, until several have brought nothing. */
#ifndef ODL_DISCOVER_SEARCH_H
#define ODL_DISCOVER_SEARCH_H

#include "discover/reference.h"
#include "discover/standings.h"

/* It winds up when it is asked to stop, and may have trials even if it is cancelled. */
odl_status odl_formulas_search(const odl_reference *network, odl_standings *standings,
                               odl_error *error);

#endif
