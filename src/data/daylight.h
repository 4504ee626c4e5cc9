/* Daylight saving, in dates that name no zone. */
#ifndef ODL_DATA_DAYLIGHT_H
#define ODL_DATA_DAYLIGHT_H

#include "data/stamp.h"

#include <glib.h>

/* One series' dates as the clock on the wall showed them, in the file's order. */
typedef struct odl_wall_times {
    double *nanoseconds; /* [count], from `origin` */
    size_t count;
    odl_stamp origin;
} odl_wall_times;

/* The first row before which the clocks seem to have changed, or `count`. */
size_t odl_daylight_change(odl_wall_times wall, bool *went_back);

/* Turns the times into UTC. The order of the rows tells the two passes of a repeated hour apart.
 * Returns the first row whose time the zone skipped, or `count`. */
size_t odl_daylight_remove(odl_wall_times wall, GTimeZone *zone);

#endif
