/* Settles the unit of a sheet's times, against the model that it is read for or the first sheet. */
#ifndef ODL_DATA_TIMING_H
#define ODL_DATA_TIMING_H

#include "data/split.h"

typedef struct odl_timing {
    odl_time_unit written; /* what the sheet's numbers count */
    odl_time_unit counted; /* what they are converted to */
} odl_timing;

/* `stated` is the unit that the sheet itself gives, if any. `other` is what to call the options'
 * model in a message. Where only one of the two has a unit, they are taken to have the same, unless
 * their intervals between rows speak against that. */
odl_status odl_timing_settle(const odl_pieces *pieces, odl_time_unit stated,
                             const odl_table_options *options, const char *other,
                             odl_timing *timing, odl_error *error);

#endif
