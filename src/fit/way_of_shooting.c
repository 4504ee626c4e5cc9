/* The default: a search on held-out rows, and then multiple shooting on all of them. */
#include "base/error.h"
#include "base/watch.h"
#include "fit/growth.h"
#include "fit/guard.h"
#include "fit/integrator.h"
#include "fit/options.h"
#include "fit/reduction.h"
#include "fit/shooting_steps.h"
#include "fit/stochastic.h"
#include "fit/tuning.h"
#include "fit/way.h"

static odl_status stage_for(const odl_plan *plan, double effort, int threads,
                            odl_candidate *candidate, odl_stage *stage, odl_error *error) {
    const odl_course course = {candidate->training->whole, threads};
    effort *= candidate->history.misfit < ODL_NOISELESS_MISFIT ? ODL_EFFORT_WITHOUT_NOISE : 1;
    const double most = fmax(effort * ODL_FINAL_ITERATIONS, ODL_FEWEST_ITERATIONS);
    *stage = odl_tight_stage(course, candidate, (odl_stopping){(size_t)most, ODL_FINAL_GAIN});
    double cycles = 0;
    ODL_TRY(odl_shooting_count_work(stage, candidate, &cycles, error));
    const double work =
        plan->work * (1 - ODL_SEARCH_SHARE) + fmax(plan->ladder.work_left, 0) * ODL_INHERITED_SHARE;
    const double affordable = effort * work / cycles;
    const double fewest = stage->minimiser == ODL_BY_LBFGS ? effort * ODL_FEWEST_LBFGS_ITERATIONS
                                                           : ODL_FEWEST_ITERATIONS;
    const size_t given = plan->training.options->iterations;
    stage->stopping.iterations =
        given > 0 ? given
                  : (size_t)odl_clamp(affordable, fewest, (double)stage->stopping.iterations);
    return ODL_OK;
}

static odl_status score_in_training(const odl_plan *plan, odl_candidate *candidate, double *score,
                                    odl_error *error) {
    const odl_training *training = candidate->training;
    const odl_fit_trial trial = {training == &plan->training ? plan->guarded : training->whole,
                                 candidate->model->warmup, training->options->threads};
    ODL_TRY(odl_assess_stress(trial.ranges, trial.threads, candidate, error));
    ODL_TRY(odl_assess_score(candidate, trial, odl_assess_short_horizon(candidate, trial.warmup),
                             score, error));
    *score *= candidate->history.is_wild ? ODL_PRICE_OF_WILDNESS : 1;
    return ODL_OK;
}

/* Trains, and goes back unless the score of the free runs is then under `margin` times *score. */
static odl_status try_stage(const odl_plan *plan, const odl_stage *stage, double margin,
                            double *score, odl_candidate *candidate, odl_error *error) {
    ODL_SCOPED_CANDIDATE(before);
    double after = 0;
    ODL_TRY(odl_candidate_copy(candidate->training, candidate, &before, error));
    ODL_TRY(odl_stage_train(stage, candidate, error));
    if (odl_stop_requested())
        return ODL_OK;
    ODL_TRY(score_in_training(plan, candidate, &after, error));
    if (after < margin * *score)
        *score = after;
    else
        odl_candidate_move(&before, candidate);
    return ODL_OK;
}

/* Windows can fit ever better while free runs get worse, and small jumps between them can hide a
 * drift. Where one does, the windows are tied harder. */
static odl_status train(const odl_plan *plan, double effort, odl_random *random,
                        odl_candidate *candidate, odl_error *error) {
    (void)random;
    const int threads = plan->training.options->threads;
    double score = 0;
    ODL_TRY(score_in_training(plan, candidate, &score, error));
    odl_stage stage;
    ODL_TRY(stage_for(plan, effort, threads, candidate, &stage, error));
    ODL_TRY(try_stage(plan, &stage, ODL_SETBACK, &score, candidate, error));
    if (odl_stop_requested() || candidate->training != &plan->training ||
        score < ODL_DRIFT_OVER_MISFIT * candidate->history.misfit || score < ODL_EXACT_SCORE / 10 ||
        isfinite(candidate->history.longest_run))
        return ODL_OK;
    ODL_TRY(stage_for(plan, ODL_EFFORT_OF_CLOSING * effort, threads, candidate, &stage, error));
    stage.continuity = ODL_CLOSED_CONTINUITY;
    return try_stage(plan, &stage, ODL_CLOSING_MARGIN, &score, candidate, error);
}

/* The network that the user asked for, on the states and the linear model that its stand-in found.
 */
static odl_status take_large_network(const odl_plan *plan, int threads, odl_random *random,
                                     odl_candidate *candidate, odl_error *error) {
    ODL_SCOPED_CANDIDATE(large);
    const odl_fit_options *options = plan->training.options;
    odl_architecture architecture = candidate->architecture;
    if (options->network.layer_count > 0)
        architecture.network = odl_options_network(options);
    ODL_TRY(odl_regrow(candidate, &architecture, random, &large, error));
    odl_candidate_move(&large, candidate);
    candidate->history.by_lbfgs = true;
    return odl_train_stochastic(options->iterations > 0 ? options->iterations
                                                        : ODL_ADAM_ITERATIONS / 2,
                                threads, random, candidate, error);
}

/* The first is the search's own model. */
static odl_status restart(const odl_plan *plan, size_t index, int threads, odl_random *random,
                          odl_candidate *made, odl_error *error) {
    const odl_rung *rung = odl_ladder_best(&plan->ladder);
    const odl_training *training = rung->whole.training;
    const odl_course course = {training->whole, threads};
    ODL_TRY(odl_candidate_copy(training, &rung->whole, made, error));
    made->model->warmup = plan->searched_warmup;
    if (plan->optimizer == ODL_OPTIMIZER_LBFGS && odl_is_nonlinear(&made->architecture)) {
        ODL_TRY(take_large_network(plan, threads, random, made, error));
    } else if (index > 0 && odl_is_nonlinear(&made->architecture)) {
        ODL_SCOPED_CANDIDATE(fresh);
        odl_move move = rung->move;
        move.kind = ODL_FRESH_WEIGHTS;
        move.origin = ODL_FROM_CANDIDATE;
        move.architecture = made->architecture;
        ODL_TRY(odl_move_make(&move, training, made, course, random, &fresh, error));
        odl_candidate_move(&fresh, made);
        made->model->warmup = plan->searched_warmup;
    }
    if (plan->training.options->restarts <= 1 && plan->optimizer != ODL_OPTIMIZER_LBFGS)
        return ODL_OK;
    odl_stage stage;
    ODL_TRY(stage_for(plan, ODL_EFFORT_OF_RESTART, threads, made, &stage, error));
    return odl_stage_train(&stage, made, error);
}

/* A model that leans on a coarse solver has much to unlearn, which is cheaper on few rows. */
static odl_status leave_view(odl_plan *plan, odl_error *error) {
    odl_candidate *best = &plan->best;
    const bool is_all_rows = best->training != &plan->sample;
    bool changed = false;
    if (odl_guard_is_on(plan->training.options))
        ODL_TRY(odl_guard_check(best->training->whole, false, best, &changed, error));
    const double effort = is_all_rows ? ODL_EFFORT_ON_THINNED : ODL_EFFORT_ON_SAMPLE;
    ODL_TRY(train(plan, effort, NULL, best, error));
    plan->effort_left -= effort;
    return odl_enlarge(plan, best, error);
}

/* The layer that found it fits a linear model faster than shooting does, and exactly. */
static odl_status refit_linear(const odl_plan *plan, odl_candidate *linear, odl_error *error) {
    const odl_training *training = &plan->training;
    ODL_TRY(odl_linear_start_candidate(training, plan->ladder.linear.move.linear, plan->guarded,
                                       training->options->threads, linear, error));
    linear->model->warmup = odl_rows_at_rate(odl_reduced(plan), training, plan->searched_warmup);
    linear->history.window = training->typical_rows;
    ODL_TRY(odl_candidate_limit_step(linear, ODL_REACH_OF_EXACT_MODELS, error));
    odl_assess_prior(training->whole, linear);
    return ODL_OK;
}

/* Levenberg-Marquardt does the searching, so a network that is too large for it has a stand-in. */
static odl_status search(odl_plan *plan, odl_error *error) {
    odl_fit_context *fit = plan->training.fit;
    odl_network network = odl_options_network(&fit->options);
    size_t weights = 0;
    ODL_TRY(odl_options_weights(&fit->options, &plan->training.blank->columns, &weights, error));
    ODL_TRY(odl_options_optimizer(&fit->options, weights, &plan->optimizer, error));
    if (plan->optimizer == ODL_OPTIMIZER_LBFGS)
        network.layer_count = 0;
    fit->stage = "searching";
    ODL_TRY(odl_thin(plan, error));
    odl_linear_result linear;
    ODL_TRY(odl_linear_start_search(odl_reduced(plan), &plan->arena, &linear, error));
    ODL_TRY(odl_sample_rows(plan, linear.best, error));
    const odl_search_rows rows = {linear, odl_reduced(plan),
                                  plan->unseen.data ? &plan->unseen : NULL};
    const odl_status status =
        odl_ladder_climb(rows, &network, ODL_SEARCH_SHARE * plan->work, &plan->ladder, error);
    fit->stage = "training";
    const odl_rung *rung = odl_ladder_best(&plan->ladder);
    if (rung)
        ODL_TRY(odl_candidate_copy(rung->whole.training, &rung->whole, &plan->best, error));
    ODL_TRY(status);
    return odl_ladder_warmup(&plan->ladder, &plan->searched_warmup, error);
}

static odl_status start(odl_plan *plan, odl_error *error) {
    ODL_TRY(search(plan, error));
    const odl_rung *rung = odl_ladder_best(&plan->ladder);
    if (rung->whole.history.is_exact) {
        ODL_SCOPED_CANDIDATE(linear);
        ODL_TRY(refit_linear(plan, &linear, error));
        odl_candidate_move(&linear, &plan->best);
        return ODL_OK;
    }
    ODL_TRY(odl_best_of_restarts(plan, restart, error));
    plan->is_short_of_data = plan->best.training == &plan->training &&
                             plan->optimizer == ODL_OPTIMIZER_LM &&
                             plan->training.options->iterations == 0 &&
                             plan->ladder.folds.holds_out && odl_rung_is_short_of_data(rung);
    plan->effort_left = plan->is_short_of_data ? 0 : 1;
    while (plan->best.training != &plan->training)
        ODL_TRY(leave_view(plan, error));
    return ODL_OK;
}

/* A level drifts over long runs, and a plant without inputs falls out of phase, under the best of
 * models. */
static bool may_fall_back(const odl_plan *plan) {
    const odl_ladder *ladder = &plan->ladder;
    return odl_ladder_best(ladder) == &ladder->network && ladder->linear.trained > 0 &&
           ladder->linear.whole.history.is_exact && plan->training.is_driven &&
           !odl_network_is_given(&ladder->prospect) && !odl_has_integrator(&plan->best);
}

/* A network that won on the pieces of a sample can drift or blow up over all the rows. If it then
 * runs worse than the linear model, that takes its place. */
static odl_status review(odl_plan *plan, bool *replaced, odl_error *error) {
    ODL_SCOPED_CANDIDATE(linear);
    odl_ladder *ladder = &plan->ladder;
    double own = 0, rival = 0;
    if (!may_fall_back(plan))
        return ODL_OK;
    ODL_TRY(score_in_training(plan, &plan->best, &own, error));
    if (own < odl_rung_score(&ladder->linear, ladder->linear.trained))
        return ODL_OK;
    ODL_TRY(refit_linear(plan, &linear, error));
    ODL_TRY(score_in_training(plan, &linear, &rival, error));
    *replaced = rival < own;
    if (*replaced) {
        odl_ladder_drop_network(ladder);
        odl_candidate_move(&linear, &plan->best);
    }
    return ODL_OK;
}

const odl_way odl_way_of_shooting = {start, train, review};
