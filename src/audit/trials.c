#include "audit/trials.h"

#include "base/error.h"
#include "base/watch.h"
#include "predict/cheapest.h"
#include "solver/method.h"

/* Of the model's step. They crowd round 1, where a dependent model's error has its dip. */
static const double STEP_FACTORS[] = {1. / 16, 1. / 8, 1. / 4, 1. / 2, 0.75, 0.9,
                                      1,       1.1,    1.5,    2,      4,    8};
static const double TOLERANCE_FACTORS[] = {1e-3, 1e-2, 1e-1, 1, 1e1, 1e2, 1e3, 1e4};

/* In multiplications: what a trial may take, and what a solver adds to each evaluation. */
static const double TRIAL_WORK = 1e9, SOLVER_WORK = 300;

typedef struct trials {
    const odl_audit_target *target;
    const odl_eigenvalues *eigenvalues;
    odl_trial own;
    odl_progress progress;
    odl_run run;
    double budget; /* of each trial, in evaluations */
} trials;

const char *const *odl_trial_status_names(void) {
    static const char *const names[] = {"agrees", "differs", "unstable", "failed", "skipped", NULL};
    return names;
}

static odl_trial unfinished(const odl_solver *solver, odl_trial_status status) {
    return (odl_trial){*solver, status, NAN, NAN, NAN, NAN};
}

static double step_in_effect(const odl_run *run, const odl_solver *solver) {
    return odl_effective_step(run->trajectories, run->count, solver->step);
}

/* Of a run that ended with `status`. */
static odl_trial measure(const odl_audit_target *target, const odl_eigenvalues *eigenvalues,
                         const odl_run *run, const odl_solver *solver, odl_status status) {
    const odl_gap none = {NAN, NAN, 0};
    const odl_gap from_reference =
        status == ODL_OK && target->reference_status == ODL_OK
            ? odl_gap_between(&target->gauge, run, &target->reference.run)
            : none;
    const odl_gap from_own = status == ODL_OK && target->own_status == ODL_OK
                                 ? odl_gap_between(&target->gauge, run, &target->own)
                                 : none;
    odl_trial trial = unfinished(solver, ODL_TRIAL_FAILED);
    if (status == ODL_OK)
        trial = (odl_trial){*solver,
                            odl_gap_share(from_own) <= 1 ? ODL_TRIAL_AGREES : ODL_TRIAL_DIFFERS,
                            odl_target_from_data(target, run),
                            from_reference.value,
                            from_own.value,
                            odl_solve_cost(run->trajectories, run->count, solver)};
    /* The model's own solver always agrees with itself, and the model may have learnt to live with
     * modes that it amplifies. */
    const bool strays =
        run == &target->own ? odl_target_runs_wild(target) : trial.status != ODL_TRIAL_AGREES;
    if (strays && !(odl_gap_share(from_reference) <= 1) && solver->step > 0 &&
        odl_eigenvalues_upset(eigenvalues, solver, step_in_effect(run, solver)))
        trial.status = ODL_TRIAL_UNSTABLE;
    return trial;
}

static odl_trial measure_own(const odl_audit_target *target, const odl_eigenvalues *eigenvalues) {
    const odl_ode_solution *solution = odl_target_solution(target);
    odl_trial own = measure(target, eigenvalues, &target->own, &target->solver, target->own_status);
    own.solver.step = step_in_effect(&target->own, &target->solver);
    if (solution)
        own.cost = solution->evaluations > 0 ? (double)solution->evaluations : NAN;
    if (!odl_target_knows_method(target))
        own.solver = (odl_solver){.method = "unknown"};
    return own;
}

void odl_trials_of_verdict(const odl_audit_target *target, const odl_eigenvalues *eigenvalues,
                           odl_audit *audit) {
    const odl_reference *reference = &target->reference;
    audit->own = measure_own(target, eigenvalues);
    audit->reference =
        measure(target, eigenvalues, &reference->run, &reference->solver, target->reference_status);
}

static double evaluation_work(const odl_audit_target *target) {
    return SOLVER_WORK + (double)target->model->graph.parameters;
}

/* A small network can afford far more than the verdict took; a slow field cannot. */
static double budget_of(const odl_audit_target *target, const odl_trial *own) {
    const odl_reference *reference = &target->reference;
    /* Every method gets its turn at the model's own step, whatever its stages cost. */
    const double verdict = fmax(
        (target->model->callback ? 1 : 5) * own->cost,
        target->reference_status == ODL_OK
            ? odl_solve_cost(reference->run.trajectories, reference->run.count, &reference->solver)
            : 0);
    return fmax(4 * verdict, target->model->callback ? 0 : TRIAL_WORK / evaluation_work(target));
}

/* Jacobians and their factors make implicit steps dearer as the states grow in number. */
static double price_of_step(const odl_audit_target *target, const odl_solver *solver) {
    const odl_method *method = odl_method_find(solver->method);
    const double n = (double)target->model->graph.states;
    const bool implicit =
        method->family == ODL_ADAMS_MOULTON || odl_tableau_is_implicit(method->tableau);
    return odl_step_cost(solver) + (implicit ? n + n * n * n / evaluation_work(target) : 0);
}

static odl_status try_solver(trials *t, odl_solver solver, odl_trial *trial, odl_error *error) {
    if (!odl_progress_report(t->progress))
        return ODL_FAIL(error, ODL_CANCELLED, "the audit was stopped");
    t->progress.done++;
    ODL_TRY(odl_solver_resolve(&solver, 0, error));
    *trial = unfinished(&solver, ODL_TRIAL_SKIPPED);
    const double steps = t->budget / price_of_step(t->target, &solver);
    if (solver.step > 0 && odl_run_span(&t->run) / step_in_effect(&t->run, &solver) > steps)
        return ODL_OK;
    /* The budget is for each segment, and the longest needs its share. */
    double longest = 0;
    for (size_t k = 0; k < t->run.count; k++)
        longest = fmax(longest, odl_trajectory_span(&t->run.trajectories[k]));
    odl_solver bounded = solver;
    bounded.max_steps = 1 + (size_t)(steps * longest / odl_run_span(&t->run));
    const odl_status status = odl_target_solve(t->target, &t->run, &bounded, error);
    if (status == ODL_ERROR_BUDGET || status == ODL_ERROR_LIMIT)
        return ODL_OK;
    if (!odl_is_numerical_failure(status))
        ODL_TRY(status);
    *trial = measure(t->target, t->eigenvalues, &t->run, &solver, status);
    trial->solver.step = step_in_effect(&t->run, &solver);
    if (status == ODL_ERROR_STIFF)
        trial->status = ODL_TRIAL_UNSTABLE;
    return ODL_OK;
}

static odl_status try_methods(trials *t, odl_trial *methods, odl_audit *audit, odl_error *error) {
    const double own_step = t->target->solver.step;
    const double step = own_step > 0 ? own_step : t->target->interval;
    for (size_t m = 0; m < odl_method_count(); m++) {
        const odl_method_info method = odl_method_at(m);
        const odl_solver solver = {.method = method.name, .step = method.adapts_unasked ? 0 : step};
        if (strcmp(method.name, t->own.solver.method) == 0)
            methods[m] = t->own;
        else
            ODL_TRY(try_solver(t, solver, &methods[m], error));
    }
    audit->methods = methods;
    audit->method_count = odl_method_count();
    return ODL_OK;
}

/* A longer step that the inputs' breaks would cut back to the model's own is no other step. */
static bool is_worth_trying(const trials *t, const odl_solver *solver, const odl_solver *own) {
    if (solver->step == 0)
        return solver->rtol >= 1e-14 && solver->rtol <= 0.1;
    const double step = step_in_effect(&t->run, solver);
    return solver->step < own->step || step > fmax(1.02 * own->step, 0.8 * solver->step);
}

static odl_status try_steps(trials *t, odl_trial *steps, odl_audit *audit, odl_error *error) {
    const bool fixed = t->own.solver.step > 0;
    const size_t count = fixed ? ODL_COUNT(STEP_FACTORS) : ODL_COUNT(TOLERANCE_FACTORS);
    audit->steps = steps;
    for (size_t k = 0; k < count; k++) {
        const double factor = fixed ? STEP_FACTORS[k] : TOLERANCE_FACTORS[k];
        odl_solver solver = t->own.solver;
        solver.step *= factor;
        solver.rtol *= factor;
        solver.atol *= factor;
        if (factor == 1)
            steps[audit->step_count++] = t->own;
        else if (is_worth_trying(t, &solver, &t->own.solver))
            ODL_TRY(try_solver(t, solver, &steps[audit->step_count++], error));
    }
    return ODL_OK;
}

static double mean_step(const odl_run *run) {
    size_t steps = 0;
    for (size_t k = 0; k < run->count; k++)
        steps += run->trajectories[k].steps;
    return odl_run_span(run) / (double)odl_max(steps, 1);
}

/* A given solution does not tell its steps, so those of the nearest of our solvers stand in. */
static odl_status find_spectrum(trials *t, odl_arena *arena, odl_audit *audit, odl_error *error) {
    const odl_solver *own = &t->own.solver;
    const odl_run *run = &t->target->own;
    if (own->step == 0 && odl_target_solution(t->target)) {
        odl_trial alike;
        ODL_TRY(try_solver(t, *own, &alike, error));
        if (isnan(alike.cost))
            return ODL_OK;
        run = &t->run;
    }
    return odl_spectrum_create(t->eigenvalues, own, own->step > 0 ? own->step : mean_step(run),
                               arena, &audit->spectrum, error);
}

odl_status odl_trials_of_others(const odl_audit_target *target, const odl_eigenvalues *eigenvalues,
                                odl_arena *arena, odl_audit *audit, odl_error *error) {
    ODL_SCOPED_ARENA(scratch);
    const size_t most = odl_method_count() + ODL_COUNT(STEP_FACTORS);
    trials t = {.target = target,
                .eigenvalues = eigenvalues,
                .own = measure_own(target, eigenvalues),
                .progress = {"trying other solvers", 0, most, NAN}};
    t.budget = budget_of(target, &t.own);
    odl_trial *results = ODL_NEW(arena, odl_trial, most);
    if (!results)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_run_copy(&target->own, &scratch, &t.run, error));
    ODL_TRY(try_methods(&t, results, audit, error));
    if (!odl_target_knows_method(target))
        return ODL_OK;
    ODL_TRY(try_steps(&t, results + odl_method_count(), audit, error));
    return find_spectrum(&t, arena, audit, error);
}

/* Whatever is within the rest of the tolerances of the reference is within the whole of them of the
 * model's own solver too. For a dependent model only that solver will do. */
odl_status odl_trials_of_cheapest(const odl_audit_target *target,
                                  const odl_eigenvalues *eigenvalues, odl_audit *audit,
                                  odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    audit->cheapest = audit->own;
    audit->cheapest.solver = odl_target_knows_method(target) ? target->solver : (odl_solver){0};
    if (audit->verdict != ODL_INDEPENDENT)
        return ODL_OK;
    /* Steps longer than the rows' interval would be cut at every change of an input. */
    const double longest_step = target->own.trajectories[0].signal ? target->interval : INFINITY;
    odl_priced_solver cheapest;
    ODL_TRY(odl_gap_cheapest_up_to(&target->reference, 1 - odl_gap_share(target->gap),
                                   target->interval, longest_step, &cheapest, error));
    if (!cheapest.solver.method || cheapest.cost >= audit->own.cost)
        return ODL_OK;
    odl_run run;
    ODL_TRY(odl_run_copy(&target->own, &arena, &run, error));
    const odl_status status = odl_target_solve(target, &run, &cheapest.solver, error);
    audit->cheapest = measure(target, eigenvalues, &run, &cheapest.solver, status);
    return status;
}
