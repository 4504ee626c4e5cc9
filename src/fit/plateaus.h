/* Plateaus: runs of one value that a logger wrote in place of measurements. */
#ifndef ODL_FIT_PLATEAUS_H
#define ODL_FIT_PLATEAUS_H

#include "fit/spikes.h"

/* The end of the run of equal values that begins at `first`, within its series. */
size_t odl_plateau_end(const odl_column_trace *trace, size_t first);

/* Sets is_faulty [count] for a code like -999: a lowest or highest value that fills some rows on
 * end, and lies `isolation` times the others' range away from them. Returns whether there is one.
 */
bool odl_find_codes(const odl_column_trace *trace, double isolation, bool *is_faulty);

/* Likewise where a sensor that was on the move stuck at its last reading. */
void odl_find_stuck(const odl_column_trace *trace, bool *is_faulty);

/* The rows that each reading fills, if the instrument is slower than the logger; else 1. The caller
 * checks the arena. */
size_t odl_rows_per_reading(const odl_column_trace *trace, odl_arena *arena);

#endif
