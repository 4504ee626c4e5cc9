/* L-BFGS (Liu and Nocedal 1989), with a bisecting search for the weak Wolfe conditions. */
#include "base/arena.h"
#include "base/error.h"
#include "base/numbers.h"
#include "optim/objective.h"

enum { MEMORY = 20, MOST_TRIALS = 25 };

typedef struct state {
    const odl_objective *objective;
    size_t size, pairs;      /* pairs so far; the latest MEMORY are kept */
    double *moves, *changes; /* [MEMORY][size]: of x and of the gradient */
    double *gradient, *direction, *trial, *trial_gradient; /* [size] */
    double cost, trial_cost;
} state;

static double *kept(const state *s, double *array, size_t age) {
    return array + (s->pairs - 1 - age) % MEMORY * s->size;
}

/* The two-loop recursion. Without history, a small step downhill. */
static void find_direction(const state *s) {
    const size_t n = s->size, count = odl_min(s->pairs, MEMORY);
    double *d = s->direction, along[MEMORY], curvatures[MEMORY];
    odl_copy(d, s->gradient, n);
    for (size_t age = 0; age < count; age++) {
        const double *move = kept(s, s->moves, age), *change = kept(s, s->changes, age);
        curvatures[age] = odl_dot(move, change, n);
        along[age] = odl_dot(move, d, n) / curvatures[age];
        odl_add_scaled(d, -along[age], change, n);
    }
    const double *latest = count > 0 ? kept(s, s->changes, 0) : s->gradient;
    const double scale = count > 0 ? curvatures[0] / odl_dot(latest, latest, n)
                                   : 0.01 / sqrt(odl_dot(latest, latest, n));
    for (size_t i = 0; i < n; i++)
        d[i] *= -scale;
    for (size_t age = count; age-- > 0;) {
        const double back = odl_dot(kept(s, s->changes, age), d, n) / curvatures[age];
        odl_add_scaled(d, -along[age] - back, kept(s, s->moves, age), n);
    }
}

/* Leaves in s->trial a point that meets the conditions, if `found`. */
static odl_status search_line(state *s, const double *x, bool *found) {
    const size_t n = s->size;
    const double slope = odl_dot(s->gradient, s->direction, n);
    double low = 0, high = INFINITY, step = 1;
    *found = false;
    for (size_t k = 0; slope < 0 && !*found && k < MOST_TRIALS; k++) {
        odl_copy(s->trial, x, n);
        odl_add_scaled(s->trial, step, s->direction, n);
        ODL_TRY(s->objective->gradient(s->objective->context, s->trial, &s->trial_cost,
                                       s->trial_gradient));
        if (!(s->trial_cost <= s->cost + 1e-4 * step * slope))
            high = step;
        else if (odl_dot(s->trial_gradient, s->direction, n) < 0.9 * slope)
            low = step;
        else
            *found = true;
        step = isinf(high) ? 3 * step : (low + high) / 2;
    }
    return ODL_OK;
}

static void accept_trial(state *s, double *x) {
    s->pairs++;
    double *move = kept(s, s->moves, 0), *change = kept(s, s->changes, 0);
    for (size_t i = 0; i < s->size; i++) {
        move[i] = s->trial[i] - x[i];
        change[i] = s->trial_gradient[i] - s->gradient[i];
    }
    odl_copy(x, s->trial, s->size);
    odl_copy(s->gradient, s->trial_gradient, s->size);
    s->cost = s->trial_cost;
}

odl_status odl_lbfgs(const odl_objective *objective, odl_stopping stopping, double *x, double *cost,
                     odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t n = objective->size;
    state s = {.objective = objective,
               .size = n,
               .moves = ODL_NEW(&arena, double, (MEMORY * n)),
               .changes = ODL_NEW(&arena, double, (MEMORY * n)),
               .gradient = ODL_NEW(&arena, double, n),
               .direction = ODL_NEW(&arena, double, n),
               .trial = ODL_NEW(&arena, double, n),
               .trial_gradient = ODL_NEW(&arena, double, n)};
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    odl_cost_history history = {0};
    size_t left = stopping.iterations;
    const size_t bytes = n * sizeof *x;
    enum { RESULT_SPANS = 3 };
    odl_loop_state loop = {{{&left, sizeof left},
                            {&s.cost, sizeof s.cost},
                            {x, bytes},
                            {&history, sizeof history},
                            {&s.pairs, sizeof s.pairs},
                            {s.gradient, bytes},
                            {s.moves, MEMORY * bytes},
                            {s.changes, MEMORY * bytes}}};
    if (!odl_recall(&objective->hook, &loop))
        ODL_TRY(objective->gradient(objective->context, x, &s.cost, s.gradient));
    for (bool go_on = isfinite(s.cost); go_on && left > 0;) {
        odl_note(&objective->hook, &loop, false);
        left--;
        bool found = false;
        find_direction(&s);
        ODL_TRY(search_line(&s, x, &found));
        if (!found) {
            left = s.pairs > 0 ? left : 0;
            s.pairs = 0; /* the history misleads: go downhill instead */
            continue;
        }
        accept_trial(&s, x);
        go_on = objective->observe(objective->context, s.cost) && isfinite(s.cost);
        if (odl_has_stalled(&history, s.cost, stopping.least_gain))
            left = 0;
    }
    for (size_t k = RESULT_SPANS; left == 0 && k < ODL_COUNT(loop.spans); k++)
        loop.spans[k].size = 0;
    odl_note(&objective->hook, &loop, true);
    *cost = s.cost;
    return ODL_OK;
}
