/* Going on from a model, with its equations, scales and delays, and a prior that is centred on it.
 */
#include "base/error.h"
#include "base/watch.h"
#include "fit/integrator.h"
#include "fit/options.h"
#include "fit/tuning.h"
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
    training->fit->candidates++;
    plan->effort_left = 1;
    return odl_stage_states((odl_course){training->whole, options->threads}, best, error);
}

static odl_status score_runs(const odl_plan *plan, const odl_candidate *candidate, double *score,
                             odl_error *error) {
    const odl_fit_trial trial = {plan->guarded, candidate->model->warmup,
                                 plan->training.options->threads};
    return odl_assess_score(candidate, trial, odl_assess_short_horizon(candidate, trial.warmup),
                            score, error);
}

/* A copy that is trained on. */
typedef struct attempt {
    odl_candidate candidate;
    double score;
} attempt;

static void release(attempt *a) {
    odl_candidate_release(&a->candidate);
}

static odl_status train_copy(const odl_plan *plan, double effort, odl_random *random, attempt *copy,
                             odl_error *error) {
    const odl_way *way = odl_options_ask_for_descent(plan->training.options) ? &odl_way_of_descent
                                                                             : &odl_way_of_shooting;
    ODL_TRY(way->train(plan, effort, random, &copy->candidate, error));
    return score_runs(plan, &copy->candidate, &copy->score, error);
}

/* Trains with the weights of any integrator held, and leaves that in `best` unless the free weights
 * did clearly better. Only Levenberg-Marquardt copes with a prior that is stiff enough to hold one.
 */
static odl_status try_integrator(const odl_plan *plan, double effort, const odl_candidate *from,
                                 attempt *best, odl_error *error) {
    __attribute__((cleanup(release))) attempt held = {0};
    const odl_integrator integrator = odl_integrator_of_model(from->model);
    if (integrator.kind == ODL_NO_INTEGRATOR || odl_has_integrator(from) ||
        from->posterior.evidence.is_given || plan->optimizer != ODL_OPTIMIZER_LM ||
        odl_stop_requested())
        return ODL_OK;
    ODL_TRY(odl_candidate_copy(&plan->training, from, &held.candidate, error));
    held.candidate.history.integrator = integrator;
    odl_integrator_freeze(&held.candidate);
    ODL_TRY(train_copy(plan, effort, NULL, &held, error));
    if (held.score < ODL_HANDICAP_OF_INTEGRATOR * hypot(best->score, ODL_MISS_OF_INTEGRATOR)) {
        odl_candidate_move(&held.candidate, &best->candidate);
        best->score = held.score;
    }
    return ODL_OK;
}

/* Training may pass through worse models, and be stopped there. So it works on a copy, which has to
 * show better runs. */
static odl_status train(const odl_plan *plan, double effort, odl_random *random,
                        odl_candidate *candidate, odl_error *error) {
    __attribute__((cleanup(release))) attempt trained = {0};
    double before = 0;
    ODL_TRY(score_runs(plan, candidate, &before, error));
    ODL_TRY(odl_candidate_copy(&plan->training, candidate, &trained.candidate, error));
    ODL_TRY(train_copy(plan, effort, random, &trained, error));
    ODL_TRY(try_integrator(plan, effort, candidate, &trained, error));
    if (trained.score <= before)
        odl_candidate_move(&trained.candidate, candidate);
    return ODL_OK;
}

const odl_way odl_way_of_continuing = {.start = start, .train = train};
