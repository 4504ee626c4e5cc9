/* A way of training. The plan starts it, and trains on until the model and its solver suit each
 * other. */
#ifndef ODL_FIT_WAY_H
#define ODL_FIT_WAY_H

#include "fit/plan.h"

struct odl_way {
    /* Sets the plan's optimizer, its best candidate, on all its rows and with a prior, and the
     * effort that is left. */
    odl_status (*start)(odl_plan *plan, odl_error *error);
    /* `effort` is a share of a full training. Leaves a prior, and a sound candidate even if it is
     * cancelled. */
    odl_status (*train)(const odl_plan *plan, double effort, odl_random *random,
                        odl_candidate *candidate, odl_error *error);
    /* After all training, it may put another candidate in the best one's place. May be NULL. */
    odl_status (*review)(odl_plan *plan, bool *replaced, odl_error *error);
};

extern const odl_way odl_way_of_shooting, odl_way_of_descent, odl_way_of_plain_recipe,
    odl_way_of_continuing;

/* Makes and trains the candidate of one restart. */
typedef odl_status odl_restart(const odl_plan *plan, size_t index, int threads, odl_random *random,
                               odl_candidate *made, odl_error *error);

/* Leaves the restart whose free runs are best in plan->best. */
odl_status odl_best_of_restarts(odl_plan *plan, odl_restart *restart, odl_error *error);

#endif
