/* New formulas for each slot, from the linear model about a reference. */
#ifndef ODL_DISCOVER_OFFERS_H
#define ODL_DISCOVER_OFFERS_H

#include "discover/polish.h"

typedef struct odl_offer_plan {
    double memory;      /* see odl_response_create() */
    double correlation; /* the cells that count as one */
} odl_offer_plan;

/* What a parameter costs under the Bayesian information criterion. */
static inline double odl_parameter_cost(const odl_task *task, double correlation) {
    return log(fmax((double)odl_task_grid(task)->cells / correlation, M_E * M_E));
}

/* Fills offers [plan_count][slots], each by cost. */
odl_status odl_offers_make(const odl_task *task, const odl_reference *reference,
                           const odl_offer_plan *plans, size_t plan_count, odl_arena *arena,
                           odl_offers *offers, odl_error *error);

#endif
