/* One attempt at a fit: from screened data to a trained model that suits its solver. */
#ifndef ODL_FIT_PLAN_H
#define ODL_FIT_PLAN_H

#include "fit/ladder.h"
#include "fit/screening.h"

typedef struct odl_way odl_way;

/* Its parts point at each other, so it is never moved. */
typedef struct odl_plan {
    odl_arena arena;
    odl_screening screening;
    const odl_way *way;
    odl_training training;        /* of the screened data */
    odl_training thinned, sample; /* views of it for the search; {0} where it is small enough */
    odl_training unseen;          /* rows beside the sample, which judge what was fitted to it */
    odl_row_ranges guarded;       /* the rows over which gaps and horizons are measured */
    double work;                  /* cycles for the search and the training after it */

    odl_ladder ladder;      /* has no rungs if there was no search */
    size_t searched_warmup; /* of the ladder's best, in the rows that it saw */
    odl_candidate best;
    double effort_left;    /* the share of a full training that `best` still lacks */
    bool is_short_of_data; /* so `best` is trained no more than its solver demands */
    odl_optimizer optimizer;
} odl_plan;

/* Even a plan that fails or is cancelled may have a best candidate, and has to be freed. */
odl_status odl_plan_run(odl_fit_context *fit, const odl_data *data, const odl_screening *screening,
                        odl_plan **made, odl_error *error);

/* Frees *plan, which may be NULL, and sets it to NULL. */
void odl_plan_clear(odl_plan **plan);

#define ODL_SCOPED_PLAN(name) __attribute__((cleanup(odl_plan_clear))) odl_plan *name = NULL

#endif
