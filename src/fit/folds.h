/* Which rows a search trains on, and which it holds out. */
#ifndef ODL_FIT_FOLDS_H
#define ODL_FIT_FOLDS_H

#include "fit/training.h"

enum { ODL_FOLDS = 4 };

/* At most about `rows` of the data, in ranges spread evenly over it. */
odl_row_ranges odl_folds_sample(const odl_training *training, size_t rows, odl_arena *arena);

/* The same, in ranges of at most `length` rows. */
odl_row_ranges odl_folds_pieces(const odl_training *training, size_t rows, size_t length,
                                odl_arena *arena);

/* At most about `rows` of those that `sample` leaves, in long ranges spread evenly over them. */
odl_row_ranges odl_folds_beside(const odl_training *training, odl_row_ranges sample, size_t rows,
                                odl_arena *arena);

typedef struct odl_folds {
    size_t count;
    bool
        holds_out; /* if there are too few rows for that, each fold has all of them on both sides */
    odl_row_ranges kept[ODL_FOLDS], held_out[ODL_FOLDS];
} odl_folds;

/* Each fold holds out a quarter: whole series if there are enough, else a piece of each. Those that
 * would have nothing to score after `warmup` rows are left out. The caller checks the arena. */
odl_folds odl_folds_create(const odl_training *training, size_t warmup, odl_arena *arena);

/* Deals out the series of rows that no candidate trains on. The folds keep nothing. */
odl_folds odl_folds_deal(const odl_training *unseen, size_t warmup, odl_arena *arena);

/* Folds that hold nothing out, and judge on the rows that they train on. */
odl_folds odl_folds_whole(const odl_training *training);

#endif
