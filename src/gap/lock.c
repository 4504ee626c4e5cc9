#include "gap/lock.h"

#include "base/error.h"
#include "gap/gap.h"
#include "solver/method.h"

/* Jitter in the times of breaks moves the effective step by less than this share. */
static const double SAME_STEP = 0.02;

static odl_status complete_solver(const odl_model *model, double sample_interval, odl_solver *asked,
                                  odl_error *error) {
    const odl_solver *own = &model->solver;
    const bool adapts = asked->rtol != 0 || asked->atol != 0;
    if (!asked->method || odl_method_find(asked->method) == odl_method_find(own->method)) {
        asked->method = own->method;
        asked->step = asked->step != 0 || adapts ? asked->step : own->step;
        asked->rtol = asked->rtol != 0 || asked->step != 0 ? asked->rtol : own->rtol;
        asked->atol = asked->atol != 0 || asked->step != 0 ? asked->atol : own->atol;
        asked->adams_order = asked->adams_order != 0 ? asked->adams_order : own->adams_order;
    }
    asked->max_steps = asked->max_steps != 0 ? asked->max_steps : own->max_steps;
    return odl_solver_resolve(asked, sample_interval > 0 ? sample_interval : model->time_scale,
                              error);
}

static bool same_solver(const odl_solver *a, const odl_solver *b) {
    return strcmp(a->method, b->method) == 0 && a->step == b->step && a->rtol == b->rtol &&
           a->atol == b->atol && a->adams_order == b->adams_order;
}

/* The signal that holds each input's mean over each step of a grid from 0 to `last`. */
static const odl_signal *coarsen(const odl_signal *signal, double step, double last,
                                 odl_arena *arena) {
    const size_t rows = (size_t)(last / step) + 1, inputs = signal->inputs;
    double *times = ODL_NEW(arena, double, rows), *means = ODL_NEW(arena, double, (rows * inputs));
    if (arena->failed)
        return NULL;
    for (size_t r = 0; r < rows; r++) {
        times[r] = (double)r * step;
        const double end = times[r] + step;
        double from = times[r];
        for (size_t piece = odl_signal_piece_at(signal, from); from < end; piece++) {
            const double to = fmin(end, signal->starts[piece + 1]);
            for (size_t i = 0; i < inputs; i++)
                means[r * inputs + i] +=
                    odl_signal_value(signal, piece, i, (from + to) / 2) * (to - from) / step;
            from = to;
        }
    }
    return odl_signal_create(&(odl_samples){rows, inputs, 0, times, means, ODL_HOLD_ZERO}, arena);
}

/* Inputs that break often leave no room for the step that the model was trained with. Both sides of
 * the comparison then get inputs averaged over that step, so that the step is all that differs. */
static odl_status make_room_for_step(const odl_run *legs, double step, odl_arena *arena,
                                     odl_error *error) {
    for (size_t first = 0, end = 0; first < legs->count; first = end) {
        const odl_signal *signal = legs->trajectories[first].signal;
        while (end < legs->count && legs->trajectories[end].signal == signal)
            end++;
        const odl_trajectory *latest = &legs->trajectories[end - 1];
        signal = coarsen(signal, step, latest->times[latest->count - 1], arena);
        for (size_t k = first; k < end; k++)
            legs->trajectories[k].signal = signal;
    }
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

/* The two solvers to compare, with steps as they are in effect. */
typedef struct rivals {
    odl_solver trained, asked;
    bool other_settings, other_step;
} rivals;

static rivals find_rivals(const odl_run *run, const odl_solver *asked) {
    const odl_model *model = run->model;
    rivals r = {model->solver, *asked, !same_solver(&model->solver, asked), false};
    const double here = odl_effective_step(run->trajectories, run->count, model->solver.step);
    r.other_step = model->effective_step > 0 && fabs(here / model->effective_step - 1) > SAME_STEP;
    if (r.other_step) {
        r.trained.step = model->effective_step;
        r.asked.step = odl_effective_step(run->trajectories, run->count, asked->step);
    }
    return r;
}

static odl_status measure(const odl_run *solved, const rivals *r, double *gap, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_precision precision = solved->model->layout.network.precision;
    odl_run trained, asked;
    ODL_TRY(odl_gap_legs(solved, &arena, &trained, error));
    if (r->other_step && odl_effective_step(trained.trajectories, trained.count, r->trained.step) <
                             (1 - SAME_STEP) * r->trained.step)
        ODL_TRY(make_room_for_step(&trained, r->trained.step, &arena, error));
    ODL_TRY(odl_run_copy(&trained, &arena, &asked, error));
    ODL_TRY(odl_run_solve(&trained, &r->trained, precision, error));
    const odl_status status = odl_run_solve(&asked, &r->asked, precision, error);
    *gap = status == ODL_OK ? odl_gap_between(&trained, &asked) : INFINITY;
    return odl_is_numerical_failure(status) ? ODL_OK : status;
}

static odl_status refuse(const rivals *r, const odl_run_notes *notes, odl_error *error) {
    char trained[96], asked[96];
    return ODL_FAIL(error, ODL_ERROR_LOCKED,
                    "the model was trained with %s; %s %s, which changes the result by %.2g of the "
                    "states' spread (the tolerance is %.2g)",
                    odl_solver_describe(&r->trained, trained, sizeof trained),
                    r->other_settings ? "this run asks for" : "these inputs turn that into",
                    odl_solver_describe(&r->asked, asked, sizeof asked), notes->gap,
                    notes->tolerance);
}

odl_status odl_lock_solve(const odl_run *run, const odl_predict_options *options,
                          double sample_interval, odl_run_notes *notes, odl_error *error) {
    const odl_model *model = run->model;
    notes->solver = options->solver;
    ODL_TRY(complete_solver(model, sample_interval, &notes->solver, error));
    rivals r = find_rivals(run, &notes->solver);
    r.trained.max_steps = r.asked.max_steps;
    if (!options->force && (r.other_settings || r.other_step)) {
        odl_solver own = model->solver;
        own.max_steps = r.asked.max_steps;
        ODL_TRY(odl_run_solve(run, &own, model->layout.network.precision, error));
        ODL_TRY(measure(run, &r, &notes->gap, error));
        notes->compared = true;
        notes->tolerance = odl_model_tolerance(model);
        if (notes->gap > notes->tolerance)
            return refuse(&r, notes, error);
    }
    return odl_run_solve(run, &notes->solver, model->layout.network.precision, error);
}
