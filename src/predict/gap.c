#include "predict/gap.h"

#include "base/error.h"
#include "solver/clock.h"
#include "solver/method.h"

/* Of values [run->rows], `stride` apart. */
static double spread_over(const odl_run *run, const double *values, size_t stride) {
    /* Moments are taken in units of the largest value, where no square can overflow or vanish. */
    double size = DBL_MIN, mean = 0, variance = 0;
    for (size_t r = 0; r < run->rows; r++)
        size = odl_larger(fabs(values[r * stride]), size);
    for (size_t r = 0; r < run->rows; r++)
        mean += (values[r * stride] - values[0]) / size / (double)run->rows;
    for (size_t r = 0; r < run->rows; r++)
        variance += odl_square((values[r * stride] - values[0]) / size - mean) / (double)run->rows;
    /* A state at rest trembles by its rounding, which is no yardstick. */
    const double rounding = run->model->precision == ODL_F32 ? FLT_EPSILON : DBL_EPSILON;
    if (variance == 0)
        return 1;
    return sqrt(variance) < 16 * rounding ? size : size * fmax(sqrt(variance), 1e4 * rounding);
}

double odl_gap_spread(const odl_run *run, size_t output) {
    const odl_column_record *record = &run->model->records[output];
    return run->model->saw_data
               ? record->spread / record->scale
               : spread_over(run, run->values.outputs + output, run->values.output_stride);
}

double odl_state_spread(const odl_run *run, size_t state) {
    return odl_model_state_is_column(run->model, state)
               ? odl_gap_spread(run, state)
               : spread_over(run, run->values.states + state, run->values.state_count);
}

double odl_gap_in(const odl_run *units, const odl_run *a, const odl_run *b) {
    const size_t outputs = a->model->columns.state_count;
    double sum = 0;
    for (size_t i = 0; i < outputs; i++) {
        const double spread = odl_gap_spread(units, i);
        for (size_t k = 0; k < a->count; k++) {
            const odl_targets targets = odl_targets_of(&b->trajectories[k], outputs);
            for (size_t row = 0; row < targets.rows; row++)
                sum += odl_square(odl_residual(&a->trajectories[k], &targets, row, i) / spread);
        }
    }
    return isnan(sum) ? INFINITY : sqrt(sum / (double)(a->rows * outputs));
}

double odl_gap_between(const odl_run *a, const odl_run *b) {
    return odl_gap_in(a, a, b);
}

/* Moves to an implicit method if the explicit one finds the field stiff. */
static odl_status solve_accurately(odl_reference *r, odl_error *error) {
    const odl_status status = odl_run_solve(&r->run, &r->solver, ODL_F64, error);
    if (status != ODL_ERROR_STIFF)
        return status;
    r->solver.method = "radauIIA5";
    return odl_run_solve(&r->run, &r->solver, ODL_F64, error);
}

/* An absolute tolerance must be small beside every state, and an imported model's are unscaled. */
static double smallest_size(const odl_run *segments) {
    const size_t n = segments->model->graph.states;
    double smallest = 1;
    for (size_t i = 0; !segments->model->saw_data && i < n; i++) {
        double size = 0;
        for (size_t k = 0; k < segments->count; k++)
            size = fmax(size, fabs(segments->starts[k * n + i]));
        smallest = size > 0 ? fmin(smallest, size) : smallest;
    }
    return smallest;
}

odl_status odl_gap_reference(const odl_run *segments, double tolerance, odl_arena *arena,
                             odl_reference *reference, odl_error *error) {
    const odl_solver *own = &segments->model->solver;
    /* The uncertainty is really the error of the coarser solve, so a slow field can spare some. */
    const double margin = segments->model->callback ? 10 : 100;
    const double rtol = odl_clamp(tolerance / odl_square(margin), 1e-11, 1e-6);
    /* A model that was trained with an adaptive implicit method had a reason to be. */
    const bool stiff =
        own->step == 0 && odl_tableau_is_implicit(odl_method_find(own->method)->tableau);
    *reference = (odl_reference){.solver = {.method = stiff ? "radauIIA5" : "dopri5",
                                            .rtol = rtol,
                                            .atol = rtol * smallest_size(segments)},
                                 .uncertainty = NAN};
    odl_run coarser;
    ODL_TRY(odl_run_copy(segments, arena, &coarser, error));
    ODL_TRY(odl_run_copy(segments, arena, &reference->run, error));
    ODL_TRY(solve_accurately(reference, error));
    do {
        const odl_run finer = coarser;
        coarser = reference->run;
        reference->run = finer;
        reference->solver.rtol /= 100;
        reference->solver.atol /= 100;
        ODL_TRY(solve_accurately(reference, error));
        reference->uncertainty = odl_gap_between(&reference->run, &coarser);
    } while (reference->uncertainty > tolerance / margin && reference->solver.rtol > 5e-12);
    return ODL_OK;
}

double odl_run_span(const odl_run *run) {
    double span = 0;
    for (size_t k = 0; k < run->count; k++)
        span += odl_trajectory_span(&run->trajectories[k]);
    return span;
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
