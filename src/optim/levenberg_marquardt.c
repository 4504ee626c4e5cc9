/* Levenberg-Marquardt, with the damping updated as by Nielsen (1999).
 *
 * A network's cost lies in narrow curved valleys, which a straight step soon leaves. Corrections
 * that reuse the factored equations bend it back, at a fraction of the price of a new Jacobian. The
 * first of them is the geodesic acceleration of Transtrum and Sethna (2012). */
#include "base/arena.h"
#include "base/error.h"
#include "base/numbers.h"
#include "optim/objective.h"

enum { MOST_CORRECTIONS = 4, TRIES_PER_MODEL = 3, MOST_FAILURES = 12 };

static const double LEAST_DAMPING = 1e-16;

typedef struct state {
    const odl_objective *objective;
    double *x, *step, *trial, *best_trial;
    double cost, damping;
    size_t failures; /* in a row */
} state;

/* Leaves in s->best_trial the best of the step and its corrections. */
static odl_status follow_step(state *s, double predicted, double *best_cost) {
    const odl_objective *objective = s->objective;
    for (size_t corrections = 0;; corrections++) {
        double cost = INFINITY;
        odl_copy(s->trial, s->x, objective->size);
        odl_add_scaled(s->trial, 1, s->step, objective->size);
        ODL_TRY(objective->cost(objective->context, s->trial, &cost));
        if (!(cost < *best_cost))
            return ODL_OK;
        const double shortfall = cost - (s->cost - predicted), gain = *best_cost - cost;
        odl_copy(s->best_trial, s->trial, objective->size);
        *best_cost = cost;
        if (!objective->correct || corrections == MOST_CORRECTIONS || shortfall < 0.2 * predicted ||
            gain < 0.5 * shortfall)
            return ODL_OK;
        ODL_TRY(objective->correct(objective->context, s->x, s->step));
    }
}

static odl_status try_step(state *s) {
    const odl_objective *objective = s->objective;
    const double predicted = objective->propose(objective->context, s->damping, s->step);
    double cost = INFINITY;
    if (predicted > 0)
        ODL_TRY(follow_step(s, predicted, &cost));
    if (!(cost < s->cost)) {
        s->damping *= 2 + (double)s->failures++;
        return ODL_OK;
    }
    const double agreement = (s->cost - cost) / predicted;
    s->damping = fmax(s->damping * fmax(1 / 3., 1 - pow(2 * agreement - 1, 3)), LEAST_DAMPING);
    odl_copy(s->x, s->best_trial, objective->size);
    s->cost = cost;
    s->failures = 0;
    return ODL_OK;
}

odl_status odl_levenberg_marquardt(const odl_objective *objective, odl_stopping stopping,
                                   double *damping, double *x, double *cost, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    state s = {.objective = objective,
               .step = ODL_NEW(&arena, double, objective->size),
               .trial = ODL_NEW(&arena, double, objective->size),
               .best_trial = ODL_NEW(&arena, double, objective->size),
               .cost = INFINITY,
               .damping = *damping};
    s.x = x;
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    odl_cost_history history = {0};
    double progress = 1; /* the cost, had the problem never been re-weighed */
    size_t left = stopping.iterations;
    const odl_loop_state loop = {{{&left, sizeof left},
                                  {&history, sizeof history},
                                  {&progress, sizeof progress},
                                  {&s.failures, sizeof s.failures},
                                  {&s.cost, sizeof s.cost},
                                  {&s.damping, sizeof s.damping},
                                  {damping, sizeof *damping},
                                  {x, objective->size * sizeof *x}}};
    odl_recall(&objective->hook, &loop);
    for (bool go_on = true; go_on && left > 0 && s.failures < MOST_FAILURES;) {
        odl_note(&objective->hook, &loop, false);
        left--;
        ODL_TRY(objective->linearise(objective->context, x, s.damping, &s.cost));
        if (!isfinite(s.cost) ||
            (objective->has_converged && objective->has_converged(objective->context))) {
            left = 0;
            break;
        }
        const double before = s.cost;
        do
            ODL_TRY(try_step(&s));
        while (s.failures % TRIES_PER_MODEL != 0);
        if (s.failures > 0)
            continue;
        *damping = s.damping;
        go_on = objective->observe(objective->context, s.cost);
        if (odl_has_stalled(&history, progress *= s.cost / before, stopping.least_gain))
            left = 0;
    }
    odl_note(&objective->hook, &loop, true);
    *cost = s.cost;
    return ODL_OK;
}
