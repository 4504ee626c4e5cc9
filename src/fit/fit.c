/* odl_fit(): from options to a finished model. */
#include "base/error.h"
#include "fit/assess.h"
#include "fit/guard.h"
#include "fit/guess.h"
#include "fit/options.h"
#include "fit/search.h"
#include "fit/stochastic.h"
#include "gap/gap.h"

#include <stdio.h>
#include <stdlib.h>
static double knob(const char *n, double d) {
    const char *v = getenv(n);
    return v ? atof(v) : d;
}

enum { MOST_GUARD_ROUNDS = 5, MOST_GUARDED_ROWS = 100000 };

typedef struct fit {
    odl_training training;
    odl_optimizer optimizer;
    odl_network network;
    odl_random random;
    odl_search search;
    odl_choice choice; /* has no models if there was no search */
    double decay;
    odl_stretches guarded; /* the rows over which gaps and horizons are measured */
    odl_candidate best;
} fit;

static void release(fit *f) {
    odl_candidate_release(&f->best);
    odl_choice_release(&f->choice);
    odl_model_free(f->training.blank);
    odl_arena_release(&f->training.arena);
}

static bool is_stochastic(const fit *f) {
    return f->optimizer == ODL_OPTIMIZER_ADAM || f->optimizer == ODL_OPTIMIZER_RMSPROP;
}

/* The iterations that `work` cycles pay for, unless the user has set them. */
static size_t iterations_for(const fit *f, const odl_candidate *candidate, double work) {
    const odl_training *training = &f->training;
    const double rows = (double)training->scaled.rows;
    const double each = rows * odl_work_per_row(training, &candidate->model->layout);
    return training->options.iterations > 0
               ? training->options.iterations
               : (size_t)odl_clamp(work * (1 + rows / 4000) / each, 5, 400);
}

static odl_stage final_stage(const fit *f) {
    return (odl_stage){.stretches = f->training.whole,
                       .window = f->training.window * (size_t)knob("WF", 2),
                       .continuity = knob("C2", 30),
                       .decay = f->decay,
                       .threads = f->training.options.threads};
}

/* `effort` is a share of a full training. */
static odl_status train(fit *f, odl_candidate *candidate, double effort, odl_error *error) {
    odl_training *training = &f->training;
    const size_t given = training->options.iterations;
    odl_stage stage = final_stage(f);
    if (is_stochastic(f)) {
        const size_t usual = training->options.plain_recipe ? 2000 : 4000;
        ODL_TRY(odl_train_stochastic(training, given > 0 ? given : usual, f->decay, &f->random,
                                     candidate, error));
    } else {
        const bool by_lm = f->optimizer == ODL_OPTIMIZER_LM;
        stage.minimiser = by_lm ? ODL_BY_LEVENBERG_MARQUARDT : ODL_BY_LBFGS;
        stage.stopping = by_lm ? (odl_stopping){iterations_for(f, candidate, effort * 4e9), 1e-3}
                               : (odl_stopping){given > 0 ? given : (size_t)(effort * 1500), 1e-4};
        double cost;
        ODL_TRY(odl_shoot(training, &stage, candidate, &cost, error));
        if (knob("V", 0))
            fprintf(stderr, "  train cost %.3g it=%zu (cap %zu)\n", cost,
                    (size_t)training->iterations, stage.stopping.iterations);
    }
    odl_assess_prior(training, training->whole, candidate);
    return ODL_OK;
}

/* Carries a candidate's hidden states over rows that it has not seen. */
static odl_status extend_track(fit *f, odl_candidate *candidate, odl_error *error) {
    const odl_stage smoothing = {.stretches = f->training.whole,
                                 .window = f->training.window,
                                 .continuity = 1,
                                 .decay = f->decay,
                                 .minimiser = ODL_NODES_ONLY,
                                 .stopping = {8, 1e-2},
                                 .threads = f->training.options.threads};
    return odl_shoot(&f->training, &smoothing, candidate, NULL, error);
}

static odl_status start_from_model(fit *f, odl_candidate *candidate, odl_error *error) {
    const odl_model *init = f->training.options.init;
    ODL_TRY(odl_candidate_create(&f->training, init->hidden_states, &f->network, candidate, error));
    odl_model_set_parameters(candidate->model, init->parameters);
    ODL_TRY(odl_guess_track(&f->training, candidate, error));
    return is_stochastic(f) && init->hidden_states == 0 ? ODL_OK
                                                        : extend_track(f, candidate, error);
}

static odl_status start_afresh(fit *f, odl_candidate *candidate, odl_error *error) {
    odl_training *training = &f->training;
    const odl_fit_options *options = &training->options;
    const size_t hidden = f->choice.hidden_states;
    if (options->plain_recipe) {
        ODL_TRY(odl_candidate_create(training, hidden, &f->network, candidate, error));
        odl_guess_plain(candidate->model, &f->random);
        return odl_guess_track(training, candidate, error);
    }
    ODL_SCOPED_CANDIDATE(affine);
    if (f->choice.models[0].model) {
        ODL_TRY(
            odl_fit_affine(training, training->whole, hidden, options->threads, &affine, error));
    } else {
        ODL_TRY(odl_candidate_create(training, hidden, &(odl_network){0}, &affine, error));
        ODL_TRY(odl_guess_track(training, &affine, error));
        ODL_TRY(odl_guess_affine(training, training->whole, &affine, error));
    }
    ODL_TRY(odl_guess_widened(training, &affine, &f->network, &f->random, candidate, error));
    if (f->optimizer == ODL_OPTIMIZER_LBFGS)
        return odl_train_stochastic(training, options->iterations > 0 ? options->iterations : 1500,
                                    f->decay, &f->random, candidate, error);
    return ODL_OK;
}

static odl_status start(fit *f, size_t restart, odl_candidate *candidate, odl_error *error) {
    if (f->training.options.init)
        return start_from_model(f, candidate, error);
    if (f->optimizer != ODL_OPTIMIZER_LM || restart >= ODL_FOLDS)
        return start_afresh(f, candidate, error);
    ODL_TRY(odl_candidate_copy(&f->training, &f->choice.models[restart], candidate, error));
    return extend_track(f, candidate, error);
}

/* Trains each start on all the data, and keeps the one whose free runs are best. */
static odl_status try_restarts(fit *f, odl_error *error) {
    odl_training *training = &f->training;
    const odl_fit_options *options = &training->options;
    const bool by_lm = f->optimizer == ODL_OPTIMIZER_LM;
    const size_t restarts = options->init           ? 1
                            : options->restarts > 0 ? options->restarts
                            : by_lm                 ? ODL_FOLDS
                                                    : 1;
    double best_score = INFINITY;
    for (size_t k = 0; k < restarts && (k == 0 || !training->stopped); k++) {
        ODL_SCOPED_CANDIDATE(candidate);
        double score = 0;
        ODL_TRY(start(f, k, &candidate, error));
        ODL_TRY(train(f, &candidate, by_lm ? 0.2 : 1, error));
        training->candidates++;
        const odl_trial_run trial = {f->guarded, candidate.model->warmup, options->threads};
        if (restarts > 1)
            ODL_TRY(odl_assess_score(training, candidate.model, trial, &score, error));
        if (knob("V", 0))
            fprintf(stderr, "restart %zu score %.3g\n", k, score);
        if (score < best_score) {
            ODL_TRY(odl_candidate_copy(training, &candidate, &f->best, error));
            best_score = score;
        }
    }
    return ODL_OK;
}

/* Trains on until the model and its solver suit each other, and leaves the verdict in the model. */
static odl_status finish_under_guard(fit *f, odl_error *error) {
    odl_training *training = &f->training;
    bool unfinished = f->optimizer == ODL_OPTIMIZER_LM;
    for (size_t round = 0;; round++) {
        const bool may_change =
            odl_guard_is_on(training) && round < MOST_GUARD_ROUNDS && !training->stopped;
        bool changed = false;
        ODL_TRY(odl_guard_check(training, f->guarded, round == 0, f->best.model,
                                may_change ? &changed : NULL, error));
        char t[99];
        if (knob("V", 0))
            fprintf(stderr, "guard: err %.3g hor %.3g gap %.3g -> %s\n", f->best.model->error,
                    f->best.model->horizon, f->best.model->gap,
                    odl_solver_describe(&f->best.model->solver, t, 99));
        if (!changed && !unfinished)
            return ODL_OK;
        ODL_TRY(train(f, &f->best, unfinished ? 1 : 0.3, error));
        unfinished = false;
    }
}

static odl_status choose_settings(fit *f, odl_error *error) {
    odl_training *training = &f->training;
    const odl_fit_options *options = &training->options;
    odl_network searched;
    bool can_search = false;
    ODL_TRY(
        odl_options_choose(training, &f->network, &f->optimizer, &searched, &can_search, error));
    f->choice.hidden_states = options->hidden_states > 0 ? (size_t)options->hidden_states : 0;
    f->choice.decay =
        fmax(options->weight_decay, options->weight_decay < 0 && !is_stochastic(f) ? 1e-9 : 0);
    if (can_search) {
        ODL_TRY(odl_search_init(&f->search, training, &searched, error));
        if (knob("V", 0))
            fprintf(stderr, "window %zu rpc %.3g lag %zu tau %.3g warm %zu sample %zu width %zu\n",
                    training->window, training->rows_per_change, training->lag,
                    training->blank->time_scale, f->search.warmup,
                    odl_stretches_rows(f->search.sample), searched.layers[0]);
        ODL_TRY(odl_search_run(&f->search, &f->choice, error));
    }
    f->decay = f->choice.decay;
    training->stage = "training";
    f->guarded = odl_folds_sample(training, MOST_GUARDED_ROWS, &training->arena);
    return training->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

static odl_status report_held_out(const fit *f, odl_error_sums *sums, double *rmse,
                                  odl_error *error) {
    const odl_training *training = &f->training;
    const size_t measured = training->scaled.measured;
    odl_error_sums *totals = sums + measured;
    for (size_t fold = 0; f->search.holds_out && fold < ODL_FOLDS; fold++) {
        const odl_trial_run trial = {f->search.held_out[fold], f->search.warmup,
                                     training->options.threads};
        double overall = 0;
        ODL_TRY(odl_assess_error(training, f->choice.models[fold].model, trial,
                                 f->best.model->horizon, &overall, sums, error));
        for (size_t i = 0; i < measured; i++) {
            totals[i].squares += sums[i].squares;
            totals[i].cells += sums[i].cells;
        }
    }
    for (size_t i = 0; i < measured; i++)
        rmse[i] =
            f->best.model->records[i].scale * sqrt(totals[i].squares / (double)totals[i].cells);
    return ODL_OK;
}

/* Also leaves the last of training's records in the model. */
static odl_status summarise(fit *f, odl_fit_summary *summary, odl_error *error) {
    odl_training *training = &f->training;
    odl_model *model = f->best.model;
    const size_t measured = training->scaled.measured;
    odl_error_sums *sums = ODL_NEW(&training->arena, odl_error_sums, 2 * measured);
    odl_trajectory *whole = ODL_NEW(&training->arena, odl_trajectory, training->whole.count);
    if (training->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t s = 0; s < training->whole.count; s++)
        whole[s] = odl_scaled_trajectory(&training->scaled, training->whole.items[s]);
    model->effective_step = odl_effective_step(whole, training->whole.count, model->solver.step);

    const odl_curve *curve = &f->best.curve;
    *summary = (odl_fit_summary){.optimizer = f->optimizer,
                                 .iterations = training->iterations,
                                 .candidates = training->candidates,
                                 .window = is_stochastic(f) ? odl_stochastic_window(training)
                                                            : final_stage(f).window,
                                 .weight_decay = f->decay,
                                 .stopped = training->stopped,
                                 .curve_points = curve->count,
                                 .curve_stride = curve->stride};
    odl_copy(summary->curve, curve->points, curve->count);
    double overall = 0;
    ODL_TRY(odl_assess_skill(training, f->guarded, model, &summary->has_skill, error));
    ODL_TRY(odl_assess_error(
        training, model, (odl_trial_run){training->whole, model->warmup, training->options.threads},
        model->horizon, &overall, sums, error));
    for (size_t i = 0; i < measured; i++)
        summary->training_rmse[i] =
            model->records[i].scale * sqrt(sums[i].squares / (double)sums[i].cells);
    return report_held_out(f, sums, summary->held_out_rmse, error);
}

static odl_status judge(const fit *f, const odl_fit_summary *summary, odl_error *error) {
    const odl_model *model = f->best.model;
    if (!isfinite(model->error) || !odl_all_finite(model->parameters, model->layout.parameters))
        return ODL_FAIL(error, ODL_ERROR_FIT,
                        "the fit failed: every model that it tried blows up within one window; "
                        "try a smaller step, or leave the solver to the fit");
    if (!summary->has_skill && f->training.options.iterations == 0 && !summary->stopped)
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
    fit f = {.training = {.options = *options, .data = data},
             .random = odl_random_seeded(options->seed, ODL_FOLDS)};
    *model = NULL;
    summary = summary ? summary : ODL_NEW(&f.training.arena, odl_fit_summary, 1);
    if (!summary)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_options_check(options, data, error));
    odl_training_begin(&f.training);
    ODL_TRY(odl_survey(&f.training, error));
    ODL_TRY(choose_settings(&f, error));
    ODL_TRY(try_restarts(&f, error));
    ODL_TRY(finish_under_guard(&f, error));
    ODL_TRY(summarise(&f, summary, error));
    ODL_TRY(judge(&f, summary, error));
    *model = odl_model_take(&f.best.model);
    return ODL_OK;
}
