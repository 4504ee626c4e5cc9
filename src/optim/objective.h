/* What the minimisers ask of a problem. */
#ifndef ODL_OPTIM_OBJECTIVE_H
#define ODL_OPTIM_OBJECTIVE_H

#include "optim/hook.h"

/* A cost is infinite where the problem has none, and a minimiser backs away from there. Any status
 * other than ODL_OK ends the minimisation, with x at the best point so far. */
typedef struct odl_objective {
    size_t size;
    void *context;
    /* Called after each step that lowered the cost. Returns whether to go on. */
    bool (*observe)(void *context, double cost);

    /* For L-BFGS. */
    odl_status (*gradient)(void *context, const double *x, double *cost, double *gradient);

    /* For Levenberg-Marquardt. `linearise` builds a quadratic model at x. `propose` minimises it
     * with `damping` |step|^2 added, and gives the fall that it predicts, or 0 if it cannot.
     * `linearise` may first re-weigh the problem, which then holds until its next call. Some
     * unknowns may keep the damping that `linearise` was given. */
    odl_status (*cost)(void *context, const double *x, double *cost);
    odl_status (*linearise)(void *context, const double *x, double damping, double *cost);
    double (*propose)(void *context, double damping, double *step);
    /* Right after `cost` at x + step: bends the step to allow for the residuals' curvature. May be
     * NULL. */
    odl_status (*correct)(void *context, const double *x, double *step);

    odl_hook hook;

    /* Right after `linearise`: whether x is as good as is wanted. May be NULL. */
    bool (*has_converged)(void *context);
} odl_objective;

typedef struct odl_stopping {
    size_t iterations;
    double least_gain; /* stops once ten steps lower the cost by less than this share */
} odl_stopping;

/* Tells when progress has stalled. Starts as {0}. */
typedef struct odl_cost_history {
    size_t count;
    double costs[10];
} odl_cost_history;

static inline bool odl_has_stalled(odl_cost_history *history, double cost, double least_gain) {
    const size_t length = sizeof history->costs / sizeof history->costs[0],
                 count = history->count++;
    const bool slow = count >= length && cost > (1 - least_gain) * history->costs[count % length];
    const bool still =
        count >= 3 && cost > (1 - least_gain / 30) * history->costs[(count - 3) % length];
    history->costs[count % length] = cost;
    return slow || still;
}

/* Both leave the final cost in *cost, which is infinite if x had none to begin with. `damping` is
 * the first to try, and is left at the last that worked. */
odl_status odl_levenberg_marquardt(const odl_objective *objective, odl_stopping stopping,
                                   double *damping, double *x, double *cost, odl_error *error);
odl_status odl_lbfgs(const odl_objective *objective, odl_stopping stopping, double *x, double *cost,
                     odl_error *error);

#endif
