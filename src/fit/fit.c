/* odl_fit(): check the options, make the attempts, and judge the result. */
#include "fit/equations/fit.h"
#include "base/error.h"
#include "base/watch.h"
#include "fit/attempts.h"
#include "fit/embedding.h"
#include "fit/grade.h"
#include "fit/options.h"
#include "fit/reduction.h"
#include "fit/summary.h"

/* Seconds from a stop until work is cancelled: for the iteration in hand, and the assessment. */
static const double GRACE = 1;

static void release(odl_fit_context *fit) {
    odl_checkpoint_free(fit->store);
}

static odl_status judge(const odl_fit_options *options, const odl_model *model,
                        odl_fit_summary *summary, odl_error *error) {
    if ((model->unfinished ? isinf(model->error) : !isfinite(model->error)) ||
        !odl_all_finite(model->parameters, model->graph.parameters))
        return ODL_FAIL(error, ODL_ERROR_FIT,
                        "the fit failed: every model that it tried blows up within one window; "
                        "try a smaller step, or leave the solver to the fit");
    summary->is_refused = !summary->has_skill && options->iterations == 0 && !summary->stopped;
    if (summary->is_refused && !options->keep_without_skill)
        return ODL_FAIL(error, ODL_ERROR_FIT, "the fit failed. %s", summary->assessment);
    return ODL_OK;
}

/* A cancelled attempt leaves its best model with nothing measured, and maybe on thinned rows. */
static void mark_unmeasured(const odl_plan *plan, odl_model *model) {
    model->warmup = odl_rows_at_rate(plan->best.training, &plan->training, model->warmup);
    model->verdict = ODL_UNAUDITED;
    model->gap = model->error = NAN;
}

static odl_status finish(const odl_attempt *best, const odl_data *data, odl_model **model,
                         odl_fit_summary *summary, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_plan *plan = best->plan;
    const odl_data *screened =
        odl_screened_rows(data, &plan->screening, plan->best.model->hold, &arena);
    if (!screened)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_embed(&plan->best, &plan->screening, screened, model, error));
    odl_summarise(plan, best->quality, data, summary);
    if (!best->quality)
        mark_unmeasured(plan, *model);
    const odl_status status = odl_summarise_runs(plan, screened, *model, summary, error);
    odl_grade_fit(*model, screened, &plan->training, summary);
    (*model)->unfinished = summary->stopped =
        odl_stop_requested() || plan->training.fit->search_was_cut;
    return status == ODL_CANCELLED ? ODL_OK : status;
}

odl_status odl_fit(const odl_data *data, const odl_fit_options *options, odl_model **model,
                   odl_fit_summary *summary, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    ODL_SCOPED_MODEL(made);
    __attribute__((cleanup(release))) odl_fit_context fit = {.options = *options};
    __attribute__((cleanup(odl_attempt_release))) odl_attempt best = {0};
    *model = NULL;
    if (!summary && !(summary = ODL_NEW(&arena, odl_fit_summary, 1)))
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_options_check(options, data, error));
    ODL_TRY(odl_options_delays(options, &data->info.columns, &arena, &fit.given_delays, error));
    ODL_SCOPED_WATCH(watch, &options->monitor,
                     options->time_limit > 0 ? options->time_limit : INFINITY);
    watch.grace = GRACE;
    odl_options_name_method(&fit.options.solver);
    if (odl_options_have_equations(options))
        return odl_fit_equations(&fit, data, model, summary, error);
    ODL_TRY(odl_checkpoint_open(data, options, &fit.store, error));
    const odl_status status = odl_best_attempt(&fit, data, &arena, &best, error);
    const bool checkpointed = odl_checkpoint_flush(fit.store);
    if (status != ODL_CANCELLED || !best.plan || !best.plan->best.model)
        ODL_TRY(status);
    ODL_TRY(finish(&best, data, &made, summary, error));
    summary->checkpoint_failed = !checkpointed;
    ODL_TRY(judge(options, made, summary, error));
    *model = odl_model_take(&made);
    return ODL_OK;
}
