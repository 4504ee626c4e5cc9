/* The search of a default fit. It climbs from a linear model to networks, more states and longer
 * windows, and keeps a rung only if it wins on held-out runs. */
#ifndef ODL_FIT_LADDER_H
#define ODL_FIT_LADDER_H

#include "fit/assess.h"
#include "fit/proposals.h"
#include "fit/rung.h"

/* Starts as {0}. */
typedef struct odl_ladder {
    odl_arena arena;
    odl_prospect prospect;
    const odl_training *unseen; /* rows beside those of the search, or NULL; see odl_search_rows */
    odl_folds folds;
    size_t warmup; /* of every held-out run, unless a rung's series start alike */
    double work, work_left;
    size_t rounds;
    unsigned hopeless; /* the set of the kinds of openings that have fitted far worse than others */
    odl_rung linear, network; /* the best of each; either may have no folds */
} odl_ladder;

typedef struct odl_search_rows {
    odl_linear_result linear; /* of the linear search, which takes its own sample */
    const odl_training *seen; /* on which networks are trained: all, or a sample */
    /* NULL, or rows beside the sample. They take the place of folds, so nothing is refitted. */
    const odl_training *unseen;
} odl_search_rows;

/* `network` is as in odl_prospect, and `work` is in cycles. Even a climb that is cancelled may
 * leave a best rung. */
odl_status odl_ladder_climb(odl_search_rows rows, const odl_network *network, double work,
                            odl_ladder *ladder, odl_error *error);

/* NULL if there is none. */
const odl_rung *odl_ladder_best(const odl_ladder *ladder);

/* The held-out runs of a fold. */
odl_fit_trial odl_ladder_trial(const odl_ladder *ladder, const odl_rung *rung, size_t fold,
                               int threads);

/* The score of the rung's model of all rows, run over them from the series' first rows. */
odl_status odl_ladder_score_whole(const odl_ladder *ladder, const odl_rung *rung, size_t warmup,
                                  int threads, double *score, odl_error *error);

/* The shortest warm-up from which the best rung's held-out runs are nearly as good as from the safe
 * one. */
odl_status odl_ladder_warmup(const odl_ladder *ladder, size_t *warmup, odl_error *error);

/* Notes in the trace that another attempt did better. */
void odl_ladder_set_aside(const odl_ladder *ladder);

/* Leaves the linear rung as the best. */
void odl_ladder_drop_network(odl_ladder *ladder);

void odl_ladder_release(odl_ladder *ladder);

#endif
