#include "gap/gap.h"

#include "base/error.h"
#include "solver/clock.h"
#include "solver/method.h"

/* Writes the pieces of leg k into `cut` from place `at`, unless it has no room yet, and returns
 * their number. Neighbouring pieces share a row. */
static size_t cut_leg(const odl_run *run, size_t k, const odl_run *cut, size_t at) {
    const odl_trajectory *whole = &run->trajectories[k];
    const odl_leg leg = run->legs[k];
    size_t count = 0, first = 0, scored = leg.scored - leg.rows.first;
    do {
        const double until = whole->times[scored - 1] + run->model->horizon * (1 + 1e-9);
        const size_t within = odl_count_up_to(whole->times, whole->count, until);
        const size_t end = odl_min(odl_max(within, scored + 1), whole->count);
        if (cut->legs) {
            odl_trajectory *piece = &cut->trajectories[at + count];
            *piece = *whole;
            piece->times += first;
            piece->count = end - first;
            piece->start_time = first > 0 ? piece->times[0] : whole->start_time;
            cut->legs[at + count] =
                (odl_leg){{leg.rows.series, leg.rows.first + first, leg.rows.first + end},
                          leg.rows.first + scored};
        }
        count++;
        first = end - 1;
        scored = end;
    } while (scored < whole->count);
    return count;
}

odl_status odl_gap_legs(const odl_run *solved, odl_arena *arena, odl_run *cut, odl_error *error) {
    const size_t n = solved->model->layout.states;
    const odl_run counting = {0};
    *cut = (odl_run){.model = solved->model, .threads = solved->threads};
    for (size_t k = 0; k < solved->count; k++)
        cut->count += cut_leg(solved, k, &counting, 0);
    cut->legs = ODL_NEW(arena, odl_leg, cut->count);
    cut->trajectories = ODL_NEW(arena, odl_trajectory, cut->count);
    for (size_t k = 0, at = 0; !arena->failed && k < solved->count; k++)
        at += cut_leg(solved, k, cut, at);
    ODL_TRY(odl_run_allocate(cut, arena, error));
    for (size_t k = 0, at = 0; k < solved->count; k++) {
        for (const size_t end = at + cut_leg(solved, k, &counting, 0); at < end; at++) {
            const size_t row = cut->legs[at].rows.first - solved->legs[k].rows.first;
            odl_copy(cut->starts + at * n, solved->trajectories[k].outputs + row * n, n);
        }
    }
    return ODL_OK;
}

/* Of one state, in scaled units. */
static double spread_of(const odl_run *run, size_t state) {
    const odl_column_record *record = &run->model->records[state];
    if (odl_model_saw_data(run->model))
        return record->spread / record->scale;
    const size_t n = run->model->layout.states;
    const double *values = run->outputs + state;
    double mean = 0, variance = 0;
    for (size_t r = 0; r < run->rows; r++)
        mean += (values[r * n] - values[0]) / (double)run->rows;
    for (size_t r = 0; r < run->rows; r++)
        variance += odl_square(values[r * n] - values[0] - mean) / (double)run->rows;
    return variance > 0 ? sqrt(variance) : 1;
}

double odl_gap_between(const odl_run *a, const odl_run *b) {
    const size_t n = a->model->layout.states, measured = a->model->columns.state_count;
    double sum = 0;
    for (size_t i = 0; i < measured; i++) {
        const double spread = spread_of(a, i);
        for (size_t cell = i; cell < a->rows * n; cell += n)
            sum += odl_square((a->outputs[cell] - b->outputs[cell]) / spread);
    }
    return isnan(sum) ? INFINITY : sqrt(sum / (double)(a->rows * measured));
}

/* Moves `solver` to an implicit method if the explicit one finds the field stiff. */
static odl_status solve_accurately(const odl_run *run, odl_solver *solver, odl_error *error) {
    const odl_status status = odl_run_solve(run, solver, ODL_F64, error);
    if (status != ODL_ERROR_STIFF)
        return status;
    solver->method = "radauIIA5";
    return odl_run_solve(run, solver, ODL_F64, error);
}

/* An absolute tolerance must be small beside every state, and an imported model's are unscaled. */
static double smallest_size(const odl_run *legs) {
    const size_t n = legs->model->layout.states;
    double smallest = 1;
    for (size_t i = 0; !odl_model_saw_data(legs->model) && i < n; i++) {
        double size = 0;
        for (size_t k = 0; k < legs->count; k++)
            size = fmax(size, fabs(legs->starts[k * n + i]));
        smallest = size > 0 ? fmin(smallest, size) : smallest;
    }
    return smallest;
}

odl_status odl_gap_reference(const odl_run *legs, double tolerance, odl_arena *arena,
                             odl_reference *reference, odl_error *error) {
    const odl_solver *own = &legs->model->solver;
    const double rtol = odl_clamp(1e-4 * tolerance, 1e-11, 1e-6);
    odl_run coarser;
    ODL_TRY(odl_run_copy(legs, arena, &coarser, error));
    ODL_TRY(odl_run_copy(legs, arena, &reference->run, error));
    /* A model that was trained with an adaptive implicit method had a reason to be. */
    const bool stiff =
        own->step == 0 && odl_tableau_is_implicit(odl_method_find(own->method)->tableau);
    odl_solver *solver = &reference->solver;
    *solver = (odl_solver){
        .method = stiff ? "radauIIA5" : "dopri5", .rtol = rtol, .atol = rtol * smallest_size(legs)};
    ODL_TRY(solve_accurately(&reference->run, solver, error));
    do {
        const odl_run finer = coarser;
        coarser = reference->run;
        reference->run = finer;
        solver->rtol /= 100;
        solver->atol /= 100;
        ODL_TRY(solve_accurately(&reference->run, solver, error));
        reference->uncertainty = odl_gap_between(&reference->run, &coarser);
    } while (reference->uncertainty > tolerance / 100 && solver->rtol > 5e-12);
    return ODL_OK;
}

double odl_effective_step(const odl_trajectory *trajectories, size_t count, double step) {
    double time = 0, weighted = 0;
    for (size_t k = 0; step > 0 && k < count; k++) {
        const odl_trajectory *trajectory = &trajectories[k];
        const double last = trajectory->times[trajectory->count - 1];
        odl_clock clock =
            odl_clock_start(trajectory->signal, step, trajectory->origin, trajectory->start_time);
        while (clock.time < last - odl_clock_slack(&clock)) {
            /* Up to the next break: whole steps, and perhaps one cut short. */
            const bool breaks = clock.next_break <= last;
            const double span = (breaks ? clock.next_break : last) - clock.time;
            const double cut = breaks ? fmod(span, step) : 0;
            weighted += (span - cut) * step + cut * cut;
            time += span;
            odl_clock_advance(&clock, breaks ? clock.next_break : last);
        }
    }
    return time > 0 ? weighted / time : step;
}
