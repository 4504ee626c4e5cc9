/* Smaller data sets made from a user's, for a fit to work on. Each lives in `arena`, borrows from
 * the data that it was made from, and is NULL if the arena fails. */
#ifndef ODL_FIT_VIEWS_H
#define ODL_FIT_VIEWS_H

#include "model/scaled.h"

#include <odelock/fit.h>

/* Only the columns with keeps_state [outputs] and keeps_input [inputs]. */
const odl_data *odl_view_columns(const odl_data *data, const bool *keeps_state,
                                 const bool *keeps_input, odl_arena *arena);

/* With empty cells for outliers [count]. Like the next two, this is `data` itself if nothing
 * changes. */
const odl_data *odl_view_without_outliers(const odl_data *data, const odl_outlier *outliers,
                                          size_t count, odl_arena *arena);

/* With empty cells where an output with rows_per_reading [outputs] over 1 repeats the row before.
 */
const odl_data *odl_view_without_repeats(const odl_data *data, const size_t *rows_per_reading,
                                         odl_arena *arena);

/* With the inputs' empty cells filled. */
const odl_data *odl_view_filled(const odl_data *data, odl_hold hold, odl_arena *arena);

/* With each input's values cut into blocks and put in another order, within each series. */
const odl_data *odl_view_shuffled(const odl_data *data, odl_arena *arena);

/* A row for every `factor` rows, which is odd: the means of the outputs about it, and of the inputs
 * over the time that it holds for. */
const odl_data *odl_view_thinned(const odl_data *data, size_t factor, odl_hold hold,
                                 odl_arena *arena);

/* Each range as a series of its own. */
const odl_data *odl_view_pieces(const odl_data *data, odl_row_ranges ranges, odl_arena *arena);

#endif
