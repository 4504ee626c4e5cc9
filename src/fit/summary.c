/* What a fit tells its caller. */
#include "base/error.h"
#include "fit/assess.h"
#include "fit/plan.h"
#include "predict/gap.h"

/* The median over the folds. One of them often holds the data's extreme, which no other shows. */
static odl_status report_held_out(const odl_plan *plan, odl_error_sums *sums, double *rmse,
                                  odl_error *error) {
    const odl_training *training = &plan->training;
    const size_t measured = training->scaled.measured,
                 folds = plan->search.holds_out ? ODL_FOLDS : 0;
    for (size_t fold = 0; fold < folds; fold++) {
        const odl_trial_run trial = {plan->search.held_out[fold],
                                     odl_search_warmup(&plan->search, plan->choice.hidden),
                                     training->options.threads};
        double overall = 0;
        ODL_TRY(odl_assess_error(training, plan->choice.models[fold].model, trial,
                                 plan->best.model->horizon, &overall, sums + fold * measured,
                                 error));
    }
    for (size_t i = 0; i < measured; i++) {
        double errors[ODL_FOLDS];
        size_t count = 0;
        for (const odl_error_sums *s = sums + i; s < sums + folds * measured; s += measured)
            if (s->cells > 0)
                errors[count++] = sqrt(s->squares / (double)s->cells);
        rmse[i] =
            count > 0 ? plan->best.model->records[i].scale * odl_quantile(errors, count, 0.5) : NAN;
    }
    return ODL_OK;
}

odl_status odl_plan_summarise(odl_plan *plan, odl_fit_summary *summary, odl_error *error) {
    odl_training *training = &plan->training;
    odl_model *model = plan->best.model;
    const size_t measured = training->scaled.measured;
    odl_error_sums *sums = ODL_NEW(&training->arena, odl_error_sums, (ODL_FOLDS * measured));
    odl_trajectory *whole = ODL_NEW(&training->arena, odl_trajectory, training->whole.count);
    if (training->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t s = 0; s < training->whole.count; s++)
        whole[s] = odl_scaled_trajectory(&training->scaled, training->whole.items[s]);
    model->effective_step = odl_effective_step(whole, training->whole.count, model->solver.step);

    const odl_curve *curve = &plan->best.curve;
    *summary = (odl_fit_summary){.optimizer = plan->optimizer,
                                 .iterations = training->iterations,
                                 .candidates = training->candidates,
                                 .window = plan->window,
                                 .weight_decay = plan->choice.decay,
                                 .stopped = training->stopped || training->out_of_time,
                                 .curve_points = curve->count,
                                 .curve_stride = curve->stride};
    odl_copy(summary->curve, curve->points, curve->count);
    double overall = 0;
    ODL_TRY(odl_assess_skill(training, plan->guarded, model, &summary->has_skill, error));
    ODL_TRY(odl_assess_error(
        training, model, (odl_trial_run){training->whole, model->warmup, training->options.threads},
        model->horizon, &overall, sums, error));
    for (size_t i = 0; i < measured; i++) {
        model->records[i].error = sqrt(sums[i].squares / (double)sums[i].cells);
        summary->training_rmse[i] = sqrt(sums[i].data_squares / (double)sums[i].cells);
    }
    return report_held_out(plan, sums, summary->held_out_rmse, error);
}
