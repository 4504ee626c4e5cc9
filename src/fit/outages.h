/* Outages: stretches in which a logger missed an input that was on the move. Held across one, the
 * input is wrong, and a fit would bend its model to explain where the outputs went. */
#ifndef ODL_FIT_OUTAGES_H
#define ODL_FIT_OUTAGES_H

#include "model/scaled.h"

typedef struct odl_outages {
    size_t count;
    odl_row_ranges between; /* the rows to fit, in pieces; none if there is no outage */
} odl_outages;

/* Of the inputs without is_idle [inputs], which may be NULL. Only the longest count, if more would
 * leave pieces of under `rows` rows on average. The ranges live in `arena`. */
odl_status odl_find_outages(const odl_data *data, const bool *is_idle, size_t rows,
                            odl_arena *arena, odl_outages *outages, odl_error *error);

#endif
