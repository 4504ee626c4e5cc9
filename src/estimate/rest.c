#include "estimate/rest.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/watch.h"
#include "model/run.h"
#include "model/states.h"

enum {
    MOST_STEPS = 300, /* of one search; a triple root takes some 80 */
    TRIM_STEPS = 20,
    MOST_LEGS = 48,
    STEPS_OF_A_LEG = 10000, /* a run that needs more goes round and round */
    HALVINGS = 60,          /* leave a double's rounding of a distance */
};

/* Steps in time, as multiples of 1 / |A|: the first of a search along the flow, that of any other,
 * and the longest. */
static const double FLOW_STEP = 0.1, NEWTON_STEP = 1e3, LONGEST_STEP = 1e12;
/* As shares of the state's size: the longest move, and a slope times 1 / |A| that is zero. */
static const double LONGEST_MOVE = 0.5, AT_REST = 1e-13;
/* Likewise, a slope that is zero beside its own row of A. Terms that cancel leave it more rounding.
 */
static const double EACH_AT_REST = 1e-9;
/* Of a run to a continuum: its tolerances, and the factor by which each leg is longer. */
static const double RUN_RTOL = 1e-9, RUN_ATOL = 1e-13, LONGER = 4;
static const double RUN_AWAY = 1e9;
/* Of a scaled input, for the slopes' derivatives by it. */
static const double NUDGE = 1e-6;

/* The inputs held for ever, without doses. The caller checks the arena. */
static const odl_signal *held_inputs(const odl_model *model, const double *inputs,
                                     odl_arena *arena) {
    static const double zero = 0;
    const size_t count = model->columns.input_count;
    double *held = ODL_NEW(arena, double, count);
    if (arena->failed)
        return NULL;
    for (size_t i = 0; i < count; i++)
        held[i] = model->records[model->columns.state_count + i].timing.is_dose ? 0 : inputs[i];
    return odl_model_signal(model, (odl_samples){1, count, 0, &zero, held, ODL_HOLD_ZERO}, arena);
}

odl_seeker odl_seeker_create(const odl_model *model, double time, const double *inputs,
                             odl_arena *arena) {
    const size_t n = model->graph.states;
    const odl_seeker s = {
        .model = model,
        .n = n,
        .slope = odl_probe_create(&model->graph, model->slope, model->parameters, arena),
        .jacobian = ODL_NEW(arena, double, odl_padded(n * n)),
        .signal = held_inputs(model, inputs, arena),
        .usual_slopes = ODL_NEW(arena, double, n),
        .paces = ODL_NEW(arena, double, n),
        .from = ODL_NEW(arena, double, n),
        .step = ODL_NEW(arena, double, n),
        .lu = {n, ODL_NEW(arena, double, (n * n)), ODL_NEW(arena, size_t, n)},
        .arena = arena};
    if (arena->failed)
        return s;
    odl_probe_evaluate(&s.slope, NULL);
    odl_copy(s.usual_slopes, s.slope.results, n);
    odl_scale_inputs(model, time, inputs, s.slope.inputs);
    return s;
}

static double residual_of(const odl_seeker *s) {
    double most = 0;
    for (size_t i = 0; i < s->n; i++)
        most = isnan(s->slope.results[i]) ? INFINITY
                                          : fmax(most, fabs(s->slope.results[i]) / s->paces[i]);
    return most;
}

/* Sets the LU's matrix to shift I - A, with each row of A divided by its pace. */
static void set_matrix(const odl_seeker *s, double shift) {
    for (size_t r = 0; r < s->n; r++)
        for (size_t c = 0; c < s->n; c++)
            s->lu.matrix[r * s->n + c] = (r == c) * shift - s->jacobian[r * s->n + c] / s->paces[r];
}

/* Tries the step (diag(paces) / h - A) step = slope, and keeps it unless the residual doubles. */
static bool try_step(const odl_seeker *s, double h, double residual, double size) {
    const size_t n = s->n;
    set_matrix(s, 1 / h);
    if (!odl_lu_factor(&s->lu))
        return false;
    odl_copy(s->from, s->slope.states, n);
    for (size_t i = 0; i < n; i++)
        s->step[i] = s->slope.results[i] / s->paces[i];
    odl_lu_solve(&s->lu, s->step);
    odl_add_scaled(s->slope.states, fmin(LONGEST_MOVE * size / odl_largest(s->step, n), 1), s->step,
                   n);
    odl_probe_evaluate(&s->slope, NULL);
    if (residual_of(s) <= 2 * residual)
        return true;
    odl_copy(s->slope.states, s->from, n);
    return false;
}

/* The largest of a state's row of A. If there is none, the state only adds up flows, which
 * balance to the rounding of their usual size. */
static double pace_of(const odl_seeker *s, size_t i) {
    const double rate = odl_largest(s->jacobian + i * s->n, s->n);
    const double flow = fmax(fabs(s->slope.results[i]),
                             isfinite(s->usual_slopes[i]) ? fabs(s->usual_slopes[i]) : 0);
    return rate > 0 ? rate : flow > 0 ? flow : 1;
}

/* In the model's own time, or with each state `at_own_pace`, which makes all as fast. */
static bool come_to_rest(const odl_seeker *s, double step, bool at_own_pace) {
    for (size_t k = 0; k < MOST_STEPS && !odl_must_stop(); k++) {
        odl_probe_evaluate(&s->slope, &(odl_jacobians){.by_state = s->jacobian});
        for (size_t i = 0; i < s->n; i++)
            s->paces[i] = at_own_pace ? pace_of(s, i) : 1;
        const double residual = residual_of(s),
                     rate = at_own_pace ? 1 : odl_largest(s->jacobian, s->n * s->n);
        const double size = fmax(odl_largest(s->slope.states, s->n), 1);
        if (isinf(residual + rate) || size > RUN_AWAY)
            return false;
        if (residual <= (at_own_pace ? EACH_AT_REST : AT_REST * rate * size))
            return true;
        const bool is_taken = try_step(s, step / (rate > 0 ? rate : residual), residual, size);
        step = is_taken ? fmin(2 * step, LONGEST_STEP) : step / 4;
    }
    return false;
}

/* A state that is far slower than the others is still on its way when they seem at rest, or when
 * the steps run out. */
bool odl_seek_rest(const odl_seeker *s, bool along_flow) {
    (void)come_to_rest(s, along_flow ? FLOW_STEP : NEWTON_STEP, false);
    return come_to_rest(s, NEWTON_STEP, true);
}

/* [n + 1], to be taken from the states and the input; NULL on failure. */
static const double *trim_step(const odl_seeker *s, double *input, odl_arena *arena) {
    const size_t n = s->n;
    const double held = *input;
    double *matrix = ODL_NEW(arena, double, (n * (n + 1)));
    *input += NUDGE;
    odl_probe_evaluate(&s->slope, NULL);
    odl_copy(s->step, s->slope.results, n);
    *input = held;
    odl_probe_evaluate(&s->slope, &(odl_jacobians){.by_state = s->jacobian});
    for (size_t i = 0; matrix && i < n; i++) {
        odl_copy(matrix + i * (n + 1), s->jacobian + i * n, n);
        matrix[i * (n + 1) + n] = (s->step[i] - s->slope.results[i]) / NUDGE;
    }
    return odl_matrix_least_squares(matrix, s->slope.results, n, n + 1, 1, arena);
}

void odl_trim(const odl_seeker *s, size_t input) {
    for (size_t k = 0; k < TRIM_STEPS && !odl_must_stop(); k++) {
        ODL_SCOPED_ARENA(arena);
        const double *step = trim_step(s, &s->slope.inputs[input], &arena);
        if (!step)
            return;
        odl_add_scaled(s->slope.states, -1, step, s->n);
        s->slope.inputs[input] -= step[s->n];
    }
}

bool odl_are_same_states(const odl_seeker *s, const double *state, const double *other) {
    odl_copy(s->step, other, s->n);
    odl_add_scaled(s->step, -1, state, s->n);
    return odl_largest(s->step, s->n) < ODL_SAME_STATE * fmax(odl_largest(state, s->n), 1);
}

/* Whether the slopes are still those in `step` with state i at `value`, where it stays. */
static bool has_same_slopes(const odl_seeker *s, size_t i, double value) {
    s->slope.states[i] = value;
    odl_probe_evaluate(&s->slope, NULL);
    for (size_t j = 0; j < s->n; j++)
        if (s->slope.results[j] != s->step[j])
            return false;
    return true;
}

/* A step can overshoot into a region where a state no longer acts, as below an empty tank's floor.
 * The flow from `seed` ends at that region's edge. */
void odl_return_to_edges(const odl_seeker *s, const double *seed) {
    odl_probe_evaluate(&s->slope, NULL);
    odl_copy(s->step, s->slope.results, s->n);
    for (size_t i = 0; i < s->n; i++) {
        double inside = s->slope.states[i], outside = seed[i];
        bool has_edge = true;
        for (size_t j = 0; j < s->n; j++)
            has_edge &= s->jacobian[j * s->n + i] == 0;
        has_edge = has_edge && !has_same_slopes(s, i, outside);
        for (size_t k = 0; has_edge && k < HALVINGS; k++) {
            const double middle = (inside + outside) / 2;
            *(has_same_slopes(s, i, middle) ? &inside : &outside) = middle;
        }
        s->slope.states[i] = inside;
    }
}

/* With each row at its own pace, a slow state does not make it so. */
bool odl_is_on_continuum(const odl_seeker *s) {
    ODL_SCOPED_ARENA(arena);
    const size_t n = s->n;
    size_t zeros = 0, still = 0;
    set_matrix(s, 0);
    const double *values = odl_matrix_svd(s->lu.matrix, n, n, &arena).values;
    for (size_t i = 0; values && i < n; i++) {
        zeros += values[i] <= ODL_ZERO_POLE * values[0];
        still += odl_stands_still(s->model, i);
    }
    s->arena->failed |= arena.failed;
    return zeros > still;
}

/* Where on a continuum the flow ends depends on its whole way, which the search's long steps cut
 * short: an epidemic would leave the wrong number untouched. So this solves from `seed` in ever
 * longer legs, until the run slows down beside a steady state. */
odl_status odl_run_to_rest(const odl_seeker *s, const double *seed, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_solver solver = {
        .method = "radauIIA5", .rtol = RUN_RTOL, .atol = RUN_ATOL, .max_steps = STEPS_OF_A_LEG};
    double span = s->model->time_scale, speed = 0;
    odl_trajectory leg = {.signal = s->signal, .times = &span, .count = 1};
    odl_run run = {.model = s->model, .threads = 1, .count = 1, .trajectories = &leg};
    const double *fallback = odl_arena_copy(&arena, s->slope.states, s->n, sizeof *seed);
    ODL_TRY(odl_run_allocate(&run, &arena, error));
    ODL_TRY(odl_solver_resolve(&solver, 0, error));
    odl_copy(run.starts, seed, s->n);
    for (size_t k = 0; k < MOST_LEGS; k++) {
        const odl_status status = odl_run_solve(&run, &solver, ODL_F64, error);
        if (odl_is_numerical_failure(status))
            break;
        ODL_TRY(status);
        odl_copy(run.starts, leg.states, s->n);
        odl_copy(s->slope.states, leg.states, s->n);
        odl_probe_evaluate(&s->slope, NULL);
        const double before = speed;
        speed = odl_largest(s->slope.results, s->n);
        if (speed <= before && odl_seek_rest(s, true) &&
            odl_are_same_states(s, s->slope.states, leg.states))
            return ODL_OK;
        span *= LONGER;
    }
    odl_copy(s->slope.states, fallback, s->n);
    (void)odl_seek_rest(s, false);
    return ODL_OK;
}
