#include "fit/relevance.h"

#include "base/error.h"
#include "fit/guard.h"
#include "fit/tuning.h"

/* Adds sign * the logarithm of each output's RMS error to logarithms [outputs]. */
static odl_status add_errors(const odl_candidate *candidate, odl_fit_trial trial, double horizon,
                             double sign, double *logarithms, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_error_sums *sums = ODL_NEW(&arena, odl_error_sums, candidate->scaled.measured);
    double overall = 0;
    if (!sums)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_assess_error(candidate, trial, horizon, &overall, sums, error));
    for (size_t i = 0; i < candidate->scaled.measured; i++)
        logarithms[i] += sign * log(sqrt(sums[i].squares) + ODL_LEAST_ERROR);
    return ODL_OK;
}

/* Whether some output's held-out error rises without the input, in the folds' geometric mean. */
static odl_status helps_folds(const odl_plan *plan, size_t input, bool *helps, odl_error *error) {
    const odl_rung *rung = odl_ladder_best(&plan->ladder);
    const double horizon = plan->best.model->horizon;
    double rises[ODL_MAX_STATES] = {0};
    for (size_t f = 0; f < rung->trained; f++) {
        ODL_SCOPED_CANDIDATE(without);
        const odl_fit_trial trial =
            odl_ladder_trial(&plan->ladder, rung, f, plan->training.options->threads);
        ODL_TRY(odl_candidate_with_gain(&rung->folds[f], rung->folds[f].training->data, input,
                                        input + 1, 0, &without, error));
        ODL_TRY(add_errors(&without, trial, horizon, 1, rises, error));
        ODL_TRY(add_errors(&rung->folds[f], trial, horizon, -1, rises, error));
    }
    *helps = false;
    for (size_t i = 0; i < plan->training.scaled.measured; i++)
        *helps |= !(rises[i] < (double)rung->trained * log(ODL_RISE_WITHOUT_IDLE_INPUT));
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

/* An input that acts seldom, like a valve that opened once, hardly shows in the folds' errors, and
 * the search's sample may lack it altogether. So this asks the final model, over all the rows. */
static odl_status acts_anywhere(const odl_plan *plan, const odl_output_quality *quality,
                                size_t input, bool *acts, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    ODL_SCOPED_CANDIDATE(without);
    const odl_model *model = plan->best.model;
    const odl_fit_trial trial = {plan->training.whole, model->warmup,
                                 plan->training.options->threads};
    double bounds[ODL_MAX_STATES];
    for (size_t i = 0; i < model->columns.state_count; i++)
        bounds[i] = ODL_PEAK_OF_IDLE_INPUT * quality[i].held_out_rmse;
    odl_run run, other;
    bool solved = false, other_solved = false;
    ODL_TRY(odl_candidate_with_gain(&plan->best, plan->training.data, input, input + 1, 0, &without,
                                    error));
    ODL_TRY(odl_assess_run(&plan->best, trial, model->horizon, &arena, &run, &solved, error));
    ODL_TRY(odl_assess_run(&without, trial, model->horizon, &arena, &other, &other_solved, error));
    *acts = !solved || !other_solved || part_anywhere(model, &run, &other, bounds);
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
    bool any_helps = false, any_is_idle = false;
    for (size_t i = 0; i < model->columns.input_count; i++) {
        const odl_column_record *record = &model->records[model->columns.state_count + i];
        bool matters = false;
        ODL_TRY(helps_folds(plan, i, &matters, error));
        any_helps |= matters;
        matters |= record->high == record->low || !isnan(plan->training.given_delays[i]);
        if (!matters)
            ODL_TRY(acts_anywhere(plan, quality, i, &matters, error));
        any_is_idle |= is_idle[i] = !matters;
    }
    *found = any_helps && any_is_idle ? is_idle : NULL;
    return ODL_OK;
}
