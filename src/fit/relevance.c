#include "fit/relevance.h"

#include "base/error.h"
#include "fit/guard.h"
#include "fit/tuning.h"

static odl_status without_input(const odl_candidate *from, size_t input, odl_candidate *without,
                                odl_error *error) {
    return odl_candidate_with_gain(from, from->training->data, input, input + 1, 0, without, error);
}

/* Each output's held-out error [outputs] without an input, up to a factor: the geometric mean over
 * the folds. An input past the last stands for none. */
static odl_status fold_errors(const odl_plan *plan, size_t input, double *errors,
                              odl_error *error) {
    const odl_rung *rung = odl_ladder_best(&plan->ladder);
    const size_t outputs = plan->training.scaled.measured;
    odl_fill(errors, 1, outputs);
    for (size_t f = 0; f < rung->trained; f++) {
        ODL_SCOPED_CANDIDATE(without);
        odl_error_sums sums[ODL_MAX_STATES] = {0};
        const bool keeps_all = input == plan->best.model->columns.input_count;
        if (!keeps_all)
            ODL_TRY(without_input(&rung->folds[f], input, &without, error));
        ODL_TRY(odl_assess_error(
            keeps_all ? &rung->folds[f] : &without,
            odl_ladder_trial(&plan->ladder, rung, f, plan->training.options->threads),
            plan->best.model->horizon, &(double){0}, sums, error));
        for (size_t i = 0; i < outputs; i++)
            errors[i] *= pow(sqrt(sums[i].squares) + ODL_LEAST_ERROR, 1 / (double)rung->trained);
    }
    return ODL_OK;
}

/* Whether some output's held-out error rises without the input, from `usual` [outputs]. */
static odl_status helps_folds(const odl_plan *plan, size_t input, const double *usual, bool *helps,
                              odl_error *error) {
    double errors[ODL_MAX_STATES];
    ODL_TRY(fold_errors(plan, input, errors, error));
    *helps = false;
    for (size_t i = 0; i < plan->training.scaled.measured; i++)
        *helps |= !(errors[i] < ODL_RISE_WITHOUT_IDLE_INPUT * usual[i]);
    return ODL_OK;
}

/* Whether two runs over the same segments are anywhere further apart than bounds [outputs], which
 * are in the data's units. */
static bool part_anywhere(const odl_model *model, const odl_run *run, const odl_run *other,
                          const double *bounds) {
    const size_t m = model->columns.state_count;
    for (size_t k = 0; k < run->count; k++) {
        const odl_row_range rows = run->segments[k].rows;
        const odl_targets targets = odl_targets_of(&other->trajectories[k], m);
        for (size_t cell = 0; cell < (rows.end - rows.first) * m; cell++) {
            const size_t row = cell / m, i = cell % m;
            const double apart =
                odl_residual_in_data(&model->records[i], targets.values[row * targets.stride + i],
                                     odl_residual(&run->trajectories[k], &targets, row, i));
            if (fabs(apart) > bounds[i])
                return true;
        }
    }
    return false;
}

/* The final model's runs over all the rows, solved when first needed. Starts as {0}. */
typedef struct final_runs {
    odl_arena *arena;
    odl_run run;
    bool is_solved;
} final_runs;

/* An input that acts seldom, like a valve that opened once, hardly shows in the folds' errors, and
 * the search's sample may lack it altogether. So this asks the final model, over all the rows. */
static odl_status acts_anywhere(const odl_plan *plan, const odl_output_quality *quality,
                                size_t input, final_runs *usual, bool *acts, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    ODL_SCOPED_CANDIDATE(without);
    const odl_model *model = plan->best.model;
    const odl_fit_trial trial = {plan->training.whole, model->warmup,
                                 plan->training.options->threads};
    double bounds[ODL_MAX_STATES];
    for (size_t i = 0; i < model->columns.state_count; i++)
        bounds[i] = ODL_PEAK_OF_IDLE_INPUT * quality[i].held_out_rmse;
    if (usual->run.count == 0)
        ODL_TRY(odl_assess_run(&plan->best, trial, model->horizon, usual->arena, &usual->run,
                               &usual->is_solved, error));
    odl_run run;
    bool is_solved = false;
    ODL_TRY(without_input(&plan->best, input, &without, error));
    ODL_TRY(odl_assess_run(&without, trial, model->horizon, &arena, &run, &is_solved, error));
    *acts = !usual->is_solved || !is_solved || part_anywhere(model, &usual->run, &run, bounds);
    return ODL_OK;
}

/* A network that the user describes keeps its shape. So does a model under the user's solver, whose
 * steps an input's changes cut even if nothing reads it. */
static bool may_ignore_inputs(const odl_plan *plan) {
    return plan->best.model->columns.input_count > 1 && odl_guard_is_on(plan->training.options) &&
           !odl_network_is_given(&plan->ladder.prospect) &&
           plan->best.model->error >= ODL_EXACT_SCORE;
}

odl_status odl_find_idle_inputs(const odl_plan *plan, const odl_output_quality *quality,
                                odl_arena *arena, const bool **found, odl_error *error) {
    const odl_model *model = plan->best.model;
    *found = NULL;
    if (!may_ignore_inputs(plan))
        return ODL_OK;
    bool *is_idle = ODL_NEW(arena, bool, model->columns.input_count);
    if (!is_idle)
        return ODL_OUT_OF_MEMORY(error);
    ODL_SCOPED_ARENA(scratch);
    final_runs runs = {.arena = &scratch};
    double errors[ODL_MAX_STATES];
    ODL_TRY(fold_errors(plan, model->columns.input_count, errors, error));
    bool any_helps = false, any_is_idle = false;
    for (size_t i = 0; i < model->columns.input_count; i++) {
        const odl_column_record *record = &model->records[model->columns.state_count + i];
        bool matters = false;
        ODL_TRY(helps_folds(plan, i, errors, &matters, error));
        any_helps |= matters;
        matters |= record->high == record->low || !isnan(plan->training.given_delays[i]);
        if (!matters)
            ODL_TRY(acts_anywhere(plan, quality, i, &runs, &matters, error));
        any_is_idle |= is_idle[i] = !matters;
    }
    *found = any_helps && any_is_idle ? is_idle : NULL;
    return ODL_OK;
}
