#include "discover/trial.h"

#include "base/error.h"
#include "discover/spelling.h"
#include "discover/tuning.h"
#include "fit/equations/tuning.h"
#include "solver/method.h"

static size_t cells_of_states(const odl_task *task) {
    return (task->rows.grid->info.rows + task->rows.grid->info.series_count) * task->states;
}

odl_formula_trial odl_trial_from(const odl_task *task, const odl_formula_trial *other,
                                 odl_formulas formulas, odl_arena *arena) {
    const size_t given = task->skeleton.equations->parameters.count;
    odl_formulas_sort(formulas);
    return (odl_formula_trial){
        formulas,
        odl_arena_copy(arena, other->given, given, sizeof(double)),
        odl_arena_copy(arena, other->states, cells_of_states(task), sizeof(double)),
        other->rtol,
        .is_stiff = other->is_stiff,
        .deviance = INFINITY,
        .levels = ODL_NEW(arena, double, task->outputs)};
}

/* Of the most remote measured column, and at least 1. */
static double remoteness_of(const odl_calibration *calibration) {
    const odl_model *blank = calibration->candidate.training->blank;
    double most = 1;
    for (const odl_column_record *r = blank->records;
         r < blank->records + blank->columns.state_count; r++)
        most = fmax(most, odl_remoteness((odl_extent){r->low, r->high, 0}));
    return most;
}

/* A trial's tolerance is a share of how far the columns vary, and a solver's of their size. */
odl_solver odl_trial_solver(const odl_formula_trial *trial, const odl_calibration *calibration) {
    const double rtol = fmax(trial->rtol / remoteness_of(calibration), ODL_ROUNDED_RTOL);
    odl_solver solver = odl_calibration_solver(calibration, rtol, false);
    solver.method = trial->is_stiff ? odl_method_find(ODL_STIFF_METHOD)->name : solver.method;
    return solver;
}

/* A small budget of steps makes wild values fail soon. */
static void set_solver(const odl_formula_trial *trial, odl_calibration *calibration) {
    odl_solver *solver = &calibration->candidate.model->solver;
    const double rows = (double)calibration->candidate.training->window;
    *solver = odl_trial_solver(trial, calibration);
    solver->max_steps = (size_t)(pow(ODL_SEARCH_RTOL / solver->rtol, 0.2) *
                                 (ODL_FEWEST_SOLVER_STEPS + ODL_SOLVER_STEPS_IN_ROW * rows));
}

void odl_give_states(const double *states, odl_calibration *calibration) {
    const odl_candidate *candidate = &calibration->candidate;
    const size_t n = candidate->model->graph.states, cells = candidate->scaled.rows * n;
    odl_copy(candidate->state_estimates, states, cells);
    odl_copy(calibration->starts, states + cells, candidate->scaled.count * n);
}

odl_status odl_trial_bind(const odl_task *task, const odl_formula_trial *trial,
                          const odl_data *data, odl_bound_equations *bound, odl_error *error) {
    g_autofree char *text = odl_spell_equations(&task->skeleton, trial->formulas, trial->given);
    ODL_TRY(odl_task_calibrate(task, text, data, bound, error));
    odl_give_states(trial->states, &bound->calibration);
    set_solver(trial, &bound->calibration);
    return ODL_OK;
}

odl_remainder odl_remainder_create(const odl_task *task, odl_arena *arena) {
    const size_t rows = task->rows.grid->info.rows;
    return (odl_remainder){ODL_NEW(arena, double, (rows * task->outputs)),
                           ODL_NEW(arena, double, (rows * task->outputs)),
                           ODL_NEW(arena, double, (rows * task->states))};
}

odl_status odl_trial_descend(odl_calibration *calibration, odl_trial_aim aim,
                             const odl_remainder *remainder, odl_error *error) {
    const struct odl_contest contest = {ODL_LAST_TRIAL_TIE, aim.bar,
                                        ODL_FLOOR_OVER_RTOL * remoteness_of(calibration) *
                                            calibration->candidate.model->solver.rtol};
    const odl_descent_plan plan = {.window = calibration->candidate.training->window,
                                   .tie = fmax(calibration->tie, ODL_FIRST_TRIAL_TIE),
                                   .by_logarithms = true,
                                   .tolerance = ODL_TRIAL_TOLERANCE * aim.correlation /
                                                (double)calibration->candidate.training->cells,
                                   .steps = aim.steps,
                                   .threads = 1,
                                   .contest = &contest,
                                   .remainder = remainder};
    calibration->candidate.history.damping = ODL_TRIAL_DAMPING;
    return odl_descend(&plan, calibration, error);
}

/* Of the columns' errors, in their scales. One that never changes is exact under any solver. */
static odl_extent errors_of(const odl_model *model) {
    odl_extent errors = {INFINITY, 0, 0};
    for (const odl_column_record *r = model->records;
         r < model->records + model->columns.state_count; r++) {
        errors.low = r->high > r->low ? fmin(errors.low, r->error) : errors.low;
        errors.high = fmax(errors.high, r->error);
    }
    return errors;
}

static void keep(const odl_task *task, const odl_calibration *calibration,
                 odl_formula_trial *trial) {
    const odl_candidate *candidate = &calibration->candidate;
    const odl_model *model = candidate->model;
    const size_t given = task->skeleton.equations->parameters.count;
    const size_t cells = candidate->scaled.rows * task->states;
    odl_copy(trial->given, model->parameters, given);
    odl_formulas_take(trial->formulas, model->parameters + given);
    odl_copy(trial->states, candidate->state_estimates, cells);
    odl_copy(trial->states + cells, calibration->starts, cells_of_states(task) - cells);
    trial->deviance = calibration->deviance;
    trial->error = model->error;
    for (size_t i = 0; i < task->outputs; i++)
        trial->levels[i] = model->records[i].level;
    trial->is_exact = errors_of(model).high < ODL_EXACT_ERROR;
}

/* Most formulas that seem stiff are wild, and an implicit method is slow to show that. So only
 * plain ones turn to it, and those that follow from them keep it. */
static bool may_be_stiff(const odl_formula_trial *trial, const odl_calibration *calibration) {
    const odl_status failure = calibration->failure.status;
    return !trial->is_stiff && (failure == ODL_ERROR_STIFF || failure == ODL_ERROR_BUDGET) &&
           odl_first_parameter(trial->formulas, trial->formulas.count) == trial->formulas.count;
}

/* The deviance has a floor that follows the solver's tolerance, so formulas that come near it go on
 * under a finer solver. */
odl_status odl_trial_fit(const odl_task *task, odl_trial_aim aim, odl_formula_trial *trial,
                         odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    ODL_SCOPED_BOUND(bound);
    const odl_remainder remainder = odl_remainder_create(task, &arena);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_trial_bind(task, trial, task->rows.grid, &bound, error));
    odl_calibration *calibration = &bound.calibration;
    for (;;) {
        ODL_TRY(odl_trial_descend(calibration, aim, &remainder, error));
        if (isinf(calibration->deviance) && may_be_stiff(trial, calibration)) {
            trial->is_stiff = true;
            set_solver(trial, calibration);
            continue;
        }
        if (isinf(calibration->deviance))
            break;
        keep(task, calibration, trial);
        const double needed = errors_of(calibration->candidate.model).low / ODL_ERROR_OVER_RTOL;
        if (trial->rtol <= fmax(needed, ODL_FINEST_RTOL))
            break;
        trial->rtol = fmax(needed / 2, ODL_FINEST_RTOL);
        set_solver(trial, calibration);
    }
    trial->work = calibration->candidate.history.work;
    const odl_residuals residuals = odl_residuals_of(task, &remainder);
    trial->correlation = trial->is_exact ? 1 : odl_correlation(residuals, &arena);
    trial->noise = odl_white_noise(residuals, odl_task_grid(task)->weights, &arena);
    return arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
