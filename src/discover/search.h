/* The search for the formulas of the least score, which is minus twice their log posterior:
 *
 *     deviance / correlation  +  the cost of naming the terms  +  parameters log(cells /
 * correlation)
 *
 * The last two grow where the parameters are many beside the cells. The correlation is that of the
 * residuals of the most accurate trial. Each round takes the best trial that has had none, lets the
 * linear model about it offer other formulas, and fits those. */
#ifndef ODL_DISCOVER_SEARCH_H
#define ODL_DISCOVER_SEARCH_H

#include "discover/reference.h"

typedef struct odl_judged {
    odl_formula_trial trial;
    uint64_t key;
    double cost;       /* of naming its terms */
    size_t parameters; /* of its formulas */
    double crowding;   /* the factor of its penalty */
    bool has_had_round;
} odl_judged;

/* Starts as {task}. */
typedef struct odl_standings {
    const odl_task *task;
    odl_arena arena;
    ODL_LIST(odl_judged) trials;
    odl_point_set points; /* some of those of the first reference */
    double correlation;
    size_t best; /* ODL_NONE until a trial has been solved */
} odl_standings;

void odl_standings_release(odl_standings *standings);

static inline const odl_judged *odl_best_judged(const odl_standings *standings) {
    return &standings->trials.items[standings->best];
}

/* All of the score but the deviance. */
double odl_penalty(const odl_standings *standings, const odl_judged *judged);
double odl_score_of(const odl_standings *standings, const odl_judged *judged);

/* It winds up when it is asked to stop, and may have trials even if it is cancelled. */
odl_status odl_formulas_search(const odl_reference *network, odl_standings *standings,
                               odl_error *error);

#endif
