#include "fit/plan.h"

#include "base/error.h"
#include "base/watch.h"
#include "fit/growth.h"
#include "fit/guard.h"
#include "fit/guess.h"
#include "fit/options.h"
#include "fit/tuning.h"
#include "fit/views.h"
#include "fit/way.h"

void odl_plan_clear(odl_plan **plan) {
    if (!*plan)
        return;
    odl_candidate_release(&(*plan)->best);
    odl_ladder_release(&(*plan)->ladder);
    odl_training_release(&(*plan)->unseen);
    odl_training_release(&(*plan)->sample);
    odl_training_release(&(*plan)->thinned);
    odl_training_release(&(*plan)->training);
    odl_arena arena = (*plan)->arena;
    odl_arena_release(&arena);
    *plan = NULL;
}

static const odl_way *way_for(const odl_fit_options *options) {
    return options->init                          ? &odl_way_of_continuing
           : options->plain_recipe                ? &odl_way_of_plain_recipe
           : odl_options_ask_for_descent(options) ? &odl_way_of_descent
                                                  : &odl_way_of_shooting;
}

static odl_status prepare(odl_fit_context *fit, const odl_data *data, odl_plan *plan,
                          odl_error *error) {
    const odl_screening *screening = &plan->screening;
    bool is_kept[ODL_MAX_STATES], logarithmic[ODL_MAX_STATES], is_read[ODL_MAX_STATES];
    for (size_t i = 0, kept = 0; i < data->info.columns.state_count; kept += is_kept[i++]) {
        is_kept[i] = odl_screening_keeps(screening, i);
        logarithmic[kept] = screening->logarithmic[i];
    }
    for (size_t i = 0; i < data->info.columns.input_count; i++)
        is_read[i] = !screening->is_idle || !screening->is_idle[i];
    const odl_hold hold = fit->options.init ? fit->options.init->hold : fit->options.hold;
    const odl_data *screened = odl_screened_rows(data, screening, hold, &plan->arena);
    if (screened)
        screened = odl_view_columns(screened, is_kept, is_read, &plan->arena);
    if (!screened)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_training_create(fit, screened, logarithmic, &plan->training, error));
    plan->way = way_for(&fit->options);
    plan->work = ODL_WORK_FOR_1000_CELLS *
                 pow(fmax((double)plan->training.cells / 1000, 1), ODL_WORK_EXPONENT);
    plan->guarded = odl_folds_sample(&plan->training, ODL_MOST_GUARDED_ROWS, &plan->arena);
    return plan->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

/* Training goes on until the model and its solver suit each other. */
static odl_status settle(odl_plan *plan, odl_error *error) {
    const odl_fit_options *options = plan->training.options;
    odl_random random = odl_random_seeded(options->seed, UINT64_MAX);
    const double retraining =
        plan->is_short_of_data ? ODL_EFFORT_SHORT_OF_DATA : ODL_EFFORT_OF_RETRAINING;
    for (size_t round = 0;; round++) {
        const bool may_change =
            odl_guard_is_on(options) && !odl_stop_requested() && round < ODL_MOST_GUARD_ROUNDS;
        const double effort = odl_stop_requested() ? 0 : plan->effort_left;
        const bool may_relax = round == 0 && !options->init && !plan->is_short_of_data;
        bool changed = false;
        if (may_change || effort == 0)
            ODL_TRY(odl_guard_check(plan->guarded, may_relax, &plan->best,
                                    may_change ? &changed : NULL, error));
        if (!changed && effort == 0)
            return ODL_OK;
        if (!plan->best.history.is_exact)
            ODL_TRY(plan->way->train(plan, fmax(effort, retraining), &random, &plan->best, error));
        plan->effort_left = 0;
    }
}

/* For a fit that is cancelled in its first solves: a model that needs none, and that can be
 * continued. */
static odl_status guess(odl_plan *plan, odl_error *error) {
    ODL_SCOPED_CANDIDATE(affine);
    const odl_training *training = &plan->training;
    const odl_architecture architecture =
        odl_options_architecture(training->options, &training->blank->columns);
    odl_random random = odl_random_seeded(training->options->seed, 0);
    ODL_TRY(odl_guess_linear(training, &architecture, training->given_delays, training->whole,
                             &affine, error));
    ODL_TRY(odl_grow(&affine, &architecture, &random, &plan->best, error));
    odl_assess_prior(training->whole, &plan->best);
    return ODL_OK;
}

odl_status odl_plan_run(odl_fit_context *fit, const odl_data *data, const odl_screening *screening,
                        odl_plan **made, odl_error *error) {
    odl_arena arena = {0};
    odl_plan *plan = *made = ODL_NEW(&arena, odl_plan, 1);
    if (!plan)
        return ODL_OUT_OF_MEMORY(error);
    plan->arena = arena;
    plan->screening = *screening;
    fit->stage = "training";
    ODL_TRY(prepare(fit, data, plan, error));
    const odl_status status = plan->way->start(plan, error);
    if (status == ODL_CANCELLED && !plan->best.model)
        ODL_TRY(guess(plan, error));
    ODL_TRY(status);
    ODL_TRY(settle(plan, error));
    bool replaced = false;
    if (plan->way->review && !odl_stop_requested())
        ODL_TRY(plan->way->review(plan, &replaced, error));
    return replaced ? settle(plan, error) : ODL_OK;
}
