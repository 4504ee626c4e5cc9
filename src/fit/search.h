/* Choosing the hidden states and the weight decay by cross-validation on free runs. */
#ifndef ODL_FIT_SEARCH_H
#define ODL_FIT_SEARCH_H

#include "fit/folds.h"
#include "fit/shooting.h"

/* A setting, with the model that each fold trained under it. Starts as {0}. */
typedef struct odl_choice {
    size_t hidden_states;
    double decay;
    double score; /* see odl_assess_score() */
    odl_candidate models[ODL_FOLDS];
} odl_choice;

void odl_choice_release(odl_choice *choice);

typedef struct odl_search {
    odl_training *training;
    odl_network network;
    odl_stretches sample; /* the rows that the folds divide */
    odl_stretches kept[ODL_FOLDS], held_out[ODL_FOLDS];
    bool holds_out; /* false if the data is too short, and training errors must serve */
    size_t warmup;  /* of held-out runs: the same for every setting */
} odl_search;

odl_status odl_search_init(odl_search *search, odl_training *training, const odl_network *network,
                           odl_error *error);

odl_status odl_search_run(const odl_search *search, odl_choice *best, odl_error *error);

/* A candidate without hidden layers, fitted over `stretches`. */
odl_status odl_fit_affine(odl_training *training, odl_stretches stretches, size_t hidden_states,
                          int threads, odl_candidate *affine, odl_error *error);

/* Roughly the processor cycles that a Levenberg-Marquardt iteration spends on each row. */
double odl_work_per_row(const odl_training *training, const odl_layout *layout);

#endif
