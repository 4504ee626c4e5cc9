/* Going on from a model, with its equations, scales and delays, and a prior that is centred on it.
 */
#include "base/error.h"
#include "fit/integrator.h"
#include "fit/options.h"
#include "fit/way.h"

static odl_status start(odl_plan *plan, odl_error *error) {
    const odl_training *training = &plan->training;
    const odl_fit_options *options = training->options;
    const odl_model *init = options->init;
    odl_candidate *best = &plan->best;
    ODL_TRY(odl_options_optimizer(options, init->graph.parameters, &plan->optimizer, error));
    ODL_TRY(odl_candidate_of_model(training, init, best, error));
    best->model->warmup =
        options->warmup > 0 ? options->warmup : odl_min(init->warmup, training->typical_rows - 1);
    best->history.window = odl_tight_window(training);
    best->history.by_lbfgs = plan->optimizer == ODL_OPTIMIZER_LBFGS;
    if (!best->posterior.evidence.is_given)
        odl_copy(best->posterior.centres, init->parameters, init->graph.parameters);
    /* Only that minimiser copes with a prior that is stiff enough to hold a weight. */
    if (!best->posterior.evidence.is_given && plan->optimizer == ODL_OPTIMIZER_LM)
        best->history.integrator = odl_integrator_of_model(init);
    training->fit->candidates++;
    plan->effort_left = 1;
    return odl_stage_states((odl_course){training->whole, options->threads}, best, error);
}

/* Training may pass through worse models, and be stopped there. So it works on a copy, which has to
 * show better runs. */
static odl_status train(const odl_plan *plan, double effort, odl_random *random,
                        odl_candidate *candidate, odl_error *error) {
    ODL_SCOPED_CANDIDATE(trained);
    const odl_fit_options *options = plan->training.options;
    const odl_way *way =
        odl_options_ask_for_descent(options) ? &odl_way_of_descent : &odl_way_of_shooting;
    const odl_fit_trial trial = {plan->guarded, candidate->model->warmup, options->threads};
    const double shortest = odl_assess_short_horizon(candidate, trial.warmup);
    double before = 0, after = 0;
    ODL_TRY(odl_assess_score(candidate, trial, shortest, &before, error));
    ODL_TRY(odl_candidate_copy(&plan->training, candidate, &trained, error));
    ODL_TRY(way->train(plan, effort, random, &trained, error));
    ODL_TRY(odl_assess_score(&trained, trial, shortest, &after, error));
    if (after <= before)
        odl_candidate_move(&trained, candidate);
    return ODL_OK;
}

const odl_way odl_way_of_continuing = {.start = start, .train = train};
