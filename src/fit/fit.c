/* odl_fit(): survey the data, choose the settings, train, and judge the result. */
#include "base/error.h"
#include "base/watch.h"
#include "fit/assess.h"
#include "fit/options.h"
#include "fit/plan.h"

enum { MOST_GUARDED_ROWS = 100000 };

/* Seconds from a stop until work is cancelled: for the iteration in hand, and the assessment. */
static const double GRACE = 1;

static void release(odl_plan *plan) {
    odl_candidate_release(&plan->best);
    odl_choice_release(&plan->choice);
    odl_training_release(&plan->training);
}

/* Without a search: enough to keep Levenberg-Marquardt's weights from drifting, and no more. */
static double unsearched_decay(const odl_plan *plan) {
    const double given = plan->training.options.weight_decay;
    return given >= 0 ? given : plan->optimizer == ODL_OPTIMIZER_LM ? 1e-10 : 0;
}

static odl_status choose_settings(odl_plan *plan, odl_error *error) {
    odl_training *training = &plan->training;
    const odl_fit_options *options = &training->options;
    odl_network searched;
    bool can_search = false;
    ODL_TRY(odl_options_choose(training, &plan->network, &plan->optimizer, &searched, &can_search,
                               error));
    const size_t hidden = options->hidden_states > 0 ? (size_t)options->hidden_states : 0;
    plan->choice.hidden = (odl_hidden){hidden, odl_training_warmup(training, hidden)};
    plan->choice.decay = unsearched_decay(plan);
    plan->sample = training->whole;
    plan->guarded = odl_folds_sample(training, MOST_GUARDED_ROWS, &training->arena);
    if (training->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    if (!can_search)
        return ODL_OK;
    odl_training_enter(training, "searching", 0.6);
    ODL_TRY(odl_search_init(&plan->search, training, &searched, error));
    ODL_TRY(odl_search_run(&plan->search, &plan->choice, error));
    if (plan->optimizer == ODL_OPTIMIZER_LM)
        plan->sample = plan->search.sample;
    odl_training_enter(training, "training", 1);
    return ODL_OK;
}

static odl_status judge(const odl_plan *plan, const odl_fit_summary *summary, odl_error *error) {
    const odl_model *model = plan->best.model;
    if ((model->unfinished ? isinf(model->error) : !isfinite(model->error)) ||
        !odl_all_finite(model->parameters, model->graph.parameters))
        return ODL_FAIL(error, ODL_ERROR_FIT,
                        "the fit failed: every model that it tried blows up within one window; "
                        "try a smaller step, or leave the solver to the fit");
    if (!summary->has_skill && plan->training.options.iterations == 0 && !summary->stopped)
        return ODL_FAIL(
            error, ODL_ERROR_FIT,
            "the fit failed: the model predicts one window no better than the mean or "
            "the last value does; the data may be noise, be sampled too slowly, or lack "
            "an input that drives it");
    return ODL_OK;
}

/* Training may pass through worse models than the one that it continues. So a stopped fit keeps
 * that one, unless there is time to show that its own runs better. */
static odl_status fall_back_on_init(odl_plan *plan, bool was_cancelled, odl_error *error) {
    const odl_training *training = &plan->training;
    const odl_model *init = training->options.init;
    const odl_trial_run trial = {plan->guarded, init->warmup, training->options.threads};
    double before = 0, after = 0;
    if (!was_cancelled && odl_assess_score(training, init, trial, &before, NULL) == ODL_OK &&
        odl_assess_score(training, plan->best.model, trial, &after, NULL) == ODL_OK &&
        after < before)
        return ODL_OK;
    odl_model_clear(&plan->best.model);
    return odl_model_copy(init, &plan->best.model, error);
}

/* A cancelled training leaves its best model, if it has one, with nothing measured. */
static odl_status choose_and_train(odl_plan *plan, odl_error *error) {
    ODL_TRY(choose_settings(plan, error));
    const odl_status status = odl_plan_train(plan, error);
    const bool was_stopped = status == ODL_OK ? plan->training.stopped : status == ODL_CANCELLED;
    if (was_stopped && plan->training.options.init)
        return fall_back_on_init(plan, status == ODL_CANCELLED, error);
    odl_model *model = plan->best.model;
    if (status != ODL_CANCELLED || !model)
        return status;
    odl_assess_prior(&plan->training, plan->sample, &plan->best);
    model->verdict = ODL_UNAUDITED;
    model->gap = model->error = NAN;
    return ODL_OK;
}

static odl_status summarise(odl_plan *plan, odl_fit_summary *summary, odl_error *error) {
    const odl_status status = odl_plan_summarise(plan, summary, error);
    if (status == ODL_CANCELLED) {
        summary->stopped = true;
        odl_fill(summary->training_rmse, NAN, plan->training.scaled.measured);
        odl_fill(summary->held_out_rmse, NAN, plan->training.scaled.measured);
    }
    plan->best.model->unfinished = summary->stopped;
    return status == ODL_CANCELLED ? ODL_OK : status;
}

odl_status odl_fit(const odl_data *data, const odl_fit_options *options, odl_model **model,
                   odl_fit_summary *summary, odl_error *error) {
    __attribute__((cleanup(release)))
    odl_plan plan = {.training = {.options = *options, .data = data}};
    *model = NULL;
    summary = summary ? summary : ODL_NEW(&plan.training.arena, odl_fit_summary, 1);
    if (!summary)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_options_check(options, data, error));
    ODL_SCOPED_WATCH(watch, &options->monitor,
                     options->time_limit > 0 ? options->time_limit : INFINITY);
    watch.grace = GRACE;
    ODL_TRY(odl_checkpoint_open(data, options, &plan.training.store, error));
    odl_options_name_method(&plan.training.options.solver);
    odl_training_begin(&plan.training);
    ODL_TRY(odl_find_data_stats(&plan.training, error));
    const odl_status status = choose_and_train(&plan, error);
    const bool checkpointed = odl_checkpoint_flush(plan.training.store);
    ODL_TRY(status);
    ODL_TRY(summarise(&plan, summary, error));
    summary->checkpoint_failed = !checkpointed;
    ODL_TRY(judge(&plan, summary, error));
    *model = odl_model_take(&plan.best.model);
    return ODL_OK;
}
