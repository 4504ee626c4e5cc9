/* odl_fit(): check the options, make the attempts, and judge the result. */
#include "fit/equations/fit.h"
#include "base/error.h"
#include "base/watch.h"
#include "fit/attempts.h"
#include "fit/embedding.h"
#include "fit/grade.h"
#include "fit/options.h"
#include "fit/outages.h"
#include "fit/reduction.h"
#include "fit/summary.h"
#include "fit/tuning.h"
#include "fit/views.h"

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
    const odl_plan *plan = best->plan;
    ODL_TRY(odl_embed(&plan->best, &plan->screening, data, model, error));
    odl_summarise(plan, best->quality, data, summary);
    if (!best->quality)
        mark_unmeasured(plan, *model);
    const odl_status status = odl_summarise_runs(plan, data, *model, summary, error);
    odl_grade_fit(*model, data, plan->training.originals.count, summary);
    (*model)->unfinished = summary->stopped =
        odl_stop_requested() || plan->training.fit->search_was_cut;
    return status == ODL_CANCELLED ? ODL_OK : status;
}

/* Sets *pieces to the data with a series for each stretch between outages. */
static odl_status cut_at_outages(const odl_data *data, const odl_fit_options *options,
                                 odl_arena *arena, odl_outages *outages, const odl_data **pieces,
                                 odl_error *error) {
    *pieces = data;
    if (!options->plain_recipe && data->info.columns.input_count > 0)
        ODL_TRY(odl_find_outages(
            data, odl_max(ODL_ROWS_BETWEEN_OUTAGES, ODL_WARMUPS_IN_SERIES * options->warmup), arena,
            outages, error));
    if (outages->count == 0)
        return ODL_OK;
    const odl_data *filled = odl_view_screened(
        data, NULL, NULL, 0, options->init ? options->init->hold : options->hold, arena);
    *pieces = filled ? odl_view_pieces(filled, outages->between, arena) : NULL;
    return *pieces ? ODL_OK : ODL_OUT_OF_MEMORY(error);
}

/* Turns the outliers' places in the pieces into those in the user's data. */
static void place_outliers(const odl_data *data, odl_outages outages, odl_fit_summary *summary) {
    for (size_t k = 0; k < odl_min(summary->outlier_count, ODL_LISTED_OUTLIERS); k++) {
        odl_outlier *outlier = &summary->outliers[k];
        if (outages.count > 0) {
            const odl_row_range piece = outages.between.items[outlier->series];
            outlier->series = piece.series;
            outlier->row += piece.first;
        }
        outlier->place = odl_series_given_row(&data->series[outlier->series], outlier->row);
    }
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
    odl_outages outages = {0};
    const odl_data *pieces = NULL;
    ODL_TRY(cut_at_outages(data, options, &arena, &outages, &pieces, error));
    const odl_status status = odl_best_attempt(&fit, pieces, &arena, &best, error);
    const bool checkpointed = odl_checkpoint_flush(fit.store);
    if (status != ODL_CANCELLED || !best.plan || !best.plan->best.model)
        ODL_TRY(status);
    ODL_TRY(finish(&best, pieces, &made, summary, error));
    place_outliers(data, outages, summary);
    summary->outage_count = outages.count;
    summary->checkpoint_failed = !checkpointed;
    ODL_TRY(judge(options, made, summary, error));
    *model = odl_model_take(&made);
    return ODL_OK;
}
