/* The few trials that are worth showing. */
#ifndef ODL_DISCOVER_SHORTLIST_H
#define ODL_DISCOVER_SHORTLIST_H

#include "discover/standings.h"
#include "discover/tuning.h"

typedef struct odl_listed {
    const odl_judged *judged;
    bool is_rival;
} odl_listed;

/* From simple to accurate. */
typedef struct odl_shortlist {
    size_t count;
    odl_listed items[1 + ODL_LISTED_RIVALS + ODL_LISTED_SIMPLER + 1];
} odl_shortlist;

/* The best, its rivals, some simpler ones and a more accurate one. */
odl_status odl_shortlist_make(const odl_standings *standings, odl_shortlist *list,
                              odl_error *error);

#endif
