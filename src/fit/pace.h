/* How fast a data set's outputs move. That sets the unit of time, the windows and the first step.
 */
#ifndef ODL_FIT_PACE_H
#define ODL_FIT_PACE_H

#include "fit/training.h"

/* Sets the training's lag and rows_per_change, and returns the time that those rows
 * take. */
double odl_find_pace(odl_training *training);

#endif
