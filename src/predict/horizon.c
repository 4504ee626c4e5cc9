#include "predict/horizon.h"

#include "base/error.h"
#include "base/random.h"

/* In spreads: well above float32's rounding, and still small after chaos has shown itself. */
static const double NUDGE = 1e-5;
/* A run is chaotic once a nudge has grown by more than the first factor, plus the second for each
 * spread that the state has travelled. A drift in phase, which is linear, stays below that. */
static const double CHAOTIC_GROWTH = 30, DRIFT_GROWTH = 3;
/* Its horizon is then where the nudge had grown by this. */
static const double GROWTH_AT_HORIZON = 10;

static double distance(const double *a, const double *b, const double *spreads, size_t n) {
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += odl_square((a[i] - b[i]) / spreads[i]);
    return sqrt(sum / (double)n);
}

/* A start that is small beside its run gets a nudge as small, or plain growth would pass for chaos.
 */
static void nudge(double *start, const double *spreads, size_t n, odl_random *random) {
    double size = 0;
    for (size_t i = 0; i < n; i++)
        size = fmax(size, fabs(start[i]) / spreads[i]);
    const double share = NUDGE * (size > 0 ? fmin(size, 1) : 1);
    for (size_t i = 0; i < n; i++)
        start[i] += share * spreads[i] * (odl_random_below(random, 2) ? 1 : -1) *
                    (0.5 + odl_random_uniform(random));
}

static double horizon_of_segment(const odl_trajectory *plain, const odl_trajectory *nudged,
                                 const double *spreads, size_t n) {
    double travelled = 0, horizon = INFINITY;
    for (size_t o = 1; o < nudged->reached; o++) {
        const double *state = plain->states + o * n;
        const double growth = distance(state, nudged->states + o * n, spreads, n) / NUDGE;
        travelled += distance(state, state - n, spreads, n);
        if (growth > GROWTH_AT_HORIZON)
            horizon = fmin(horizon, plain->times[o] - plain->start_time);
        if (growth > CHAOTIC_GROWTH + DRIFT_GROWTH * travelled)
            return horizon;
    }
    return INFINITY;
}

odl_status odl_gap_horizon(const odl_run *solved, const odl_solver *solver, const odl_gauge *gauge,
                           double *horizon, odl_error *error) {
    const odl_model *model = solved->model;
    *horizon = model->horizon;
    /* Shorter runs could only hide a dependence that training has already found. */
    if (isfinite(*horizon) || model->verdict == ODL_DEPENDENT)
        return ODL_OK;
    ODL_SCOPED_ARENA(arena);
    const size_t n = model->graph.states;
    const double *spreads = odl_state_spreads(gauge, solved, &arena);
    odl_random random = odl_random_seeded(0, 0);
    odl_run nudged;
    ODL_TRY(odl_run_copy(solved, &arena, &nudged, error));
    for (size_t k = 0; k < nudged.count; k++)
        nudge(nudged.starts + k * n, spreads, n, &random);
    const odl_status status = odl_run_solve(&nudged, solver, model->precision, error);
    if (!odl_is_numerical_failure(status))
        ODL_TRY(status);
    for (size_t k = 0; k < nudged.count; k++)
        *horizon = fmin(*horizon, horizon_of_segment(&solved->trajectories[k],
                                                     &nudged.trajectories[k], spreads, n));
    return ODL_OK;
}

/* Writes the pieces of segment k into `cut` from place `at`, unless it has no room yet, and returns
 * their number. Neighbouring pieces share a row. */
static size_t cut_segment(const odl_run *run, size_t k, double horizon, const odl_run *cut,
                          size_t at) {
    const odl_trajectory *whole = &run->trajectories[k];
    const odl_segment segment = run->segments[k];
    size_t count = 0, first = 0, scored = segment.scored - segment.rows.first;
    do {
        const double until = whole->times[scored - 1] + horizon * (1 + 1e-9);
        const size_t within = odl_count_up_to(whole->times, whole->count, until);
        const size_t end = odl_min(odl_max(within, scored + 1), whole->count);
        if (cut->segments) {
            odl_trajectory *piece = &cut->trajectories[at + count];
            *piece = *whole;
            piece->times += first;
            piece->opens_series &= first == 0;
            piece->count = end - first;
            piece->start_time = first > 0 ? piece->times[0] : whole->start_time;
            cut->segments[at + count] = (odl_segment){
                {segment.rows.series, segment.rows.first + first, segment.rows.first + end},
                segment.rows.first + scored};
        }
        count++;
        first = end - 1;
        scored = end;
    } while (scored < whole->count);
    return count;
}

odl_status odl_gap_segments(const odl_run *solved, double horizon, odl_arena *arena, odl_run *cut,
                            odl_error *error) {
    const size_t n = solved->model->graph.states;
    const odl_run counting = {0};
    *cut = (odl_run){.model = solved->model, .threads = solved->threads};
    for (size_t k = 0; k < solved->count; k++)
        cut->count += cut_segment(solved, k, horizon, &counting, 0);
    cut->segments = ODL_NEW(arena, odl_segment, cut->count);
    cut->trajectories = ODL_NEW(arena, odl_trajectory, cut->count);
    for (size_t k = 0, at = 0; !arena->failed && k < solved->count; k++)
        at += cut_segment(solved, k, horizon, cut, at);
    ODL_TRY(odl_run_allocate(cut, arena, error));
    for (size_t k = 0, at = 0; k < solved->count; k++) {
        for (const size_t end = at + cut_segment(solved, k, horizon, &counting, 0); at < end;
             at++) {
            const size_t row = cut->segments[at].rows.first - solved->segments[k].rows.first;
            odl_copy(cut->starts + at * n, solved->trajectories[k].states + row * n, n);
        }
    }
    return ODL_OK;
}
