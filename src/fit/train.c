/* Training under the chosen settings: restarts on a sample, and the best of them on all the data.
 */
#include "base/error.h"
#include "base/parallel_jobs.h"
#include "fit/assess.h"
#include "fit/guard.h"
#include "fit/guess.h"
#include "fit/plan.h"
#include "fit/stages.h"
#include "fit/stochastic.h"

enum {
    MOST_GUARD_ROUNDS = 5,
    ADAM_ITERATIONS = 4000,
    PLAIN_ITERATIONS = 2000,
    LBFGS_ITERATIONS = 1500
};

static bool is_stochastic(const odl_plan *plan) {
    return plan->optimizer == ODL_OPTIMIZER_ADAM || plan->optimizer == ODL_OPTIMIZER_RMSPROP;
}

static size_t given_or(const odl_plan *plan, double usual) {
    const size_t given = plan->training.options.iterations;
    return given > 0 ? given : (size_t)usual;
}

/* `effort` is a share of a full training. Its work grows more slowly than the data does. */
static odl_stage last_stage(const odl_plan *plan, odl_course course, const odl_model *model,
                            double effort) {
    odl_stage stage = odl_tight_stage(&plan->training, course);
    const double rows = (double)odl_rows_in(course.ranges);
    const double affordable =
        effort * 4e9 * (1 + sqrt(rows / 400)) / rows /
        odl_work_per_row(&plan->training, &model->graph.calls[0].layout, &model->solver);
    if (plan->optimizer == ODL_OPTIMIZER_LM) {
        stage.stopping =
            (odl_stopping){given_or(plan, odl_clamp(affordable, 3, effort * 300)), 2e-3};
    } else {
        stage.minimiser = ODL_BY_LBFGS;
        stage.stopping = (odl_stopping){
            given_or(plan, effort * LBFGS_ITERATIONS * fmin(1, sqrt(4000 / rows))), 1e-4};
    }
    return stage;
}

static odl_status train(odl_plan *plan, odl_course course, double effort, odl_random *random,
                        odl_candidate *candidate, odl_error *error) {
    odl_training *training = &plan->training;
    /* A candidate that has been trained before has a prior that suits the rows it has seen. */
    if (training->stopped && candidate->curve.seen > 0)
        return ODL_OK;
    if (is_stochastic(plan)) {
        const size_t usual = training->options.plain_recipe ? PLAIN_ITERATIONS : ADAM_ITERATIONS;
        ODL_TRY(odl_train_stochastic(training, given_or(plan, (double)usual), course.decay, random,
                                     candidate, error));
    } else {
        const odl_stage stage = last_stage(plan, course, candidate->model, effort);
        ODL_TRY(odl_shoot(training, &stage, candidate, error));
    }
    odl_assess_prior(training, course.ranges, candidate);
    return ODL_OK;
}

/* Readies a candidate that was trained on `seen` for more rows than those. */
static odl_status extend(odl_plan *plan, odl_row_ranges seen, odl_course course,
                         odl_candidate *candidate, odl_error *error) {
    if (plan->training.stopped)
        return ODL_OK;
    ODL_TRY(odl_guess_unseen_rows(&plan->training, seen, candidate, error));
    ODL_TRY(odl_stage_states(&plan->training, course, candidate, error));
    return odl_stage_loose(&plan->training, course, candidate, error);
}

static odl_status start_from_model(odl_plan *plan, odl_course course, odl_candidate *candidate,
                                   odl_error *error) {
    odl_training *training = &plan->training;
    const odl_model *init = training->options.init;
    ODL_TRY(odl_candidate_create(training, odl_model_hidden_states(init), &plan->network, candidate,
                                 error));
    odl_model_set_parameters(candidate->model, init->parameters);
    ODL_TRY(odl_guess_states(training, candidate, error));
    return odl_model_hidden_states(init) > 0 ? odl_stage_states(training, course, candidate, error)
                                             : ODL_OK;
}

static odl_status start_afresh(odl_plan *plan, odl_course course, odl_random *random,
                               odl_candidate *candidate, odl_error *error) {
    odl_training *training = &plan->training;
    const odl_hidden hidden = plan->choice.hidden;
    if (training->options.plain_recipe) {
        ODL_TRY(odl_candidate_create(training, hidden.states, &plan->network, candidate, error));
        odl_guess_plain(candidate->model, random);
        return odl_guess_states(training, candidate, error);
    }
    ODL_TRY(odl_stage_linear(training, course, hidden, &plan->network, random, candidate, error));
    candidate->smooth = plan->choice.smooth;
    if (plan->optimizer == ODL_OPTIMIZER_LM)
        return odl_stage_loose(training, course, candidate, error);
    if (plan->optimizer == ODL_OPTIMIZER_LBFGS)
        return odl_train_stochastic(training, given_or(plan, ADAM_ITERATIONS / 2.0), course.decay,
                                    random, candidate, error);
    return ODL_OK;
}

/* As many restarts as run at once. */
typedef struct restart_batch {
    odl_plan *plan;
    size_t first, total;
    odl_candidate candidates[ODL_MOST_PARALLEL_JOBS];
    double scores[ODL_MOST_PARALLEL_JOBS];
} restart_batch;

static void release_batch(restart_batch *h) {
    for (size_t k = 0; k < ODL_MOST_PARALLEL_JOBS; k++)
        odl_candidate_release(&h->candidates[k]);
}

/* The folds' models are the first restarts, since each began from weights of its own. */
static odl_status run_restart(void *context, size_t k, int threads, odl_error *error) {
    restart_batch *h = context;
    odl_plan *plan = h->plan;
    odl_training *training = &plan->training;
    const size_t restart = h->first + k;
    const bool by_lm = plan->optimizer == ODL_OPTIMIZER_LM;
    const odl_course course = {plan->sample, plan->choice.decay, threads};
    odl_random random = odl_random_seeded(training->options.seed, ODL_FOLDS + restart);
    odl_candidate *candidate = &h->candidates[k];
    if (training->options.init) {
        ODL_TRY(start_from_model(plan, course, candidate, error));
    } else if (by_lm && plan->choice.models[0].model && restart < ODL_FOLDS) {
        ODL_TRY(odl_candidate_copy(training, &plan->choice.models[restart], candidate, error));
        ODL_TRY(extend(plan, plan->search.kept[restart], course, candidate, error));
    } else {
        ODL_TRY(start_afresh(plan, course, &random, candidate, error));
    }
    ODL_TRY(train(plan, course, by_lm ? 0.12 : 1, &random, candidate, error));
    training->candidates++;
    const odl_trial_run trial = {by_lm ? plan->sample : plan->guarded, candidate->model->warmup,
                                 threads};
    return h->total > 1 ? odl_assess_score(training, candidate->model, trial, &h->scores[k], error)
                        : ODL_OK;
}

/* Keeps the one whose free runs are best. */
static odl_status try_restarts(odl_plan *plan, odl_error *error) {
    const odl_fit_options *options = &plan->training.options;
    const bool by_lm = plan->optimizer == ODL_OPTIMIZER_LM;
    const size_t usual = by_lm ? ODL_FOLDS : 1, at_once = by_lm ? ODL_MOST_PARALLEL_JOBS : 1;
    const size_t total = options->init ? 1 : options->restarts > 0 ? options->restarts : usual;
    double best_score = INFINITY;
    for (size_t first = 0; first < total && (first == 0 || !plan->training.stopped);
         first += at_once) {
        __attribute__((cleanup(release_batch)))
        restart_batch h = {.plan = plan, .first = first, .total = total};
        const size_t count = odl_min(at_once, total - first);
        const odl_status status =
            odl_parallel_jobs(count, options->threads, run_restart, &h, error);
        if (status == ODL_CANCELLED && first == 0 && h.candidates[0].model)
            ODL_TRY(odl_candidate_copy(&plan->training, &h.candidates[0], &plan->best, error));
        ODL_TRY(status);
        for (size_t k = 0; k < count; k++) {
            if (h.scores[k] < best_score)
                ODL_TRY(odl_candidate_copy(&plan->training, &h.candidates[k], &plan->best, error));
            best_score = fmin(best_score, h.scores[k]);
        }
    }
    return ODL_OK;
}

/* Small jumps between windows can hide a drift that a free run shows. Where one does, this ties the
 * windows harder, and keeps the result if its free runs are better. */
static odl_status close_the_jumps(odl_plan *plan, odl_course course, odl_error *error) {
    odl_training *training = &plan->training;
    const odl_trial_run trial = {plan->guarded, plan->best.model->warmup, course.threads};
    double before = 0, after = 0;
    ODL_TRY(odl_assess_score(training, plan->best.model, trial, &before, error));
    if (before < 1.5 * sqrt(plan->best.misfit) || before < 1e-5 || training->stopped)
        return ODL_OK;
    ODL_SCOPED_CANDIDATE(tighter);
    ODL_TRY(odl_candidate_copy(training, &plan->best, &tighter, error));
    odl_stage stage = last_stage(plan, course, tighter.model, 0.2);
    stage.continuity *= 100;
    ODL_TRY(odl_shoot(training, &stage, &tighter, error));
    odl_assess_prior(training, course.ranges, &tighter);
    ODL_TRY(odl_assess_score(training, tighter.model, trial, &after, error));
    return after < 0.9 * before ? odl_candidate_copy(training, &tighter, &plan->best, error)
                                : ODL_OK;
}

static bool may_change_solver(const odl_plan *plan) {
    return odl_guard_is_on(&plan->training) && !plan->training.stopped;
}

/* A model that leans on a coarse solver has much to unlearn, which is cheaper on the sample. */
static odl_status leave_the_sample(odl_plan *plan, odl_course all, odl_random *random,
                                   odl_error *error) {
    const odl_course sample = {plan->sample, all.decay, all.threads};
    bool changed = may_change_solver(plan);
    for (size_t round = 0; changed && round < 2; round++) {
        ODL_TRY(odl_guard_check(&plan->training, plan->sample, false, plan->best.model, &changed,
                                error));
        if (changed)
            ODL_TRY(train(plan, sample, 0.5, random, &plan->best, error));
    }
    return extend(plan, plan->sample, all, &plan->best, error);
}

odl_status odl_plan_train(odl_plan *plan, odl_error *error) {
    odl_training *training = &plan->training;
    const odl_course course = {training->whole, plan->choice.decay, training->options.threads};
    const bool by_lm = plan->optimizer == ODL_OPTIMIZER_LM;
    odl_random random = odl_random_seeded(training->options.seed, UINT64_MAX);
    plan->window = is_stochastic(plan)
                       ? odl_stochastic_window(training)
                       : odl_min(odl_tight_stage(training, course).window,
                                 odl_divide_up(training->scaled.rows, training->scaled.count));
    ODL_TRY(try_restarts(plan, error));
    if (odl_rows_in(plan->sample) < training->scaled.rows)
        ODL_TRY(leave_the_sample(plan, course, &random, error));

    /* Training goes on until the model and its solver suit each other. */
    for (size_t round = 0;; round++) {
        const bool unfinished = by_lm && round == 0,
                   may_relax = round == 0 && !training->options.init;
        const bool may_change = may_change_solver(plan) && round < MOST_GUARD_ROUNDS;
        bool changed = false;
        if (may_change || !unfinished)
            ODL_TRY(odl_guard_check(training, plan->guarded, may_relax, plan->best.model,
                                    may_change ? &changed : NULL, error));
        if (!changed && !unfinished)
            return ODL_OK;
        ODL_TRY(train(plan, course, unfinished ? 1 : 0.3, &random, &plan->best, error));
        if (by_lm)
            ODL_TRY(close_the_jumps(plan, course, error));
    }
}
