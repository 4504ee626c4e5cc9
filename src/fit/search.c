#include "fit/search.h"

#include "base/error.h"
#include "base/parallel.h"
#include "fit/assess.h"
#include "fit/guard.h"
#include "fit/guess.h"

#include <stdio.h>
#include <stdlib.h>
static double knob(const char *n, double d) {
    const char *v = getenv(n);
    return v ? atof(v) : d;
}

enum { MOST_HIDDEN_STATES = 6 };

/* Of one iteration on the sample. */
static const double SEARCH_WORK = 4e7;
/* Each step along the path of decays divides by ten. */
static const double LEAST_DECAY = 1e-13;
/* A setting must beat a simpler one by these factors. */
static const double DECAY_MARGIN = 0.98, HIDDEN_MARGIN = 0.9;
/* Errors this small leave nothing to choose by. */
static const double PERFECT = 1e-6;

double odl_work_per_row(const odl_training *training, const odl_layout *layout) {
    const double n = (double)layout->states, size = (double)layout->parameters + n;
    const double residuals = (double)training->scaled.measured + 2 * n / (double)training->window;
    return 4 * (400 + n * (n + 6) * size / 8) + residuals * size * size / 24;
}

void odl_choice_release(odl_choice *choice) {
    for (size_t f = 0; f < ODL_FOLDS; f++)
        odl_candidate_release(&choice->models[f]);
}

odl_status odl_search_init(odl_search *search, odl_training *training, const odl_network *network,
                           odl_error *error) {
    const odl_columns *columns = &training->blank->columns;
    odl_layout layout;
    ODL_TRY(
        odl_layout_init(&layout, network, columns->state_count + 1, columns->input_count, error));
    const size_t rows = (size_t)fmax(SEARCH_WORK / odl_work_per_row(training, &layout), 1000);
    *search = (odl_search){.training = training,
                           .network = *network,
                           .sample = odl_folds_sample(training, rows, &training->arena),
                           .holds_out = true,
                           .warmup = odl_training_warmup(training, 2 * columns->state_count)};
    for (size_t f = 0; f < ODL_FOLDS; f++) {
        odl_folds_split(search->sample, f, &training->arena, &search->kept[f],
                        &search->held_out[f]);
        search->holds_out &= search->held_out[f].count > 0 && search->kept[f].count > 0;
    }
    for (size_t f = 0; !search->holds_out && f < ODL_FOLDS; f++)
        search->kept[f] = search->held_out[f] = search->sample;
    return training->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

odl_status odl_fit_affine(odl_training *training, odl_stretches stretches, size_t hidden_states,
                          int threads, odl_candidate *affine, odl_error *error) {
    const odl_network network = {.precision = training->options.network.precision};
    const odl_stage stage = {.stretches = stretches,
                             .window = training->window,
                             .continuity = knob("C0", 1),
                             .decay = 1e-6,
                             .stopping = {30, 1e-2},
                             .threads = threads};
    double cost = 0;
    ODL_TRY(odl_candidate_create(training, hidden_states, &network, affine, error));
    ODL_TRY(odl_guess_track(training, affine, error));
    ODL_TRY(odl_guess_affine(training, stretches, affine, error));
    ODL_TRY(odl_shoot(training, &stage, affine, &cost, error));
    if (isfinite(cost))
        return ODL_OK;
    /* The regression was too wild to solve, but a field of zero never is. */
    odl_fill(affine->model->parameters, 0, affine->model->layout.parameters);
    return odl_shoot(training, &stage, affine, NULL, error);
}

/* One setting's training in every fold. */
typedef struct round {
    const odl_search *search;
    odl_choice *choice;
    double scores[ODL_FOLDS], costs[ODL_FOLDS];
    odl_status statuses[ODL_FOLDS];
    odl_error errors[ODL_FOLDS];
} round_of_folds;

static odl_status begin_fold(const odl_search *search, size_t fold, size_t hidden_states,
                             double decay, odl_candidate *candidate, odl_error *error) {
    odl_training *training = search->training;
    odl_random random = odl_random_seeded(training->options.seed, fold);
    ODL_SCOPED_CANDIDATE(affine);
    ODL_TRY(odl_fit_affine(training, search->kept[fold], hidden_states, 1, &affine, error));
    ODL_TRY(odl_guess_widened(training, &affine, &search->network, &random, candidate, error));
    const odl_stage loose = {.stretches = search->kept[fold],
                             .window = training->window,
                             .continuity = knob("C0", 1),
                             .decay = decay,
                             .stopping = {20, 1e-2},
                             .threads = 1};
    return odl_shoot(training, &loose, candidate, NULL, error);
}

static odl_status train_fold(round_of_folds *r, size_t fold, odl_error *error) {
    const odl_search *search = r->search;
    odl_training *training = search->training;
    odl_candidate *candidate = &r->choice->models[fold];
    if (!candidate->model || knob("FRESH", 0))
        ODL_TRY(
            begin_fold(search, fold, r->choice->hidden_states, r->choice->decay, candidate, error));
    const odl_stage tight = {.stretches = search->kept[fold],
                             .window = training->window * (size_t)knob("WM", 2),
                             .continuity = knob("C1", 30),
                             .decay = r->choice->decay,
                             .stopping = {(size_t)knob("IT", 30), 1e-2},
                             .threads = 1};
    ODL_TRY(odl_shoot(training, &tight, candidate, &r->costs[fold], error));
    training->candidates++;
    odl_assess_prior(training, search->kept[fold], candidate);
    return odl_assess_score(training, candidate->model,
                            (odl_trial_run){search->held_out[fold], search->warmup, 1},
                            &r->scores[fold], error);
}

static void run_fold(void *context, size_t fold, size_t worker) {
    (void)worker;
    round_of_folds *r = context;
    r->statuses[fold] = train_fold(r, fold, &r->errors[fold]);
}

static odl_status train_folds(const odl_search *search, odl_choice *choice, odl_error *error) {
    round_of_folds r = {.search = search, .choice = choice};
    odl_parallel_for(ODL_FOLDS, odl_worker_count(search->training->options.threads), run_fold, &r);
    choice->score = 1;
    for (size_t f = 0; f < ODL_FOLDS; f++) {
        if (r.statuses[f] != ODL_OK)
            return ODL_FAIL(error, r.statuses[f], "%s", r.errors[f].message);
        choice->score *= pow(r.scores[f], 1.0 / ODL_FOLDS);
    }
    if (knob("V", 0))
        fprintf(stderr,
                "h=%zu decay=%.0e score %.3g [%.3g %.3g %.3g %.3g] cost [%.2g %.2g %.2g %.2g] "
                "noise %.2g it=%zu\n",
                choice->hidden_states, choice->decay, choice->score, r.scores[0], r.scores[1],
                r.scores[2], r.scores[3], r.costs[0], r.costs[1], r.costs[2], r.costs[3],
                choice->models[0].model->records[0].noise, (size_t)search->training->iterations);
    return ODL_OK;
}

static odl_status keep(const odl_training *training, const odl_choice *choice, odl_choice *kept,
                       odl_error *error) {
    kept->hidden_states = choice->hidden_states;
    kept->decay = choice->decay;
    kept->score = choice->score;
    for (size_t f = 0; f < ODL_FOLDS; f++)
        ODL_TRY(odl_candidate_copy(training, &choice->models[f], &kept->models[f], error));
    return ODL_OK;
}

/* From strong decay to weak, each step going on from the last, until that stops paying. */
static odl_status follow_decays(const odl_search *search, size_t hidden_states, odl_choice *best,
                                odl_error *error) {
    const odl_training *training = search->training;
    const double given = training->options.weight_decay;
    __attribute__((cleanup(odl_choice_release))) odl_choice trial = {
        .hidden_states = hidden_states, .decay = given >= 0 ? given : knob("D0", 1e-3)};
    ODL_TRY(train_folds(search, &trial, error));
    ODL_TRY(keep(training, &trial, best, error));
    for (size_t misses = 0; given < 0 && misses < (size_t)knob("MISS", 2) &&
                            best->score > PERFECT && trial.decay > 2 * LEAST_DECAY &&
                            !training->stopped;) {
        trial.decay /= knob("DF", 10);
        ODL_TRY(train_folds(search, &trial, error));
        misses = trial.score < DECAY_MARGIN * best->score ? 0 : misses + 1;
        if (misses == 0)
            ODL_TRY(keep(training, &trial, best, error));
    }
    return ODL_OK;
}

odl_status odl_search_run(const odl_search *search, odl_choice *best, odl_error *error) {
    odl_training *training = search->training;
    const int given = training->options.hidden_states;
    training->stage = "searching";
    ODL_TRY(follow_decays(search, given >= 0 ? (size_t)given : 0, best, error));
    for (size_t hidden = 1, misses = 0;
         given < 0 && hidden <= MOST_HIDDEN_STATES && misses < (size_t)knob("HMISS", 2) &&
         best->score > 1e-3 && !training->stopped;
         hidden++) {
        __attribute__((cleanup(odl_choice_release))) odl_choice rival = {0};
        ODL_TRY(follow_decays(search, hidden, &rival, error));
        misses = rival.score < HIDDEN_MARGIN * best->score ? 0 : misses + 1;
        if (misses == 0)
            ODL_TRY(keep(training, &rival, best, error));
    }
    return ODL_OK;
}
