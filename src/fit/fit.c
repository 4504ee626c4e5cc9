/* odl_fit(): survey the data, choose the settings, train, and judge the result. */
#include "base/error.h"
#include "fit/options.h"
#include "fit/plan.h"

enum { MOST_GUARDED_ROWS = 100000 };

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
    if (!isfinite(model->error) || !odl_all_finite(model->parameters, model->graph.parameters))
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

odl_status odl_fit(const odl_data *data, const odl_fit_options *options, odl_model **model,
                   odl_fit_summary *summary, odl_error *error) {
    __attribute__((cleanup(release)))
    odl_plan plan = {.training = {.options = *options, .data = data}};
    *model = NULL;
    summary = summary ? summary : ODL_NEW(&plan.training.arena, odl_fit_summary, 1);
    if (!summary)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_options_check(options, data, error));
    ODL_TRY(odl_checkpoint_open(data, options, &plan.training.store, error));
    odl_options_name_method(&plan.training.options.solver);
    odl_training_begin(&plan.training);
    ODL_TRY(odl_find_data_stats(&plan.training, error));
    ODL_TRY(choose_settings(&plan, error));
    ODL_TRY(odl_plan_train(&plan, error));
    const bool checkpointed = odl_checkpoint_flush(plan.training.store);
    ODL_TRY(odl_plan_summarise(&plan, summary, error));
    summary->checkpoint_failed = !checkpointed;
    ODL_TRY(judge(&plan, summary, error));
    plan.best.model->unfinished = summary->stopped;
    *model = odl_model_take(&plan.best.model);
    return ODL_OK;
}
