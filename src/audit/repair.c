/* odl_repair(): a true ODE whose flow is an old model's discrete map. */
#include "audit/distillation.h"
#include "base/error.h"
#include "base/watch.h"
#include "predict/cheapest.h"
#include "solver/clock.h"

#include <odelock/fit.h>

#include <stdio.h>

enum { MOST_ROUNDS = 4, MOST_HALVINGS = 4 };

/* A repair must meet the tolerance, or at least cut the error under a converged solver by this. */
static const double LEAST_GAIN = 10;

typedef struct repair {
    const odl_repair_options *options;
    const odl_data *data;
    odl_model *original; /* a copy, whose horizon may be shortened */
    odl_audit_target old;
    odl_distillation_data distilled;
    odl_model *model; /* the new one */
    odl_repair_summary summary;
} repair;

static void release(repair *r) {
    odl_target_release(&r->old);
    odl_distillation_release(&r->distilled);
    odl_model_free(r->original);
    odl_model_free(r->model);
}

odl_repair_options odl_repair_defaults(void) {
    return (odl_repair_options){0};
}

static odl_status audit(const repair *r, const odl_model *model, odl_audit_target *target,
                        odl_repair_side *side, odl_error *error) {
    const odl_audit_options options = {.tolerance = r->summary.tolerance,
                                       .warmup = r->options->warmup,
                                       .threads = r->options->threads};
    ODL_TRY(odl_target_of_model(model, r->data, &options, target, error));
    ODL_TRY(odl_target_judge(target, error));
    const bool converged = target->reference_status == ODL_OK;
    *side = (odl_repair_side){model->solver, odl_target_verdict(target), target->gap, target->gap,
                              converged ? odl_target_from_data(target, &target->reference.run)
                              : target->has_data ? INFINITY
                                                 : NAN};
    return ODL_OK;
}

/* The new model's solver must add little to what is left of the old gap, and be well inside the
 * tolerance. `target` has a field like the one that will be learnt. */
static odl_status choose_solver(const repair *r, const odl_audit_target *target, odl_solver *solver,
                                odl_error *error) {
    const double tolerance = r->summary.tolerance;
    const double finest = r->model->precision == ODL_F32 ? 1e-5 : 1e-7;
    const double allowed = fmin(0.1 * tolerance, fmax(r->old.gap / 1000, finest));
    odl_priced_solver cheapest = {0};
    if (target->reference_status == ODL_OK)
        ODL_TRY(odl_gap_cheapest(&target->reference, allowed, r->distilled.step, &cheapest, error));
    *solver = cheapest.solver.method ? cheapest.solver : target->reference.solver;
    return odl_solver_resolve(solver, 0, error);
}

/* Goes on from the weights that the new model has so far. */
static odl_status refit(repair *r, const odl_solver *solver, odl_error *error) {
    odl_model_set_parameters(r->distilled.teacher, r->model->parameters);
    odl_fit_options options = odl_fit_defaults();
    options.init = r->distilled.teacher;
    options.solver = *solver;
    options.weight_decay = 0; /* the teacher's runs have no noise */
    options.iterations = r->options->iterations;
    options.seed = r->options->seed;
    options.threads = r->options->threads;
    ODL_SCOPED_ARENA(arena);
    ODL_SCOPED_MODEL(student);
    odl_fit_summary *summary = ODL_NEW(&arena, odl_fit_summary, 1);
    if (!summary)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_fit(r->distilled.data, &options, &student, summary, error));
    if (summary->stopped)
        return ODL_FAIL(error, ODL_CANCELLED, "the repair was stopped");
    odl_model_set_parameters(r->model, student->parameters);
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
    for (size_t o = 0; times && o < segment->count; o++) {
        while (clock.time < segment->times[o] - odl_clock_slack(&clock))
            odl_clock_advance(&clock, odl_clock_step_end(&clock));
        times[o] = clock.time;
    }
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
    ODL_TRY(odl_gap_reference(&segments, r->summary.tolerance, &arena, &reference, error));
    r->summary.after.from_old = odl_gap_between(&old, &reference.run);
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
        if (target.gap <= 0.5 * r->summary.tolerance)
            break;
        ODL_TRY(choose_solver(r, &target, &solver, error));
    }
    return compare_with_old(r, error);
}

static double allowed_miss(const odl_repair_summary *summary) {
    return fmax(summary->tolerance, fmin(summary->before.from_old, 1) / LEAST_GAIN);
}

/* Under chaos, a close copy of the old model's steps parts from it sooner than it does from the
 * data. The new model is then good for a shorter time, and records that. */
static odl_status settle_horizon(repair *r, odl_error *error) {
    for (size_t k = 0; k < MOST_HALVINGS && isfinite(r->old.horizon) &&
                       r->summary.after.from_old > allowed_miss(&r->summary);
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
    const double miss = status == ODL_OK ? s->after.from_old : INFINITY;
    char solver[96], closest[96] = "";
    if (isfinite(miss))
        snprintf(closest, sizeof closest, " (the closest is %.2g of the states' spread off)", miss);
    if (miss > allowed_miss(s))
        return ODL_FAIL(error, ODL_ERROR_FIT,
                        "no ODE was found that takes the model's steps under %s%s; there is none "
                        "if a step %s, so fit the data again with a finer solver",
                        odl_solver_describe(&r->old.solver, solver, sizeof solver), closest,
                        likely_obstacle(r->original));
    if (s->after.verdict != ODL_INDEPENDENT)
        return ODL_FAIL(error, ODL_ERROR_FIT,
                        "the refitted model's gap is %.2g at best, over the tolerance of %.2g; "
                        "allow a larger one",
                        s->after.gap, s->tolerance);
    return ODL_OK;
}

static odl_status make_independent(repair *r, odl_error *error) {
    if (r->old.own_status != ODL_OK)
        return ODL_FAIL(
            error, ODL_ERROR_FIT,
            "the model's own solver fails from these starts, so there are no steps to copy");
    ODL_TRY(odl_distillation_create(&r->old, r->options->seed, &r->distilled, error));
    r->model->verdict = ODL_UNAUDITED;
    const odl_status status = refit_until_independent(r, error);
    ODL_TRY(judge(r, status == ODL_OK ? settle_horizon(r, error) : status, error));
    r->summary.refitted = true;
    /* The record of training stands, unless it would now flatter the model. */
    if (r->summary.after.from_old > r->model->error)
        r->model->error = r->summary.after.from_old;
    return ODL_OK;
}

odl_status odl_repair(const odl_model *model, const odl_data *data,
                      const odl_repair_options *options, odl_model **repaired,
                      odl_repair_summary *summary, odl_error *error) {
    __attribute__((cleanup(release))) repair r = {.options = options, .data = data};
    ODL_SCOPED_WATCH(watch, &options->monitor, INFINITY);
    *repaired = NULL;
    r.summary.tolerance = options->tolerance != 0 ? options->tolerance : odl_model_tolerance(model);
    ODL_TRY(odl_model_copy(model, &r.original, error));
    ODL_TRY(odl_model_copy(model, &r.model, error));
    ODL_TRY(audit(&r, r.original, &r.old, &r.summary.before, error));
    r.summary.after = r.summary.before;
    if (r.summary.before.verdict == ODL_DEPENDENT)
        ODL_TRY(make_independent(&r, error));
    /* The stored verdict goes with the model's own tolerance, whatever this call was given. */
    r.model->gap = r.summary.after.gap;
    r.model->verdict =
        r.model->gap <= odl_model_tolerance(r.model) ? ODL_INDEPENDENT : ODL_DEPENDENT;
    r.summary.horizon = r.old.horizon;
    if (summary)
        *summary = r.summary;
    *repaired = odl_model_take(&r.model);
    return ODL_OK;
}
