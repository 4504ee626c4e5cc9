/* odl_repair(): a true ODE whose flow is an old model's discrete map. */
#include "audit/converged.h"
#include "audit/distillation.h"
#include "base/error.h"
#include "base/watch.h"
#include "estimate/assess.h"
#include "model/of_equations.h"
#include "model/uncertainty.h"
#include "predict/cheapest.h"
#include "solver/clock.h"

#include <stdio.h>

enum { MOST_ROUNDS = 4, MOST_HALVINGS = 4 };

/* A repair must meet the tolerance, or at least cut the error under a converged solver by this. */
static const double LEAST_GAIN = 10;

typedef struct repair {
    const odl_repair_options *options;
    odl_audit_options auditing;
    const odl_data *data;
    odl_model *original; /* a copy, whose horizon may be shortened */
    odl_audit_target old;
    odl_distillation_data distilled; /* in the arena of `old`, and needed no longer than that */
    odl_model *model;                /* the new one */
    odl_gap miss; /* of its converged run from the old model's, and what is allowed */
    odl_repair_summary summary;
} repair;

static void release(repair *r) {
    odl_target_release(&r->old);
    odl_model_free(r->original);
    odl_model_free(r->model);
}

odl_repair_options odl_repair_defaults(void) {
    return (odl_repair_options){0};
}

static odl_status audit(const repair *r, const odl_model *model, odl_audit_target *target,
                        odl_repair_side *side, odl_error *error) {
    ODL_TRY(odl_target_of_model(model, r->data, &r->auditing, target, error));
    ODL_TRY(odl_target_judge(target, error));
    const bool converged = target->reference_status == ODL_OK;
    const odl_gap gap = target->gap;
    *side = (odl_repair_side){model->solver,
                              odl_gap_verdict(gap),
                              gap.value,
                              gap.tolerance,
                              gap.value,
                              converged ? odl_target_from_data(target, &target->reference.run)
                              : target->has_data ? INFINITY
                                                 : NAN};
    return ODL_OK;
}

/* The new model's solver must add little to what is left of the old gap, and be well inside the
 * tolerance. `target` has a field like the one that will be learnt. */
static odl_status choose_solver(const repair *r, const odl_audit_target *target, odl_solver *solver,
                                odl_error *error) {
    const odl_gap old = r->old.gap;
    const double finest = r->model->precision == ODL_F32 ? 1e-5 : 1e-7;
    const double share = fmin(0.1, fmax(old.value / 1000, finest) / old.tolerance);
    odl_priced_solver cheapest = {0};
    if (target->reference_status == ODL_OK)
        ODL_TRY(odl_gap_cheapest(&target->reference, share, r->distilled.step, &cheapest, error));
    *solver = cheapest.solver.method ? cheapest.solver : target->reference.solver;
    return odl_solver_resolve(solver, 0, error);
}

/* Goes on from the weights that the new model has so far. */
static odl_status refit(repair *r, const odl_solver *solver, odl_error *error) {
    ODL_TRY(odl_distillation_refit(&r->distilled, solver, r->options, r->model, error));
    r->model->solver = *solver;
    r->model->solver.max_steps = r->old.model->solver.max_steps;
    /* The new solver's steps are no longer than the old ones, so the same inputs suit it. */
    r->model->effective_step =
        odl_effective_step(r->old.own.trajectories, r->old.own.count, solver->step);
    return ODL_OK;
}

/* Moves each output time on to where a fixed step ends. */
static void snap_to_steps(odl_trajectory *segment, double step, odl_arena *arena) {
    double *times = ODL_NEW(arena, double, segment->count);
    odl_clock clock = odl_clock_start(segment->signal, step, segment->origin, segment->start_time);
    for (size_t o = 0; times && o < segment->count; o++)
        times[o] = odl_clock_reach(&clock, segment->times[o]);
    segment->times = times;
}

/* The new field, solved accurately from the old model's starts, against the old model's map. What
 * the old solver makes up between its steps is no part of that. */
static odl_status compare_with_old(repair *r, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_run old;
    ODL_TRY(odl_run_copy(&r->old.own, &arena, &old, error));
    for (size_t k = 0; r->old.solver.step > 0 && k < old.count; k++)
        snap_to_steps(&old.trajectories[k], r->old.solver.step, &arena);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_target_solve(&r->old, &old, &r->old.solver, error));
    odl_run segments = old;
    odl_reference reference;
    segments.model = r->model;
    odl_gauge gauge = r->old.gauge;
    ODL_TRY(odl_gap_reference(&segments, &gauge, NULL, &arena, &reference, error));
    gauge.tolerances = ODL_NEW(&arena, double, gauge.outputs);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < gauge.outputs; i++)
        gauge.tolerances[i] =
            fmax(r->old.gauge.tolerances[i], fmin(r->old.gap.value, 1) / LEAST_GAIN);
    r->miss = odl_gap_between(&gauge, &old, &reference.run);
    r->summary.after.from_old = r->miss.value;
    return ODL_OK;
}

/* Each round makes the solver suit the field that the one before it learnt. */
static odl_status refit_until_independent(repair *r, odl_error *error) {
    odl_solver solver;
    ODL_TRY(choose_solver(r, &r->old, &solver, error));
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        ODL_SCOPED_TARGET(target);
        ODL_TRY(refit(r, &solver, error));
        ODL_TRY(audit(r, r->model, &target, &r->summary.after, error));
        /* The margin is for other starts and inputs. */
        if (odl_gap_share(target.gap) <= 0.5)
            break;
        ODL_TRY(choose_solver(r, &target, &solver, error));
    }
    return compare_with_old(r, error);
}

/* Under chaos, a close copy of the old model's steps parts from it sooner than it does from the
 * data. The new model is then good for a shorter time, and records that. */
static odl_status settle_horizon(repair *r, odl_error *error) {
    for (size_t k = 0; k < MOST_HALVINGS && isfinite(r->old.horizon) && odl_gap_share(r->miss) > 1;
         k++) {
        ODL_SCOPED_TARGET(target);
        r->original->horizon = r->model->horizon = r->old.horizon / 2;
        odl_target_release(&r->old);
        ODL_TRY(audit(r, r->original, &r->old, &r->summary.before, error));
        ODL_TRY(audit(r, r->model, &target, &r->summary.after, error));
        ODL_TRY(compare_with_old(r, error));
    }
    return ODL_OK;
}

static const char *likely_obstacle(const odl_model *model) {
    if (model->solver.adams_order > 1)
        return "rests heavily on the steps before it";
    if (model->hold == ODL_HOLD_LINEAR && model->columns.input_count > 0)
        return "misses the slope of an input, or flips or folds the states";
    return "flips or folds the states";
}

static odl_status judge(const repair *r, odl_status status, odl_error *error) {
    if (status != ODL_ERROR_FIT && !odl_is_numerical_failure(status))
        ODL_TRY(status);
    const odl_repair_summary *s = &r->summary;
    const double miss = status == ODL_OK ? r->miss.value : INFINITY;
    char solver[96], closest[128] = "";
    if (isfinite(miss))
        snprintf(closest, sizeof closest, " (in the closest, %.60s is %.2g of its spread off)",
                 r->original->columns.states[r->miss.output], miss);
    if (!(miss <= r->miss.tolerance))
        return ODL_FAIL(error, ODL_ERROR_FIT,
                        "no ODE was found that takes the model's steps under %s%s; there is none "
                        "if a step %s, so fit the data again with a finer solver",
                        odl_solver_describe(&r->old.solver, solver, sizeof solver), closest,
                        likely_obstacle(r->original));
    if (s->after.verdict != ODL_INDEPENDENT)
        return ODL_FAIL(error, ODL_ERROR_FIT,
                        "the refitted model's gap is %.2g at best, over the tolerance of %.2g; "
                        "allow a larger one",
                        s->after.gap, s->after.tolerance);
    return ODL_OK;
}

/* The record of training stands, unless it would now flatter the model. The old target's gauge must
 * still hold each output's miss. */
static void record_errors(repair *r) {
    const odl_gauge *gauge = &r->old.gauge;
    odl_model *model = r->model;
    double squares = 0;
    for (size_t i = 0; i < gauge->outputs; i++) {
        if (gauge->gaps[i] * gauge->spreads[i] > model->records[i].error)
            model->records[i].error = gauge->gaps[i] * gauge->spreads[i];
        squares += odl_square(gauge->gaps[i]) / (double)gauge->outputs;
    }
    if (sqrt(squares) > model->error)
        model->error = sqrt(squares);
}

/* Equations need not be able to copy the old steps, and their parameters are right all the same. */
static odl_status correct_parameters(repair *r, odl_error *error) {
    ODL_SCOPED_MODEL(converged);
    ODL_TRY(odl_converged_model(&r->old, &converged, NULL, error));
    odl_model_set_parameters(r->model, converged->parameters);
    r->model->solver = converged->solver;
    r->model->verdict = ODL_UNAUDITED;
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        ODL_SCOPED_TARGET(target);
        r->model->effective_step =
            odl_effective_step(r->old.own.trajectories, r->old.own.count, r->model->solver.step);
        ODL_TRY(audit(r, r->model, &target, &r->summary.after, error));
        if (r->summary.after.verdict == ODL_INDEPENDENT || round + 1 == MOST_ROUNDS)
            break;
        r->model->solver = target.reference.solver;
    }
    ODL_TRY(compare_with_old(r, error));
    r->miss.tolerance = INFINITY;
    return judge(r, ODL_OK, error);
}

static odl_status refit_network(repair *r, odl_error *error) {
    ODL_TRY(
        odl_distillation_create(&r->old, r->options->seed, &r->old.arena, &r->distilled, error));
    r->model->verdict = ODL_UNAUDITED;
    const odl_status status = refit_until_independent(r, error);
    return judge(r, status == ODL_OK ? settle_horizon(r, error) : status, error);
}

/* The estimates have moved, and the data pin them down no more and no less. */
static odl_status move_intervals(repair *r, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t count = odl_estimate_count(r->model->equations);
    double *before = ODL_NEW(&arena, double, count), *after = ODL_NEW(&arena, double, count);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_estimates_evaluate(r->original, before, NULL, error));
    ODL_TRY(odl_estimates_evaluate(r->model, after, NULL, error));
    for (size_t k = 0; r->model->uncertainty && k < count; k++) {
        const bool is_declared = k < r->model->equations->parameters.count;
        const odl_symbol *own = is_declared ? odl_parameter_symbol(r->model->equations, k) : NULL;
        odl_interval *interval = &r->model->uncertainty->intervals[k];
        interval->low =
            odl_larger(own ? own->low : -INFINITY, interval->low + after[k] - before[k]);
        interval->high =
            odl_smaller(own ? own->high : INFINITY, interval->high + after[k] - before[k]);
    }
    return ODL_OK;
}

/* Other weights have another covariance, which only measurements can give. */
static odl_status renew_uncertainty(repair *r, odl_error *error) {
    if (r->model->equations)
        return move_intervals(r, error);
    r->model->uncertainty = NULL;
    if (!r->original->uncertainty || !r->old.has_data)
        return ODL_OK;
    return odl_assess_uncertainty(r->model, r->data, r->options->threads, error);
}

static odl_status make_independent(repair *r, odl_error *error) {
    if (r->old.own_status != ODL_OK)
        return ODL_FAIL(
            error, ODL_ERROR_FIT,
            "the model's own solver fails from these starts, so there are no steps to copy");
    ODL_TRY(r->model->equations ? correct_parameters(r, error) : refit_network(r, error));
    r->summary.refitted = true;
    record_errors(r);
    return renew_uncertainty(r, error);
}

/* The stored verdict goes with the model's own tolerances, whatever the repair was given. */
static odl_status record_verdict(repair *r, odl_error *error) {
    odl_repair_side side = r->summary.after;
    if (r->auditing.tolerance > 0) {
        ODL_SCOPED_TARGET(target);
        r->auditing.tolerance = 0;
        ODL_TRY(audit(r, r->model, &target, &side, error));
    }
    odl_gap_record((odl_gap){side.gap, side.tolerance, 0}, r->model);
    return ODL_OK;
}

odl_status odl_repair(const odl_model *model, const odl_data *data,
                      const odl_repair_options *options, odl_model **repaired,
                      odl_repair_summary *summary, odl_error *error) {
    __attribute__((cleanup(release))) repair r = {.options = options,
                                                  .auditing = {.tolerance = options->tolerance,
                                                               .warmup = options->warmup,
                                                               .threads = options->threads},
                                                  .data = data};
    ODL_SCOPED_WATCH(watch, &options->monitor, INFINITY);
    *repaired = NULL;
    ODL_TRY(odl_model_copy(model, &r.original, error));
    ODL_TRY(odl_model_copy(model, &r.model, error));
    ODL_TRY(audit(&r, r.original, &r.old, &r.summary.before, error));
    r.summary.after = r.summary.before;
    if (r.summary.before.verdict == ODL_DEPENDENT)
        ODL_TRY(make_independent(&r, error));
    ODL_TRY(record_verdict(&r, error));
    r.summary.tolerance = r.summary.after.tolerance;
    r.summary.horizon = r.old.horizon;
    if (summary)
        *summary = r.summary;
    *repaired = odl_model_take(&r.model);
    return ODL_OK;
}
