#include "predict/lock.h"

#include "base/error.h"
#include "predict/horizon.h"
#include "predict/step.h"

#include <stdio.h>

static bool same_solver(const odl_solver *a, const odl_solver *b) {
    return strcmp(a->method, b->method) == 0 && a->step == b->step && a->rtol == b->rtol &&
           a->atol == b->atol && a->adams_order == b->adams_order;
}

/* The two solvers to compare, with steps as they are in effect. */
typedef struct rivals {
    odl_solver trained, asked;
    bool other_settings, other_step;
} rivals;

/* Both sides get the same inputs, so that the solver is all that differs. */
static odl_status measure(const odl_run *run, odl_pools pools, rivals *r, odl_gap *gap,
                          odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_precision precision = run->model->precision;
    odl_run whole, trained, asked;
    odl_gauge gauge;
    const odl_gauge_options gauging = {.pools = pools, .solver = &r->trained};
    double horizon = INFINITY;
    ODL_TRY(odl_run_copy(run, &arena, &whole, error));
    if (r->other_step) {
        r->asked.step = odl_effective_step(run->trajectories, run->count, r->asked.step);
        ODL_TRY(odl_restore_step(&whole, &arena, &r->trained, error));
    }
    r->trained.max_steps = r->asked.max_steps;
    ODL_TRY(odl_run_solve(&whole, &r->trained, precision, error));
    ODL_TRY(odl_gauge_create(&whole, &gauging, &arena, &gauge, error));
    ODL_TRY(odl_gap_horizon(&whole, &r->trained, &gauge, &horizon, error));
    trained = whole;
    if (isfinite(horizon)) {
        ODL_TRY(odl_gap_segments(&whole, horizon, &arena, &trained, error));
        ODL_TRY(odl_run_solve(&trained, &r->trained, precision, error));
    }
    ODL_TRY(odl_run_copy(&trained, &arena, &asked, error));
    ODL_TRY(odl_run_solve(&asked, &r->asked, precision, error));
    *gap = odl_gap_between(&gauge, &trained, &asked);
    return ODL_OK;
}

static odl_status refuse(const odl_model *model, const rivals *r, odl_gap gap, odl_error *error) {
    char trained[96], asked[96], change[160] = "and only one of the two gets through it";
    if (isfinite(gap.value))
        snprintf(change, sizeof change,
                 "which changes %.60s by %.2g of its spread (the tolerance is %.2g)",
                 model->columns.states[gap.output], gap.value, gap.tolerance);
    const bool blameless = model->verdict == ODL_INDEPENDENT && isfinite(gap.value);
    return ODL_FAIL(
        error, ODL_ERROR_LOCKED, "the model was trained with %s; %s %s, %s%s",
        odl_solver_describe(&r->trained, trained, sizeof trained),
        r->other_settings ? "this run asks for" : "these inputs turn that into",
        odl_solver_describe(&r->asked, asked, sizeof asked), change,
        blameless ? "; the model passed its audit, so that solver is likely too coarse or unstable"
                  : "");
}

odl_status odl_asked_solver(const odl_model *model, const odl_predict_options *options,
                            double sample_interval, odl_solver *solver, odl_error *error) {
    *solver = options->solver;
    return odl_solver_complete(
        &model->solver, sample_interval > 0 ? sample_interval : model->time_scale, solver, error);
}

odl_status odl_lock_solve(const odl_run *run, odl_pools pools, const odl_predict_options *options,
                          double sample_interval, odl_run_notes *notes, odl_error *error) {
    const odl_model *model = run->model;
    ODL_TRY(odl_asked_solver(model, options, sample_interval, &notes->solver, error));
    /* A solver that fails by itself is reported as such, and not as a fault of the model. */
    ODL_TRY(odl_run_solve(run, &notes->solver, model->precision, error));
    rivals r = {model->solver, notes->solver, !same_solver(&model->solver, &notes->solver),
                odl_inputs_change_step(run)};
    if (options->force || !(r.other_settings || r.other_step))
        return ODL_OK;
    odl_gap gap = {INFINITY, model->tolerance, 0};
    const odl_status status = measure(run, pools, &r, &gap, error);
    if (!odl_is_numerical_failure(status))
        ODL_TRY(status);
    notes->compared = true;
    notes->gap = gap.value;
    notes->tolerance = gap.tolerance;
    return odl_gap_verdict(gap) == ODL_INDEPENDENT ? ODL_OK : refuse(model, &r, gap, error);
}
