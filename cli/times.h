/* The value of --times. */
#ifndef CLI_TIMES_H
#define CLI_TIMES_H

#include "support.h"

/* Reads "start:stop:step" or "a,b,c" into times [count] in `unit`, which last until the program
 * ends. */
odl_status parse_times(const char *text, odl_time_unit unit, double **times, size_t *count,
                       odl_error *error);

#endif
