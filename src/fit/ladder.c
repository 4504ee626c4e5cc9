#include "fit/ladder.h"

#include "base/error.h"
#include "base/parallel_jobs.h"
#include "base/watch.h"
#include "fit/tuning.h"

static void release_rung(odl_rung *rung) {
    for (size_t f = 0; f < ODL_FOLDS; f++)
        odl_candidate_release(&rung->folds[f]);
    *rung = (odl_rung){0};
}

void odl_ladder_release(odl_ladder *ladder) {
    release_rung(&ladder->linear);
    release_rung(&ladder->network);
    odl_arena_release(&ladder->arena);
}

odl_trial odl_ladder_trial(const odl_ladder *ladder, const odl_rung *rung, size_t fold,
                           int threads) {
    return (odl_trial){ladder->folds.held_out[fold], rung->move.starts_alike ? 1 : ladder->warmup,
                       threads};
}

/* Over the first `folds`. */
static double score_of(const odl_rung *rung, size_t folds) {
    double logarithms = 0;
    for (size_t f = 0; f < folds; f++)
        logarithms += log(rung->scores[f]);
    return exp(logarithms / (double)folds);
}

/* By the margin, and by one standard error of the logarithms of the folds' ratios. */
static bool beats(const odl_rung *rival, const odl_rung *holder, double margin) {
    const size_t folds = rival->trained;
    const double mean = log(score_of(rival, folds) / score_of(holder, folds));
    double variance = 0;
    size_t wins = 0;
    for (size_t f = 0; f < folds; f++) {
        variance += odl_square(log(rival->scores[f] / holder->scores[f]) - mean) /
                    (double)odl_max(folds - 1, 1);
        wins += rival->scores[f] < holder->scores[f];
    }
    return mean < log(margin) && (wins == folds || mean < -sqrt(variance / (double)folds));
}

/* Positive if `a` is the more complex. Hidden states count first where no input needs them to
 * remember it, and a start that all series share counts as fewer. */
static int compare_sizes(const odl_rung *a, const odl_rung *b) {
    const odl_model *first = a->folds[0].model, *second = b->folds[0].model;
    const size_t hidden[] = {odl_model_hidden_states(first), odl_model_hidden_states(second)};
    if (first->graph.inputs == 0 && hidden[0] != hidden[1])
        return hidden[0] > hidden[1] ? 1 : -1;
    if (odl_has_network(&a->move.architecture) != odl_has_network(&b->move.architecture))
        return odl_has_network(&a->move.architecture) ? 1 : -1;
    if (first->graph.parameters != second->graph.parameters)
        return first->graph.parameters > second->graph.parameters ? 1 : -1;
    return b->move.starts_alike - a->move.starts_alike;
}

/* The smaller takes a tie, and among equals the holder does. */
static bool is_preferred(const odl_rung *rival, const odl_rung *holder) {
    const int larger = compare_sizes(rival, holder);
    return larger < 0 ? !beats(holder, rival, ODL_MARGIN_OF_LARGER)
                      : beats(rival, holder, larger > 0 ? ODL_MARGIN_OF_LARGER : ODL_MARGIN);
}

const odl_rung *odl_ladder_best(const odl_ladder *ladder) {
    const odl_rung *linear = &ladder->linear, *network = &ladder->network;
    const bool may_be_linear =
        linear->trained > 0 && !odl_network_is_given(&ladder->prospect.training->options->network);
    if (network->trained == 0)
        return may_be_linear ? linear : NULL;
    return may_be_linear && !is_preferred(network, linear) ? linear : network;
}

/* The rungs that are trained side by side. */
typedef struct round_of_moves {
    odl_ladder *ladder;
    size_t count;
    odl_rung rungs[ODL_MOVE_KINDS];
    size_t job_count;
    struct {
        size_t rung, fold;
    } jobs[ODL_MOVE_KINDS * ODL_FOLDS];
} round_of_moves;

static void release_round(round_of_moves *round) {
    for (size_t k = 0; k < round->count; k++)
        release_rung(&round->rungs[k]);
}

static odl_status train_fold(void *context, size_t job, int threads, odl_error *error) {
    round_of_moves *round = context;
    const odl_ladder *ladder = round->ladder;
    const odl_training *training = ladder->prospect.training;
    const size_t fold = round->jobs[job].fold;
    odl_rung *rung = &round->rungs[round->jobs[job].rung];
    odl_candidate *made = &rung->folds[fold];
    odl_random random =
        odl_random_seeded(training->options->seed,
                          (ladder->rounds * ODL_MOVE_KINDS + rung->move.kind) * ODL_FOLDS + fold);
    ODL_TRY(odl_move_make(&rung->move, training, &ladder->network.folds[fold],
                          (odl_course){ladder->folds.kept[fold], threads}, &random, made, error));
    if (ladder->linear.trained > 0)
        made->history.longest_run = ladder->linear.folds[fold].history.longest_run;
    return odl_assess_score(made, odl_ladder_trial(ladder, rung, fold, threads),
                            odl_assess_short_horizon(made, ladder->warmup), &rung->scores[fold],
                            error);
}

/* Trains the rungs that `is_in` [count] up to `folds`. */
static odl_status train_folds(round_of_moves *round, const bool *is_in, size_t folds,
                              odl_error *error) {
    odl_ladder *ladder = round->ladder;
    round->job_count = 0;
    for (size_t k = 0; k < round->count; k++) {
        for (odl_rung *rung = &round->rungs[k]; is_in[k] && rung->trained < folds;
             rung->trained++) {
            round->jobs[round->job_count].rung = k;
            round->jobs[round->job_count++].fold = rung->trained;
        }
    }
    ODL_TRY(odl_parallel_jobs(round->job_count, ladder->prospect.training->options->threads,
                              train_fold, round, error));
    for (size_t job = 0; job < round->job_count; job++) {
        odl_history *history =
            &round->rungs[round->jobs[job].rung].folds[round->jobs[job].fold].history;
        ladder->work_left -= history->work;
        history->work = 0;
    }
    return ODL_OK;
}

static void trace(const odl_ladder *ladder, odl_rung *rung) {
    odl_fit_context *fit = ladder->prospect.training->fit;
    const odl_candidate *first = &rung->folds[0];
    const odl_model *model = first->model;
    odl_trace_line line = {
        .move = odl_move_name(rung->move.kind),
        .outcome =
            rung->trained < ladder->folds.count ? "lost on the first folds" : "no clear gain",
        .order = model->graph.states,
        .width =
            first->architecture.network.layer_count > 0 ? first->architecture.network.layers[0] : 0,
        .output_width = first->architecture.output_width,
        .window = rung->move.window,
        .feedthrough = first->architecture.feedthrough,
        .longest_delay = odl_model_longest_delay(model),
        .weight_decay = odl_posterior_decay(&first->posterior, &model->graph),
        .misfit = 1,
        .score = score_of(rung, rung->trained)};
    for (size_t f = 0; f < rung->trained; f++)
        line.misfit *= pow(rung->folds[f].history.misfit, 1 / (double)rung->trained);
    for (size_t i = 0; i < model->columns.state_count; i++)
        line.logarithmic |= model->records[i].logarithmic;
    rung->line = fit->trace_count < ODL_TRACE_LINES ? &fit->trace[fit->trace_count++] : NULL;
    if (rung->line)
        *rung->line = line;
}

static void set_outcome(const odl_rung *rung, const char *outcome) {
    if (rung->line)
        rung->line->outcome = outcome;
}

void odl_ladder_set_aside(const odl_ladder *ladder) {
    set_outcome(odl_ladder_best(ladder), "lost to another screening");
}

/* A race: a rung that is behind the first one on half the folds is not trained on the others. */
static odl_status train_round(round_of_moves *round, bool races, odl_error *error) {
    const size_t folds = round->ladder->folds.count, half = odl_divide_up(folds, 2);
    bool is_in[ODL_MOVE_KINDS];
    for (size_t k = 0; k < round->count; k++)
        is_in[k] = true;
    ODL_TRY(train_folds(round, is_in, races && folds > 2 ? half : folds, error));
    for (size_t k = 1; k < round->count; k++)
        is_in[k] = score_of(&round->rungs[k], half) < score_of(&round->rungs[0], half) ||
                   compare_sizes(&round->rungs[k], &round->rungs[0]) < 0;
    ODL_TRY(train_folds(round, is_in, folds, error));
    for (size_t k = 0; k < round->count; k++)
        trace(round->ladder, &round->rungs[k]);
    round->ladder->rounds++;
    return ODL_OK;
}

/* Of the rungs that are preferred to the first, the one that is preferred to the others. The kinds
 * of the rest are added to the set `failed`. */
static odl_rung *winner_of(round_of_moves *round, const odl_rung *holder, unsigned *failed) {
    odl_rung *first = &round->rungs[0], *winner = first;
    const odl_rung *standard =
        holder->trained > 0 && beats(holder, first, ODL_MARGIN) ? holder : first;
    for (odl_rung *rung = first + 1; rung < first + round->count; rung++) {
        if (rung->trained < first->trained || !is_preferred(rung, standard)) {
            *failed |= 1U << rung->move.kind;
            continue;
        }
        set_outcome(rung, "gained less than another");
        if (winner == first || score_of(rung, rung->trained) <
                                   score_of(winner, rung->trained) *
                                       (compare_sizes(rung, winner) > 0   ? ODL_MARGIN_OF_LARGER
                                        : compare_sizes(rung, winner) < 0 ? 1 / ODL_MARGIN_OF_LARGER
                                                                          : 1))
            winner = rung;
    }
    return winner == first && standard == holder ? NULL : winner;
}

/* Tries the proposals whose kinds have not failed, and leaves the best rung in `holder`. */
static odl_status play_round(odl_ladder *ladder, odl_proposals proposals, odl_rung *holder,
                             unsigned *failed, odl_error *error) {
    __attribute__((cleanup(release_round))) round_of_moves round = {.ladder = ladder};
    for (size_t k = 0; k < proposals.count; k++)
        if (!(*failed >> proposals.moves[k].kind & 1))
            round.rungs[round.count++].move = proposals.moves[k];
    if (round.count == 0)
        return ODL_OK;
    ODL_TRY(train_round(&round, holder->trained > 0, error));
    odl_rung *winner = winner_of(&round, holder, failed);
    if (winner) {
        set_outcome(winner, "kept");
        release_rung(holder);
        *holder = *winner;
        *winner = (odl_rung){0};
    }
    return ODL_OK;
}

static bool may_go_on(const odl_ladder *ladder) {
    return ladder->work_left > 0 && !odl_stop_requested() &&
           score_of(&ladder->network, ladder->folds.count) > ODL_SUFFICIENT_SCORE;
}

/* Rounds of moves from the best network, until one brings nothing. */
static odl_status climb_networks(odl_ladder *ladder, odl_error *error) {
    odl_rung *best = &ladder->network;
    unsigned failed = 0;
    ODL_TRY(play_round(ladder, odl_propose_openings(&ladder->prospect), best, &failed, error));
    failed = 0;
    for (bool gains = true; gains && may_go_on(ladder);) {
        const double before = score_of(best, best->trained);
        ODL_TRY(play_round(
            ladder, odl_propose_next(&ladder->prospect, &best->move, &best->folds[0], before), best,
            &failed, error));
        const double ratio = score_of(best, best->trained) / before;
        gains = ratio < (odl_ladder_best(ladder) == best && best->move.kind != ODL_MORE_TRAINING
                             ? ODL_MARGIN
                             : ODL_CLEAR_GAIN);
        /* What noise or another fault hid may show now. */
        if (ratio < ODL_GAIN_FOR_RETRY)
            failed = 0;
    }
    return ODL_OK;
}

/* Half the folds, if the work would allow few rungs on all of them. */
static odl_status choose_folds(odl_ladder *ladder, odl_error *error) {
    ODL_SCOPED_CANDIDATE(typical);
    const odl_training *training = ladder->prospect.training;
    const odl_linear_model *linear = ladder->prospect.linear.best;
    const size_t order = odl_max(linear ? linear->states : 0, training->scaled.measured + 1);
    double delay = 0;
    for (size_t i = 0; linear && i < linear->inputs; i++)
        delay = fmax(delay, linear->delays[i]);
    ladder->warmup = odl_training_warmup(training, order, delay);
    ladder->folds = odl_folds_create(training, ladder->warmup, &ladder->arena);
    if (ladder->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    const size_t states = odl_min(order, training->scaled.measured + 2);
    ODL_TRY(odl_candidate_create(
        training,
        &(odl_architecture){.states = odl_min(states, ODL_MAX_STATES),
                            .network = odl_first_network(&ladder->prospect, states)},
        NULL, &typical, error));
    const odl_stage stage = odl_tight_stage((odl_course){ladder->folds.kept[0], 1}, &typical,
                                            (odl_stopping){ODL_RUNG_ITERATIONS, 0});
    if (ODL_RUNGS_ON_ALL_FOLDS * ODL_FOLDS * (double)stage.stopping.iterations *
            odl_shooting_work(&stage, &typical) >
        ladder->work_left)
        ladder->folds.count = odl_min(ladder->folds.count, ODL_FOLDS / 2);
    return ODL_OK;
}

odl_status odl_ladder_climb(const odl_training *training, const odl_network *network, double work,
                            odl_ladder *ladder, odl_error *error) {
    const odl_fit_options *options = training->options;
    ODL_SCOPED_WATCH(watch, NULL,
                     options->time_limit > 0 ? ODL_SEARCH_SHARE * options->time_limit : INFINITY);
    watch.is_soft = true;
    *ladder =
        (odl_ladder){.prospect = {.training = training, .network = *network}, .work_left = work};
    ODL_TRY(odl_linear_start_search(training, &ladder->arena, &ladder->prospect.linear, error));
    ODL_TRY(choose_folds(ladder, error));
    unsigned failed = 0;
    ODL_TRY(
        play_round(ladder, odl_propose_linear(&ladder->prospect), &ladder->linear, &failed, error));
    const odl_rung *best = odl_ladder_best(ladder);
    if (!best || !(options->linear_only || odl_stop_requested() ||
                   score_of(best, best->trained) < ODL_EXACT_SCORE))
        ODL_TRY(climb_networks(ladder, error));
    set_outcome(odl_ladder_best(ladder), "chosen");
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
        odl_trial trial = {{0, ODL_NEW(&arena, odl_row_range, all.count)},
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
    double safe = 0, found = 0;
    ODL_TRY(error_from(ladder, *warmup, &safe, error));
    for (size_t rows = odl_divide_up(model->graph.states, training->scaled.measured);
         late + rows < *warmup; rows *= 2) {
        ODL_TRY(error_from(ladder, late + rows, &found, error));
        if (found <= ODL_WARMUP_MARGIN * safe + ODL_EXACT_SCORE)
            *warmup = late + rows;
    }
    return ODL_OK;
}
