/* Levenberg-Marquardt, with the damping updated as by Nielsen (1999). */
#include "base/arena.h"
#include "base/error.h"
#include "base/numbers.h"
#include "optim/objective.h"

enum { TRIES_PER_MODEL = 3, MOST_FAILURES = 12 };

static const double LEAST_DAMPING = 1e-16;

typedef struct state {
    const odl_objective *objective;
    double *x, *trial;
    double cost, damping;
    size_t failures; /* in a row */
} state;

static odl_status try_step(state *s) {
    const odl_objective *objective = s->objective;
    const double predicted = objective->propose(objective->context, s->damping, s->trial);
    double cost = INFINITY;
    if (predicted > 0) {
        odl_add_scaled(s->trial, 1, s->x, objective->size);
        ODL_TRY(objective->cost(objective->context, s->trial, &cost));
    }
    if (!(cost < s->cost)) {
        s->damping *= 2 + (double)s->failures++;
        return ODL_OK;
    }
    const double agreement = (s->cost - cost) / predicted;
    s->damping = fmax(s->damping * fmax(1 / 3., 1 - pow(2 * agreement - 1, 3)), LEAST_DAMPING);
    odl_copy(s->x, s->trial, objective->size);
    s->cost = cost;
    s->failures = 0;
    return ODL_OK;
}

odl_status odl_levenberg_marquardt(const odl_objective *objective, odl_stopping stopping,
                                   double *damping, double *x, double *cost, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    state s = {objective, NULL, ODL_NEW(&arena, double, objective->size), INFINITY, *damping, 0};
    s.x = x;
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    odl_cost_history history = {0};
    for (size_t k = 0; k < stopping.iterations && s.failures < MOST_FAILURES; k++) {
        ODL_TRY(objective->linearise(objective->context, x, s.damping, &s.cost));
        if (!isfinite(s.cost))
            break;
        do
            ODL_TRY(try_step(&s));
        while (s.failures % TRIES_PER_MODEL != 0);
        if (s.failures > 0)
            continue;
        *damping = s.damping;
        if (!objective->observe(objective->context, s.cost) ||
            odl_has_stalled(&history, s.cost, stopping.least_gain))
            break;
    }
    *cost = s.cost;
    return ODL_OK;
}
