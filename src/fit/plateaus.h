/* Plateaus: runs of one value that a logger wrote in place of measurements. */
#ifndef ODL_FIT_PLATEAUS_H
#define ODL_FIT_PLATEAUS_H

#include "fit/spikes.h"

/* The end of the run of equal values that begins at `first`, within its series. */
size_t odl_plateau_end(const odl_column_trace *trace, size_t first);

/* The least step between successive values, or infinity. */
double odl_resolution_of(const odl_column_trace *trace);

/* Whether loggers commonly write this for no value, as they do -999. */
bool odl_is_usual_code(double value);

/* Of the values without is_faulty [count], the lowest or the highest if it lies well apart from the
 * others, and is a usual code or fills some rows on end. Else NaN. */
double odl_find_code(const odl_column_trace *trace, const bool *is_faulty);

/* Sets is_faulty [count] where a sensor that was on the move stuck at its last reading. */
void odl_find_stuck(const odl_column_trace *trace, bool *is_faulty);

/* The rows that each reading fills, if the instrument is slower than the logger; else 1. The caller
 * checks the arena. */
size_t odl_rows_per_reading(const odl_column_trace *trace, odl_arena *arena);

#endif
