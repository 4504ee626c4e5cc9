/* Which rows a search trains on, and which it holds out. */
#ifndef ODL_FIT_FOLDS_H
#define ODL_FIT_FOLDS_H

#include "fit/training.h"

enum { ODL_FOLDS = 4 };

/* At most about `rows` of the data, in ranges spread evenly over it. */
odl_row_ranges odl_folds_sample(const odl_training *training, size_t rows, odl_arena *arena);

/* Holds out part `fold` of ODL_FOLDS: whole ranges if there are enough, else a piece of each.
 * Too few rows leave `held_out` empty. */
void odl_folds_split(odl_row_ranges all, size_t fold, odl_arena *arena, odl_row_ranges *kept,
                     odl_row_ranges *held_out);

#endif
