/* Smaller data sets made from a user's, for a fit to work on. Each lives in `arena`, borrows from
 * the data that it was made from, and is NULL if the arena fails. */
#ifndef ODL_FIT_VIEWS_H
#define ODL_FIT_VIEWS_H

#include "model/scaled.h"

#include <odelock/fit.h>

/* Only the outputs with `is_kept` [outputs], or all if that is NULL, without the values of outliers
 * [count], and with the gaps in the inputs filled. */
const odl_data *odl_view_screened(const odl_data *data, const bool *is_kept,
                                  const odl_outlier *outliers, size_t count, odl_hold hold,
                                  odl_arena *arena);

/* Without the inputs that have is_idle [inputs]. */
const odl_data *odl_view_without_inputs(const odl_data *data, const bool *is_idle,
                                        odl_arena *arena);

/* A row for every `factor` rows, which is odd: the means of the outputs about it, and of the inputs
 * over the time that it holds for. */
const odl_data *odl_view_thinned(const odl_data *data, size_t factor, odl_hold hold,
                                 odl_arena *arena);

/* Each range as a series of its own. */
const odl_data *odl_view_pieces(const odl_data *data, odl_row_ranges ranges, odl_arena *arena);

#endif
