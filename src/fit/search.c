#include "fit/search.h"

#include "base/error.h"
#include "base/parallel_jobs.h"
#include "fit/assess.h"
#include "fit/guess.h"
#include "fit/stages.h"

_Static_assert((int)ODL_FOLDS <= (int)ODL_MOST_PARALLEL_JOBS, "the folds are trained side by side");

enum { MOST_HIDDEN_STATES = 6, FEWEST_SAMPLED_ROWS = 1200, ITERATIONS_PER_DECAY = 20 };

/* Of one iteration on the sample; see odl_work_per_row(). */
static const double SEARCH_WORK = 1.5e7;
static const double LEAST_DECAY = 1e-13;
/* A setting must beat a simpler one's score by these factors. */
static const double DECAY_MARGIN = 0.98, HIDDEN_MARGIN = 0.9, MARGIN_ON_FEW_FOLDS = 0.6;

void odl_choice_release(odl_choice *choice) {
    for (size_t f = 0; f < ODL_FOLDS; f++)
        odl_candidate_release(&choice->models[f]);
}

odl_status odl_search_init(odl_search *search, odl_training *training, const odl_network *network,
                           odl_error *error) {
    const odl_columns *columns = &training->blank->columns;
    odl_layout layout;
    ODL_TRY(odl_layout_init(&layout, network, columns->state_count + 1 + columns->input_count,
                            columns->state_count + 1, error));
    const size_t rows =
        (size_t)fmax(SEARCH_WORK / odl_work_per_row(training, &layout, &training->blank->solver),
                     fmax(FEWEST_SAMPLED_ROWS, 50 * training->rows_per_change));
    *search =
        (odl_search){.training = training,
                     .network = *network,
                     .sample = odl_folds_sample(training, odl_min(rows, 20000), &training->arena),
                     .holds_out = true,
                     .warmup = odl_training_warmup(training, 2 * columns->state_count)};
    for (size_t f = 0; f < ODL_FOLDS; f++) {
        odl_folds_split(search->sample, f, &training->arena, &search->kept[f],
                        &search->held_out[f]);
        search->holds_out &= search->held_out[f].count > 0 && search->kept[f].count > 0;
    }
    for (size_t f = 0; f < ODL_FOLDS; f++) {
        search->judges[f] =
            odl_has_cells_to_score(&training->scaled, search->held_out[f], search->warmup);
        search->judge_count += search->judges[f];
    }
    search->holds_out &= search->judge_count > 0;
    for (size_t f = 0; !search->holds_out && f < ODL_FOLDS; f++) {
        search->kept[f] = search->held_out[f] = search->sample;
        search->judges[f] = true;
        search->judge_count = ODL_FOLDS;
    }
    return training->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

size_t odl_search_warmup(const odl_search *search, odl_hidden hidden) {
    return odl_starts_alike(hidden) ? 1 : search->warmup;
}

/* One number of hidden states, on its way from strong decay to weak. */
typedef struct path {
    const odl_search *search;
    odl_choice here;
    odl_random randoms[ODL_FOLDS];
} path;

static void release_path(path *p) {
    odl_choice_release(&p->here);
}

static odl_status train_fold(void *context, size_t fold, int threads, odl_error *error) {
    path *p = context;
    const odl_search *search = p->search;
    odl_training *training = search->training;
    odl_candidate *candidate = &p->here.models[fold];
    const odl_course course = {search->kept[fold], p->here.decay, threads};
    if (candidate->model) {
        odl_guess_dead_units(candidate->model, &p->randoms[fold]);
    } else {
        ODL_TRY(odl_stage_linear(training, course, p->here.hidden, &search->network,
                                 &p->randoms[fold], candidate, error));
        candidate->smooth = p->here.smooth;
        ODL_TRY(odl_stage_loose(training, course, candidate, error));
    }
    odl_stage stage = odl_tight_stage(training, course);
    stage.stopping = (odl_stopping){ITERATIONS_PER_DECAY, 2e-2};
    ODL_TRY(odl_shoot(training, &stage, candidate, error));
    training->candidates++;
    odl_assess_prior(training, course.ranges, candidate);

    return odl_assess_score(
        training, candidate->model,
        (odl_trial_run){search->held_out[fold], odl_search_warmup(search, p->here.hidden), threads},
        &p->here.scores[fold], error);
}

static odl_status train_folds(path *p, odl_error *error) {
    odl_choice *here = &p->here;
    ODL_TRY(
        odl_parallel_jobs(ODL_FOLDS, p->search->training->options.threads, train_fold, p, error));
    here->score = here->misfit = 1;
    for (size_t f = 0; f < ODL_FOLDS; f++) {
        if (p->search->judges[f])
            here->score *= pow(here->scores[f], 1 / (double)p->search->judge_count);
        here->misfit *= pow(here->models[f].misfit, 1.0 / ODL_FOLDS);
    }
    return ODL_OK;
}

static odl_status keep(const odl_training *training, const odl_choice *choice, odl_choice *kept,
                       odl_error *error) {
    odl_choice_release(kept);
    *kept = *choice;
    memset(kept->models, 0, sizeof kept->models);
    for (size_t f = 0; f < ODL_FOLDS; f++)
        ODL_TRY(odl_candidate_copy(training, &choice->models[f], &kept->models[f], error));
    return ODL_OK;
}

/* The one-standard-error rule, on the logarithms of the folds' ratios. */
static bool beats(const odl_search *search, const odl_choice *rival, const odl_choice *best) {
    const double mean = log(rival->score / best->score), count = (double)search->judge_count;
    double variance = 0;
    for (size_t f = 0; f < ODL_FOLDS; f++)
        if (search->judges[f] && count > 1)
            variance += odl_square(log(rival->scores[f] / best->scores[f]) - mean) / (count - 1);
    return mean < log(DECAY_MARGIN) && mean < -sqrt(variance / count);
}

/* Each decay goes on from the models of the last, until two in a row bring nothing. */
static odl_status follow_decays(const odl_search *search, const odl_choice *first, odl_choice *best,
                                odl_error *error) {
    const odl_training *training = search->training;
    const double given = training->options.weight_decay;
    __attribute__((cleanup(release_path))) path p = {.search = search, .here = *first};
    p.here.decay = given >= 0 ? given : first->decay;
    for (size_t f = 0; f < ODL_FOLDS; f++)
        p.randoms[f] = odl_random_seeded(training->options.seed, f);
    ODL_TRY(train_folds(&p, error));
    ODL_TRY(keep(training, &p.here, best, error));
    double factor = 10;
    for (size_t misses = 0; given < 0 && misses < 2 && best->score > 1e-6 &&
                            p.here.decay > LEAST_DECAY && !training->stopped;) {
        const double misfit = p.here.misfit;
        p.here.decay = fmax(p.here.decay / factor, LEAST_DECAY);
        ODL_TRY(train_folds(&p, error));
        /* Where no noise is in sight, stride on. */
        factor = p.here.misfit < fmin(1e-4, 0.3 * misfit) ? 100 : 10;
        /* A gain that comes with no better fit is luck. And a decay that outweighs the misfit keeps
         * the network from acting at all, so it is too early to give up. */
        const bool gains = beats(search, &p.here, best) && p.here.misfit < 0.9 * misfit;
        misses = gains || p.here.decay > p.here.misfit / 10 ? 0 : misses + 1;
        if (gains)
            ODL_TRY(keep(training, &p.here, best, error));
    }
    return ODL_OK;
}

static bool clearly_beats(const odl_search *search, const odl_choice *rival,
                          const odl_choice *best) {
    size_t wins = 0;
    for (size_t f = 0; f < ODL_FOLDS; f++)
        wins += search->judges[f] && rival->scores[f] < best->scores[f];
    return rival->score <
           (wins + 1 >= ODL_FOLDS ? HIDDEN_MARGIN : MARGIN_ON_FEW_FOLDS) * best->score;
}

/* Whether a model leaves only noise, or too little to be worth a warm-up, for another state. */
static bool explains_all(const odl_search *search, const odl_choice *choice) {
    size_t white = 0;
    for (size_t f = 0; f < ODL_FOLDS; f++)
        white +=
            odl_assess_residuals_are_white(search->training, search->kept[f], &choice->models[f]);
    return choice->score < 0.01 || choice->misfit < 1e-8 ||
           (white == ODL_FOLDS && choice->score < 0.5);
}

/* An oscillation takes two states, and the first of them may bring no gain by itself. A model with
 * little skill is worth more patience, for as long as the training error keeps falling. */
static bool is_promising(const odl_choice *best, const odl_choice *latest, double earlier_misfit) {
    const size_t misses = latest->hidden.states - best->hidden.states;
    if (misses == 1)
        return latest->misfit < 0.5 * earlier_misfit || best->score > 0.7;
    return misses == 0 ||
           (misses == 2 && latest->misfit < 0.5 * earlier_misfit && best->score > 0.5);
}

/* Short runs have few rows to spare for a warm-up, and often all start alike, as from rest. That
 * is tried until the best model `so_far` has hidden states, and so has settled it. */
static odl_status try_hidden_states(const odl_search *search, size_t states, odl_hidden so_far,
                                    odl_choice *best, odl_error *error) {
    const odl_training *training = search->training;
    /* The fewer the cells, the more a prior counts against their mean. */
    odl_choice first = {{states, odl_training_warmup(training, states)},
                        .decay = training->cells < 400 ? 3e-2 : 3e-3};
    if (odl_starts_alike(so_far))
        first.hidden.warmup = 1;
    ODL_TRY(follow_decays(search, &first, best, error));
    if (states == 0 || so_far.states > 0 || !training->has_short_series ||
        training->scaled.count < ODL_FOLDS || training->options.warmup > 0 || training->stopped)
        return ODL_OK;
    __attribute__((cleanup(odl_choice_release))) odl_choice alike = {0};
    first.hidden.warmup = 1;
    ODL_TRY(follow_decays(search, &first, &alike, error));
    return clearly_beats(search, best, &alike) ? ODL_OK : keep(training, &alike, best, error);
}

/* Many physical fields are close to polynomials, and a smooth network then carries much further
 * from the data. Others have corners and limits. Only held-out runs can tell which. */
static odl_status try_smoothness(const odl_search *search, odl_choice *best, odl_error *error) {
    if (best->score < 1e-3 || best->misfit < 1e-8 || search->training->stopped ||
        search->training->options.weight_decay == 0)
        return ODL_OK;
    __attribute__((cleanup(odl_choice_release))) odl_choice smooth = {0};
    const odl_choice first = {best->hidden, fmin(best->decay, 3e-4), .smooth = true};
    ODL_TRY(follow_decays(search, &first, &smooth, error));
    return beats(search, best, &smooth) ? ODL_OK : keep(search->training, &smooth, best, error);
}

odl_status odl_search_run(const odl_search *search, odl_choice *best, odl_error *error) {
    const odl_training *training = search->training;
    const int given = training->options.hidden_states;
    ODL_TRY(
        try_hidden_states(search, given >= 0 ? (size_t)given : 0, (odl_hidden){0}, best, error));
    double misfit = best->misfit;
    bool promising = given < 0;
    for (size_t hidden = 1; promising && hidden <= MOST_HIDDEN_STATES && !training->stopped &&
                            !explains_all(search, best);
         hidden++) {
        __attribute__((cleanup(odl_choice_release))) odl_choice rival = {0};
        ODL_TRY(try_hidden_states(search, hidden, best->hidden, &rival, error));
        if (clearly_beats(search, &rival, best))
            ODL_TRY(keep(training, &rival, best, error));
        promising = is_promising(best, &rival, misfit);
        misfit = rival.misfit;
    }
    return try_smoothness(search, best, error);
}
