#include "predict/cheapest.h"

#include "base/error.h"
#include "solver/method.h"

/* Iterations, Jacobians and factorisations of an implicit stage, in evaluations. */
static const double NEWTON_COST = 5;
/* Beyond so many states that is far too low. */
enum { MOST_STATES_FOR_CHEAP_NEWTON = 32 };
/* Lanes that adapt wait for each other, and their errors are less smooth in the weights. */
static const double ADAPTIVE_SURCHARGE = 1.5;

double odl_step_cost(const odl_solver *solver) {
    const odl_method *method = odl_method_find(solver->method);
    const odl_tableau *tableau = method->tableau;
    if (method->family != ODL_RUNGE_KUTTA)
        return method->family == ODL_ADAMS_MOULTON ? 1 + NEWTON_COST : 1;
    return (double)(tableau->stages - odl_tableau_is_fsal(tableau)) *
           (odl_tableau_is_implicit(tableau) ? NEWTON_COST : 1);
}

double odl_solve_cost(const odl_trajectory *trajectories, size_t count, const odl_solver *solver) {
    const odl_method *method = odl_method_find(solver->method);
    const double step = odl_step_cost(solver);
    const double side_step =
        method->family == ODL_RUNGE_KUTTA ? step : (double)method->tableau->stages - 1;
    double cost = 0;
    for (const odl_trajectory *t = trajectories; t < trajectories + count; t++)
        cost += (double)(t->steps + t->rejections) * step + (double)t->side_steps * side_step;
    return cost;
}

typedef struct ladder {
    const odl_reference *reference;
    odl_run trial;
    double allowed_share;
    double span; /* of all segments */
    double interval, longest_step;
    odl_priced_solver *best;
    double best_price;
} ladder;

/* Sets `done` if finer settings of this method need not be tried. */
static odl_status try_solver(ladder *l, odl_solver solver, bool *done, odl_error *error) {
    ODL_TRY(odl_solver_resolve(&solver, 0, error));
    const double per_step = odl_step_cost(&solver) * (solver.step > 0 ? 1 : ADAPTIVE_SURCHARGE);
    *done = solver.step > 0 && l->span / solver.step * per_step >= l->best_price;
    if (*done)
        return ODL_OK;
    odl_solver bounded = solver;
    bounded.max_steps = (size_t)(l->best_price / per_step) + 1;
    const odl_status status = odl_run_solve(&l->trial, &bounded, l->trial.model->precision, error);
    if (status != ODL_OK) {
        *done = solver.step == 0;
        return odl_is_numerical_failure(status) ? ODL_OK : status;
    }
    const bool will_do = odl_gap_share(odl_gap_between(l->reference->gauge, &l->reference->run,
                                                       &l->trial)) <= l->allowed_share;
    const double cost = odl_solve_cost(l->trial.trajectories, l->trial.count, &solver);
    const double price = cost * (solver.step > 0 ? 1 : ADAPTIVE_SURCHARGE);
    *done = will_do || price >= l->best_price;
    if (will_do && price < l->best_price) {
        *l->best = (odl_priced_solver){solver, cost};
        l->best_price = price;
    }
    return ODL_OK;
}

static odl_status climb_tolerances(ladder *l, const char *method, odl_error *error) {
    bool done = false;
    for (int digits = 4; !done && digits <= 11; digits++) {
        const double rtol = pow(10, -digits);
        ODL_TRY(try_solver(l, (odl_solver){.method = method, .rtol = rtol, .atol = rtol / 100},
                           &done, error));
    }
    return ODL_OK;
}

static odl_status climb_steps(ladder *l, const char *method, odl_error *error) {
    static const double parts[] = {1. / 16, 1. / 8, 1. / 4, 1. / 2, 1,  2,  3,
                                   4,       6,      8,      12,     16, 24, 32};
    bool done = false;
    for (size_t k = 0; !done && k < ODL_COUNT(parts); k++) {
        const odl_solver solver = {.method = method, .step = l->interval / parts[k]};
        if (solver.step <= l->longest_step)
            ODL_TRY(try_solver(l, solver, &done, error));
    }
    return ODL_OK;
}

odl_status odl_gap_cheapest_up_to(const odl_reference *reference, double allowed_share,
                                  double interval, double longest_step, odl_priced_solver *cheapest,
                                  odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_run *segments = &reference->run;
    *cheapest = (odl_priced_solver){.cost = NAN};
    /* Nothing much dearer than the reference is worth finding. */
    ladder l = {.reference = reference,
                .allowed_share = allowed_share,
                .span = odl_run_span(segments),
                .interval = interval,
                .longest_step = longest_step,
                .best = cheapest,
                .best_price = 3 * odl_solve_cost(segments->trajectories, segments->count,
                                                 &reference->solver) +
                              16 * (double)segments->rows};
    ODL_TRY(odl_run_copy(segments, &arena, &l.trial, error));
    /* The likely winners come first, and their prices cut the other ladders short. */
    const bool stiff = odl_tableau_is_implicit(odl_method_find(reference->solver.method)->tableau);
    ODL_TRY(climb_tolerances(&l, stiff ? "radauIIA5" : "dopri5", error));
    if (stiff || segments->model->graph.states <= MOST_STATES_FOR_CHEAP_NEWTON)
        ODL_TRY(climb_tolerances(&l, stiff ? "dopri5" : "radauIIA5", error));
    static const char *const fixed[] = {"rk4", "midpoint", "euler"};
    for (size_t m = 0; interval > 0 && m < ODL_COUNT(fixed); m++)
        ODL_TRY(climb_steps(&l, fixed[m], error));
    return ODL_OK;
}

odl_status odl_gap_cheapest(const odl_reference *reference, double allowed_share, double interval,
                            odl_priced_solver *cheapest, odl_error *error) {
    return odl_gap_cheapest_up_to(reference, allowed_share, interval, interval, cheapest, error);
}
