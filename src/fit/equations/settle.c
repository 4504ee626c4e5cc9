#include "fit/equations/settle.h"

#include "base/error.h"
#include "base/watch.h"
#include "fit/equations/search.h"
#include "fit/equations/survey.h"
#include "fit/equations/tuning.h"
#include "fit/folds.h"
#include "fit/guard.h"
#include "fit/tuning.h"
#include "predict/horizon.h"
#include "predict/reference.h"
#include "solver/method.h"

/* Runs over a sample of the rows that restart at the model's horizon, from the fitted states. Those
 * that begin a series do so at its opening, or else at its first row. */
static odl_status plan_runs(const odl_calibration *calibration, bool from_openings,
                            odl_arena *arena, odl_run *run, odl_error *error) {
    const odl_candidate *candidate = &calibration->candidate;
    const odl_model *model = candidate->model;
    const size_t n = model->graph.states;
    const odl_row_ranges ranges = odl_folds_sample(candidate->training, ODL_GUARDED_ROWS, arena);
    ODL_TRY(odl_run_plan(model, &candidate->scaled, ranges,
                         (odl_segment_plan){.warmup = 1, .horizon = model->horizon},
                         candidate->training->options->threads, arena, run, error));
    for (size_t k = 0; k < run->count; k++) {
        const odl_row_range rows = run->segments[k].rows;
        odl_trajectory *trajectory = &run->trajectories[k];
        trajectory->opens_series &= from_openings;
        trajectory->start_time =
            trajectory->opens_series ? trajectory->start_time : trajectory->times[0];
        odl_copy(run->starts + k * n,
                 trajectory->opens_series ? calibration->starts + rows.series * n
                                          : odl_state_estimate(candidate, rows.series, rows.first),
                 n);
    }
    return ODL_OK;
}

static bool keeps_to_fit(const odl_calibration *calibration, const odl_run *run) {
    const odl_candidate *candidate = &calibration->candidate;
    const odl_model *model = candidate->model;
    double squares = 0, cells = 0;
    for (size_t k = 0; k < run->count; k++) {
        const odl_targets targets = odl_scaled_targets(&candidate->scaled, run->segments[k].rows);
        for (size_t cell = 0; cell < targets.rows * targets.outputs; cell++) {
            const size_t i = cell % targets.outputs;
            if (isnan(targets.values[cell]))
                continue;
            squares += odl_square(
                candidate->training->weights[i] *
                odl_residual(&run->trajectories[k], &targets, cell / targets.outputs, i));
            cells++;
        }
    }
    return squares <= cells * odl_square(ODL_RUN_OVER_FIT * model->error + ODL_EVIDENT_ERROR);
}

/* Solves the run, and tells whether it gets through and stays by the data as the fit did. */
static odl_status try_run(const odl_calibration *calibration, const odl_run *run,
                          const odl_solver *solver, bool *keeps, odl_error *error) {
    odl_solver used = *solver;
    const odl_status status = used.step > 0 ? odl_run_solve(run, &used, ODL_F64, error)
                                            : odl_solve_accurately(run, &used, error);
    *keeps = status == ODL_OK && keeps_to_fit(calibration, run);
    return odl_is_numerical_failure(status) ? ODL_OK : status;
}

/* Under chaos only the solver that was fitted with can follow the data. So a run under a finer one
 * is the first test, since a nudge also grows in an epidemic, or along a fast part of a cycle. */
odl_status odl_find_instability(odl_calibration *calibration, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_training *training = calibration->candidate.training;
    odl_model *model = calibration->candidate.model;
    odl_run run;
    odl_gauge gauge;
    odl_solver finer = model->solver;
    finer.step /= 2;
    finer.rtol /= ODL_FINER_TOLERANCE;
    finer.atol /= ODL_FINER_TOLERANCE;
    bool keeps = false;
    model->horizon = INFINITY;
    ODL_TRY(plan_runs(calibration, false, &arena, &run, error));
    ODL_TRY(try_run(calibration, &run, &finer, &keeps, error));
    if (keeps)
        return ODL_OK;
    ODL_TRY(try_run(calibration, &run, &model->solver, &keeps, error));
    double horizon = INFINITY;
    bool is_solved = true;
    for (size_t k = 0; k < run.count; k++)
        is_solved &= run.trajectories[k].status == ODL_OK;
    ODL_TRY(odl_gauge_create(&run, &(odl_gauge_options){0}, &arena, &gauge, error));
    if (is_solved)
        ODL_TRY(odl_gap_horizon(&run, &model->solver, &gauge, &horizon, error));
    const double shortest = odl_training_span(training, training->window);
    model->horizon = isinf(horizon) && !keeps ? shortest : fmax(horizon, shortest);
    calibration->is_unstable = isfinite(model->horizon);
    return ODL_OK;
}

static odl_status guard(const odl_calibration *calibration, bool *changed, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_training *training = calibration->candidate.training;
    odl_run run;
    ODL_TRY(plan_runs(calibration, true, &arena, &run, error));
    const bool has_networks = calibration->candidate.model->graph.call_count > 0;
    const odl_guard_aim aim = {
        .margin = has_networks ? 1 : fmin(sqrt(ODL_GUARD_CELLS / (double)training->cells), 1)};
    return odl_guard_judge(training, &run, aim, calibration->candidate.model, changed, error);
}

/* A descent that cannot be solved leaves the calibration as it was. */
static odl_status polish(odl_calibration *calibration, odl_solver solver, double *covariance,
                         bool *solved, odl_error *error) {
    ODL_SCOPED_CALIBRATION(polished);
    const odl_training *training = calibration->candidate.training;
    ODL_TRY(odl_calibration_copy(training, calibration, &polished, error));
    polished.candidate.model->solver = solver;
    odl_descent_plan plan = odl_plan_onward(&polished, true, training->options->threads);
    plan.covariance = covariance;
    plan.tie = fmax(plan.tie, polished.tie);
    ODL_TRY(odl_descend(&plan, &polished, error));
    if ((*solved = isfinite(polished.deviance)))
        odl_calibration_move(&polished, calibration);
    return ODL_OK;
}

/* The search may have passed through stiff values on its way to an optimum that is not. */
static odl_status choose_final_solver(const odl_calibration *calibration, odl_solver *solver,
                                      odl_error *error) {
    const odl_training *training = calibration->candidate.training;
    const odl_solver searched = calibration->candidate.model->solver;
    *solver = searched;
    if (searched.step > 0 || !odl_guard_is_on(training->options))
        return ODL_OK;
    double rate = 0;
    ODL_TRY(odl_fastest_rate(&calibration->candidate, &rate, error));
    const bool is_stiff = rate * odl_training_span(training, 1) > ODL_STIFF_RATE_IN_ROW &&
                          odl_tableau_is_implicit(odl_method_find(searched.method)->tableau);
    *solver = odl_calibration_solver(calibration, is_stiff ? ODL_FINAL_STIFF_RTOL : ODL_FINAL_RTOL,
                                     false);
    solver->method = is_stiff ? searched.method : solver->method;
    return ODL_OK;
}

odl_status odl_settle(odl_calibration *calibration, double *covariance, odl_error *error) {
    const odl_fit_options *options = calibration->candidate.training->options;
    odl_solver solver;
    ODL_TRY(choose_final_solver(calibration, &solver, error));
    for (size_t round = 0;; round++) {
        bool solved = round == 0 && calibration->is_polished && !covariance, changed = false;
        if (!solved)
            ODL_TRY(polish(calibration, solver, covariance, &solved, error));
        const bool may_change = solved && odl_guard_is_on(options) && !odl_stop_requested() &&
                                round < ODL_MOST_GUARD_ROUNDS;
        odl_model *model = calibration->candidate.model;
        const odl_solver fitted_under = model->solver;
        ODL_TRY(guard(calibration, may_change ? &changed : NULL, error));
        if (!changed)
            return ODL_OK;
        solver = model->solver;
        model->solver = fitted_under;
    }
}
