#include "fit/ladder.h"

#include "base/error.h"
#include "base/watch.h"
#include "fit/round.h"
#include "fit/shooting_steps.h"
#include "fit/tuning.h"

void odl_ladder_release(odl_ladder *ladder) {
    odl_rung_release(&ladder->linear);
    odl_rung_release(&ladder->network);
    odl_arena_release(&ladder->arena);
}

odl_fit_trial odl_ladder_trial(const odl_ladder *ladder, const odl_rung *rung, size_t fold,
                               int threads) {
    return (odl_fit_trial){ladder->folds.held_out[fold],
                           rung->move.starts_alike ? 1 : ladder->warmup, threads};
}

odl_status odl_ladder_score_whole(const odl_ladder *ladder, const odl_rung *rung, size_t warmup,
                                  int threads, double *score, odl_error *error) {
    const odl_candidate *whole = &rung->whole;
    return odl_assess_score(whole, (odl_fit_trial){whole->training->whole, warmup, threads},
                            odl_assess_short_horizon(whole, ladder->warmup), score, error);
}

/* Folds cannot judge a continuation, since each holds out decades with a motion of their own. It
 * stands if it has left nothing to explain. */
static bool is_finished_continuation(const odl_rung *rung) {
    const double misfit = rung->whole.history.misfit;
    return rung->trained > 0 && rung->move.origin == ODL_FROM_FIRST_ROWS &&
           !odl_rung_interpolates(rung) &&
           misfit < (odl_posterior_leaves_noise(&rung->whole.posterior) ? ODL_MOST_ASSUMED_NOISE
                                                                        : ODL_EXACT_SCORE);
}

const odl_rung *odl_ladder_best(const odl_ladder *ladder) {
    const odl_rung *linear = &ladder->linear, *network = &ladder->network;
    const bool may_be_linear = linear->trained > 0 && !odl_network_is_given(&ladder->prospect);
    if (network->trained == 0)
        return may_be_linear ? linear : NULL;
    if (is_finished_continuation(network))
        return network;
    /* Under feedback, runs that are mostly disturbance reward a network for learning the
     * controller. */
    if (may_be_linear && isfinite(linear->whole.history.longest_run) &&
        odl_rung_score(network, network->trained) > ODL_GOOD_MISS)
        return linear;
    return may_be_linear && !odl_rung_is_preferred(network, linear) ? linear : network;
}

void odl_ladder_set_aside(const odl_ladder *ladder) {
    odl_rung_set_outcome(odl_ladder_best(ladder), "lost to another screening");
}

void odl_ladder_drop_network(odl_ladder *ladder) {
    odl_rung_set_outcome(&ladder->network, "lost to the linear model on all rows");
    odl_rung_set_outcome(&ladder->linear, "chosen");
    odl_rung_release(&ladder->network);
}

static bool may_go_on(const odl_ladder *ladder) {
    return ladder->work_left > 0 && !odl_stop_requested() &&
           odl_rung_score(&ladder->network, ladder->folds.count) > ODL_SUFFICIENT_SCORE;
}

/* The cycles of a rung like this candidate, on one fold or on all the rows. */
static double work_of_rung(const odl_candidate *candidate) {
    const odl_stage stage = odl_tight_stage((odl_course){candidate->training->whole, 1}, candidate,
                                            (odl_stopping){ODL_RUNG_ITERATIONS, 0});
    return (double)stage.stopping.iterations * odl_shooting_work(&stage, candidate);
}

/* The first `most` whose kinds are not in the set. */
static odl_proposals without(odl_proposals all, unsigned kinds, size_t most) {
    odl_proposals chosen = {0};
    for (size_t k = 0; k < all.count && chosen.count < most; k++)
        if (!(kinds >> all.moves[k].kind & 1))
            chosen.moves[chosen.count++] = all.moves[k];
    return chosen;
}

/* The first `most` of the best network's next moves whose kinds have not failed. */
static odl_status play_next(odl_ladder *ladder, size_t most, unsigned *failed, odl_error *error) {
    odl_rung *best = &ladder->network;
    const odl_proposals all = odl_propose_next(&ladder->prospect, &best->move, &best->whole);
    return odl_play_round(ladder, without(all, *failed, most), best, failed, error);
}

/* Rounds of moves from the best network, until one brings nothing. */
static odl_status climb(odl_ladder *ladder, odl_error *error) {
    odl_rung *best = &ladder->network;
    unsigned failed = 0;
    for (bool gains = true; gains && may_go_on(ladder);) {
        const double before = odl_rung_score(best, best->trained);
        const double affordable = ladder->work_left / work_of_rung(&best->whole);
        ODL_TRY(play_next(ladder, (size_t)odl_clamp(affordable, ODL_FEWEST_MOVES, ODL_MOVE_KINDS),
                          &failed, error));
        const double ratio = odl_rung_score(best, best->trained) / before;
        gains = ratio < (odl_ladder_best(ladder) == best && best->move.kind != ODL_MORE_TRAINING
                             ? ODL_MARGIN
                             : ODL_CLEAR_GAIN);
        /* What noise or another fault hid may show now. */
        if (ratio < ODL_GAIN_FOR_RETRY)
            failed = 0;
    }
    return ODL_OK;
}

/* Leaves the preferred of the two as the ladder's network. */
static void keep_preferred(odl_ladder *ladder, odl_rung *earlier, bool may_replace,
                           const char *loss) {
    if (!may_replace || !(odl_rung_is_preferred(&ladder->network, earlier) ||
                          odl_rung_wins_tie(&ladder->network, earlier)))
        odl_rung_swap(&ladder->network, earlier);
    odl_rung_set_outcome(earlier, loss);
}

static odl_status try_other_activation(odl_ladder *ladder, odl_error *error) {
    __attribute__((cleanup(odl_rung_release))) odl_rung first = ladder->network;
    unsigned failed = 0;
    ladder->network = (odl_rung){0};
    const odl_status status = odl_play_round(ladder, odl_propose_other_activation(&first.move),
                                             &ladder->network, &failed, error);
    keep_preferred(ladder, &first, status == ODL_OK, "lost to the other activation");
    return status;
}

/* Whether no network has yet found what a linear model could not see. */
static bool is_blind(const odl_ladder *ladder) {
    return odl_rung_score(odl_ladder_best(ladder), ladder->folds.count) > ODL_BLIND_ERROR &&
           odl_may_be_blind(&ladder->prospect);
}

/* Each climb opens with the activation that the one before did not. */
static odl_proposals next_openings(odl_ladder *ladder, bool needs_lags) {
    odl_network *network = &ladder->prospect.network;
    if (!odl_network_is_given(&ladder->prospect))
        network->activation = odl_other_activation(network->activation);
    return needs_lags
               ? odl_propose_lags(&ladder->prospect)
               : without(odl_propose_openings(&ladder->prospect), ladder->hopeless, ODL_MOVE_KINDS);
}

static odl_status play_first_openings(odl_ladder *ladder, odl_error *error) {
    ODL_TRY(odl_play_round(ladder, next_openings(ladder, false), &ladder->network, &(unsigned){0},
                           error));
    const bool has_choice = !odl_network_is_given(&ladder->prospect) &&
                            ladder->network.move.integrator.kind != ODL_AS_POSITION;
    return has_choice && ladder->work_left > ladder->work / 2 && !odl_stop_requested()
               ? try_other_activation(ladder, error)
               : ODL_OK;
}

/* Climbs from new openings, if the best of them promises clearly more than `record`, that of the
 * openings so far. Keeps the better of the two climbs. */
static odl_status climb_again(odl_ladder *ladder, size_t climbs, double *record, odl_error *error) {
    odl_rung *best = &ladder->network;
    const bool needs_lags = is_blind(ladder);
    odl_proposals openings = next_openings(ladder, needs_lags);
    if (!needs_lags)
        odl_propose_higher_opening(&ladder->prospect, &best->whole, 1 + climbs % 2, &openings);
    openings.bar = ODL_CLEAR_GAIN * *record;
    __attribute__((cleanup(odl_rung_release))) odl_rung other = *best;
    *best = (odl_rung){0};
    odl_status status = odl_play_round(ladder, openings, best, &(unsigned){0}, error);
    const bool is_record = status == ODL_OK && best->trained > 0;
    if (is_record) {
        *record = odl_rung_promise(best);
        ladder->work_left = fmax(ladder->work_left, ladder->work / 2);
        status = climb(ladder, error);
    }
    keep_preferred(ladder, &other, is_record, "lost to another climb");
    return status;
}

/* Residuals that are not white show that something is left to find, maybe in another minimum. */
static bool may_climb_again(const odl_ladder *ladder, size_t climbs) {
    if (odl_stop_requested() || odl_posterior_is_white(&ladder->network.whole.posterior))
        return false;
    if (is_blind(ladder))
        return climbs < ODL_MOST_BLIND_CLIMBS && ladder->work_left > -ODL_OVERDRAFT * ladder->work;
    return climbs < ODL_MOST_CLIMBS && may_go_on(ladder);
}

static void take_if_law(odl_ladder *ladder, odl_rung *polynomial) {
    if (polynomial->trained == 0)
        return;
    const bool is_law = odl_rung_is_law(polynomial, &ladder->network);
    if (is_law)
        odl_rung_swap(polynomial, &ladder->network);
    odl_rung_set_outcome(polynomial, is_law ? "lost to a polynomial" : "lost to the network");
}

static odl_status try_polynomials(odl_ladder *ladder, odl_error *error) {
    __attribute__((cleanup(odl_rung_release))) odl_rung polynomial = {0};
    odl_rung *network = &ladder->network;
    unsigned failed = 0;
    odl_proposals openings =
        odl_propose_polynomials(&ladder->prospect, &network->move, &network->whole);
    openings.bar = ODL_SLACK_OF_POLYNOMIAL * odl_rung_promise(network);
    ODL_TRY(odl_play_round(ladder, openings, &polynomial, &failed, error));
    if (polynomial.trained == 0)
        return ODL_OK;
    ODL_TRY(odl_play_round(ladder, odl_propose_more_training(&polynomial.move, &polynomial.whole),
                           &polynomial, &failed, error));
    take_if_law(ladder, &polynomial);
    return ODL_OK;
}

static odl_status climb_networks(odl_ladder *ladder, odl_error *error) {
    ODL_TRY(play_first_openings(ladder, error));
    double record = odl_rung_promise(&ladder->network);
    ODL_TRY(climb(ladder, error));
    for (size_t climbs = 1; may_climb_again(ladder, climbs); climbs++)
        ODL_TRY(climb_again(ladder, climbs, &record, error));
    return odl_stop_requested() ? ODL_OK : try_polynomials(ladder, error);
}

static odl_status climb_nonlinear(odl_ladder *ladder, odl_error *error) {
    __attribute__((cleanup(odl_rung_release))) odl_rung continued = {0};
    ODL_TRY(odl_play_round(ladder, odl_propose_continuation(&ladder->prospect), &continued,
                           &(unsigned){0}, error));
    if (is_finished_continuation(&continued)) {
        odl_rung_swap(&continued, &ladder->network);
        return ODL_OK;
    }
    ODL_TRY(climb_networks(ladder, error));
    take_if_law(ladder, &continued);
    return ODL_OK;
}

static size_t expected_order(const odl_prospect *prospect) {
    const odl_linear_model *linear = prospect->linear.best;
    return odl_max(linear ? linear->states : 0, prospect->training->scaled.measured + 1);
}

/* Long enough that a score measures the model, and not the error of its start. */
static size_t safe_warmup(const odl_ladder *ladder) {
    const odl_training *training = ladder->prospect.training;
    const odl_linear_model *linear = ladder->prospect.linear.best;
    double delay = 0;
    for (size_t i = 0; linear && i < linear->inputs; i++)
        delay = fmax(delay, linear->delays[i]);
    const size_t usual = odl_training_warmup(training, expected_order(&ladder->prospect), delay);
    const size_t ringing = (size_t)(ODL_RINGINGS_IN_WARMUP * odl_ringing_rows(training, linear));
    const size_t most =
        (ladder->unseen ? ladder->unseen : training)->typical_rows / ODL_WARMUPS_IN_SERIES;
    return training->options->warmup > 0 ? usual : odl_max(usual, odl_min(ringing, most));
}

/* Half the folds, if the work would allow few rungs on all of them. */
static odl_status choose_folds(odl_ladder *ladder, odl_error *error) {
    ODL_SCOPED_CANDIDATE(typical);
    const odl_training *training = ladder->prospect.training;
    ladder->warmup = safe_warmup(ladder);
    if (odl_is_linear_step(&ladder->prospect)) {
        ladder->unseen = NULL;
        ladder->folds = odl_folds_whole(training);
        return ODL_OK;
    }
    if (ladder->unseen)
        ladder->folds = odl_folds_deal(ladder->unseen, ladder->warmup, &ladder->arena);
    if (ladder->folds.holds_out)
        return ODL_OK;
    ladder->unseen = NULL;
    ladder->folds = odl_folds_create(training, ladder->warmup, &ladder->arena);
    if (ladder->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    const size_t states = odl_min(expected_order(&ladder->prospect), training->scaled.measured + 2);
    ODL_TRY(odl_candidate_create(
        training,
        &(odl_architecture){.states = odl_min(states, ODL_MAX_STATES),
                            .network = odl_first_network(&ladder->prospect, states)},
        NULL, &typical, error));
    if (ODL_RUNGS_ON_ALL_FOLDS * work_of_rung(&typical) > ladder->work_left)
        ladder->folds.count = odl_min(ladder->folds.count, ODL_FOLDS / 2);
    return ODL_OK;
}

odl_status odl_ladder_climb(odl_search_rows rows, const odl_network *network, double work,
                            odl_ladder *ladder, odl_error *error) {
    const odl_training *training = rows.seen;
    const odl_fit_options *options = training->options;
    ODL_SCOPED_WATCH(watch, NULL,
                     options->time_limit > 0 ? ODL_SEARCH_SHARE * options->time_limit : INFINITY);
    watch.is_soft = true;
    *ladder =
        (odl_ladder){.prospect = {.training = training, .network = *network, .linear = rows.linear},
                     .unseen = rows.unseen,
                     .work = work,
                     .work_left = work};
    ODL_TRY(choose_folds(ladder, error));
    unsigned failed = 0;
    ODL_TRY(odl_play_round(ladder, odl_propose_linear(&ladder->prospect), &ladder->linear, &failed,
                           error));
    odl_prospect_choose(&ladder->prospect, ladder->linear.move.linear);
    const odl_rung *best = odl_ladder_best(ladder);
    if (!best || !(options->linear_only || odl_is_linear_step(&ladder->prospect) ||
                   odl_stop_requested() || odl_rung_score(best, best->trained) < ODL_EXACT_SCORE))
        ODL_TRY(climb_nonlinear(ladder, error));
    odl_rung_set_outcome(odl_ladder_best(ladder), "chosen");
    training->fit->search_was_cut |= odl_stop_requested();
    return ODL_OK;
}

/* The geometric mean over the folds, on the rows that the safe warm-up leaves. */
static odl_status error_from(const odl_ladder *ladder, size_t warmup, double *mean,
                             odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_rung *best = odl_ladder_best(ladder);
    *mean = 1;
    for (size_t f = 0; f < best->trained; f++) {
        const odl_row_ranges all = ladder->folds.held_out[f];
        odl_fit_trial trial = {{0, ODL_NEW(&arena, odl_row_range, all.count)},
                               warmup,
                               ladder->prospect.training->options->threads};
        if (arena.failed)
            return ODL_OUT_OF_MEMORY(error);
        for (const odl_row_range *range = all.items; range < all.items + all.count; range++)
            if (range->end > ladder->warmup)
                trial.ranges.items[trial.ranges.count++] = (odl_row_range){
                    range->series, odl_max(range->first, ladder->warmup), range->end};
        double score = 0;
        ODL_TRY(odl_assess_score(&best->folds[f], trial,
                                 odl_assess_short_horizon(&best->folds[f], ladder->warmup), &score,
                                 error));
        *mean *= pow(score, 1 / (double)best->trained);
    }
    return ODL_OK;
}

odl_status odl_ladder_warmup(const odl_ladder *ladder, size_t *warmup, odl_error *error) {
    const odl_rung *best = odl_ladder_best(ladder);
    const odl_model *model = best->folds[0].model;
    const odl_training *training = ladder->prospect.training;
    *warmup = odl_ladder_trial(ladder, best, 0, 1).warmup;
    if (*warmup == 1 || training->options->warmup > 0 || odl_stop_requested())
        return ODL_OK;
    const size_t late = odl_training_delayed_rows(training, odl_model_longest_delay(model));
    const int threads = training->options->threads;
    double safe = 0, found = 0, safe_whole = 0, whole = 0;
    ODL_TRY(error_from(ladder, *warmup, &safe, error));
    ODL_TRY(odl_ladder_score_whole(ladder, best, *warmup, threads, &safe_whole, error));
    for (size_t rows = odl_divide_up(model->graph.states, training->scaled.measured);
         late + rows < *warmup; rows *= 2) {
        ODL_TRY(error_from(ladder, late + rows, &found, error));
        if (!(found <= ODL_WARMUP_MARGIN * safe + ODL_EXACT_SCORE))
            continue;
        ODL_TRY(odl_ladder_score_whole(ladder, best, late + rows, threads, &whole, error));
        if (whole <= ODL_SETBACK * safe_whole + ODL_EXACT_SCORE)
            *warmup = late + rows;
    }
    return ODL_OK;
}
