/* One fit, from its chosen settings to its finished model. */
#ifndef ODL_FIT_PLAN_H
#define ODL_FIT_PLAN_H

#include "fit/search.h"

typedef struct odl_plan {
    odl_training training;
    odl_optimizer optimizer;
    odl_network network;
    odl_search search;
    odl_choice choice;      /* has no models if there was no search */
    odl_row_ranges sample;  /* the rows on which restarts are tried */
    odl_row_ranges guarded; /* the rows over which gaps and horizons are measured */
    odl_candidate best;
    size_t window; /* of its last training */
} odl_plan;

/* Trains plan->best, and leaves its horizon, error and verdict in it. */
odl_status odl_plan_train(odl_plan *plan, odl_error *error);

/* Also leaves the model's effective step in it. */
odl_status odl_plan_summarise(odl_plan *plan, odl_fit_summary *summary, odl_error *error);

#endif
