/* Choosing the hidden states and the weight decay by cross-validation on free runs. */
#ifndef ODL_FIT_SEARCH_H
#define ODL_FIT_SEARCH_H

#include "fit/folds.h"

/* A setting, with the model that each fold trained under it. Starts as {0}. */
typedef struct odl_choice {
    odl_hidden hidden;
    double decay;
    bool smooth;              /* see odl_candidate */
    double scores[ODL_FOLDS]; /* see odl_assess_score() */
    double score, misfit;     /* geometric means over the folds */
    odl_candidate models[ODL_FOLDS];
} odl_choice;

void odl_choice_release(odl_choice *choice);

typedef struct odl_search {
    odl_training *training;
    odl_network network;
    odl_row_ranges sample; /* the rows that the folds divide */
    odl_row_ranges kept[ODL_FOLDS], held_out[ODL_FOLDS];
    bool holds_out;         /* false if the data is too short, and training errors must serve */
    bool judges[ODL_FOLDS]; /* whether a fold has cells to score; without any it would seem perfect
                             */
    size_t judge_count;

    size_t warmup;
} odl_search;

odl_status odl_search_init(odl_search *search, odl_training *training, const odl_network *network,
                           odl_error *error);

/* Of held-out runs. Models without hidden states get a long one too, or noise in a first row would
 * count against them. */
size_t odl_search_warmup(const odl_search *search, odl_hidden hidden);

odl_status odl_search_run(const odl_search *search, odl_choice *best, odl_error *error);

#endif
