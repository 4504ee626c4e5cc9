/* The formulas that have been tried, ranked by a score that is minus twice their log posterior:
 *
 *     deviance / correlation + cost of naming the terms + parameters log(cells / correlation)
 *
 * The last two grow where the parameters are many beside the cells. The correlation is that of the
 * residuals of the most accurate trial. */
#ifndef ODL_DISCOVER_STANDINGS_H
#define ODL_DISCOVER_STANDINGS_H

#include "discover/trial.h"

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

/* Whether the data cannot tell it from the best: its score is close, or it fits as well and is
 * about as simple, so that the prior alone has decided. */
bool odl_is_close(const odl_standings *standings, const odl_judged *judged);

/* Once the search has ended, makes the plainest of those with about the least score the best. */
void odl_standings_prefer_plain(odl_standings *standings);

/* The trials from `first` on, which are still to be fitted. */
typedef struct odl_batch {
    odl_standings *standings;
    size_t first;
} odl_batch;

static inline odl_batch odl_batch_begin(odl_standings *standings) {
    return (odl_batch){standings, standings->trials.count};
}

/* Adds a trial that starts from another's values, or gives false. Formulas get a second trial if
 * the first fell far short of what is now expected of them, as when their inner parameters were in
 * another valley. `expected` is a deviance, or infinite. */
bool odl_batch_enter(const odl_batch *batch, const odl_formula_trial *from, odl_formulas formulas,
                     double expected);

/* Fits its trials, and ranks all. */
odl_status odl_batch_fit(odl_batch *batch, odl_error *error);

#endif
