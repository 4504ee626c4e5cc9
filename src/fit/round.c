#include "fit/round.h"

#include "base/error.h"
#include "base/parallel_jobs.h"
#include "fit/tuning.h"

/* Of a rung's model of all the rows, over them. */
typedef struct whole_run {
    odl_arena arena;
    odl_run run;
    double horizon;
    bool is_solved;
    double score; /* the least that any fold counts for */
} whole_run;

typedef struct round_of_moves {
    odl_ladder *ladder;
    const odl_rung *from; /* that the moves are made from */
    bool is_opening;
    double bar;
    size_t count;
    odl_rung rungs[ODL_MOVE_KINDS];
    const char *losses[ODL_MOVE_KINDS]; /* why each is out, or NULL */
    whole_run whole_runs[ODL_MOVE_KINDS];
    size_t job_count;
    struct {
        size_t rung, fold;
    } jobs[ODL_MOVE_KINDS * ODL_FOLDS];
} round_of_moves;

static void release_round(round_of_moves *round) {
    for (size_t k = 0; k < round->count; k++) {
        odl_rung_release(&round->rungs[k]);
        odl_arena_release(&round->whole_runs[k].arena);
    }
}

static void charge(odl_ladder *ladder, odl_candidate *candidate) {
    ladder->work_left -= candidate->history.work;
    candidate->history.work = 0;
}

/* Long runs without inputs fall out of phase under any model. */
static bool judges_whole_runs(const odl_ladder *ladder) {
    const odl_training *training = ladder->prospect.training;
    return (training->blank->columns.input_count > 0 || training->has_short_series) &&
           ladder->folds.holds_out && !ladder->unseen;
}

static odl_fit_trial whole_trial(const odl_ladder *ladder, const odl_rung *rung, int threads) {
    return (odl_fit_trial){ladder->prospect.training->whole,
                           odl_ladder_trial(ladder, rung, 0, threads).warmup, threads};
}

/* A level adds up its errors from lap to lap, where a false leak costs nothing and hides them. So
 * its runs are no longer than a fold's. */
static double horizon_of_whole_runs(const odl_ladder *ladder) {
    const odl_training *training = ladder->prospect.training;
    return ladder->prospect.level_goes_in_laps
               ? odl_training_span(training, training->typical_rows / ODL_FOLDS)
               : INFINITY;
}

/* A model that cannot run whole series from their first rows, though it was fitted to them, would
 * look too good on a fold's pieces. */
static odl_status run_whole(void *context, size_t k, int threads, odl_error *error) {
    round_of_moves *round = context;
    odl_rung *rung = &round->rungs[k];
    whole_run *whole = &round->whole_runs[k];
    if (!judges_whole_runs(round->ladder))
        return ODL_OK;
    const odl_fit_trial trial = whole_trial(round->ladder, rung, threads);
    whole->horizon = horizon_of_whole_runs(round->ladder);
    if (rung->whole.scaled.count < ODL_FOLDS)
        ODL_TRY(odl_ladder_score_whole(round->ladder, rung, trial.warmup, threads, &whole->score,
                                       error));
    return odl_assess_run(&rung->whole, trial, whole->horizon, &whole->arena, &whole->run,
                          &whole->is_solved, error);
}

/* A quarter of the rows says little of where new runs may go. How far leaving it out moves the
 * whole runs says more: that is the jackknife's estimate of their variance. */
static odl_status add_variance(const odl_candidate *fold, odl_fit_trial trial,
                               const whole_run *whole, double *score, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_run run;
    bool solved = false;
    ODL_TRY(odl_assess_run(fold, trial, whole->horizon, &arena, &run, &solved, error));
    const double moved =
        solved && whole->is_solved ? odl_assess_disagreement(fold, &run, &whole->run) : INFINITY;
    *score =
        hypot(fmax(*score, whole->score), fmin(ODL_JACKKNIFE * moved, ODL_ERROR_WITHOUT_SKILL));
    return ODL_OK;
}

static odl_status make_move(void *context, size_t k, int threads, odl_error *error) {
    round_of_moves *round = context;
    const odl_ladder *ladder = round->ladder;
    const odl_training *training = ladder->prospect.training;
    odl_rung *rung = &round->rungs[k];
    /* Each kind has a stream in each round, but ODL_LINEAR, which draws nothing. */
    odl_random random = odl_random_seeded(training->options->seed,
                                          ladder->rounds * (ODL_MOVE_KINDS - 1) + rung->move.kind);
    ODL_TRY(odl_move_make(&rung->move, training, &round->from->whole,
                          (odl_course){training->whole, threads}, &random, &rung->whole, error));
    if (ladder->linear.trained > 0)
        rung->whole.history.longest_run = ladder->linear.whole.history.longest_run;
    return ODL_OK;
}

/* Short runs are often predicted from their first row alone, where hidden states that only hold
 * what a warm-up saw are of no use. And a warm-up over a test's first step may see all that there
 * is to predict. So such runs are scored from their first rows too. */
static odl_status score_fold(const odl_ladder *ladder, const odl_candidate *made,
                             odl_fit_trial trial, double *score, odl_error *error) {
    const odl_training *training = ladder->prospect.training;
    const double shortest = odl_assess_short_horizon(made, ladder->warmup);
    ODL_TRY(odl_assess_score(made, trial, shortest, score, error));
    const size_t series = training->scaled.count;
    const bool are_short =
        training->is_step_test ? series > 1 : training->has_short_series && series >= ODL_FOLDS;
    if (!are_short || trial.warmup == 1 || training->options->warmup > 0)
        return ODL_OK;
    double from_one_row = 0;
    trial.warmup = 1;
    ODL_TRY(odl_assess_score(made, trial, shortest, &from_one_row, error));
    *score = sqrt(*score * from_one_row);
    return ODL_OK;
}

static odl_status train_fold(void *context, size_t job, int threads, odl_error *error) {
    round_of_moves *round = context;
    const odl_ladder *ladder = round->ladder;
    const size_t fold = round->jobs[job].fold;
    odl_rung *rung = &round->rungs[round->jobs[job].rung];
    odl_candidate *made = &rung->folds[fold];
    ODL_TRY(ladder->unseen
                ? odl_candidate_copy(ladder->unseen, &rung->whole, made, error)
                : odl_move_hold_out(&rung->move, &rung->whole,
                                    (odl_course){ladder->folds.kept[fold], threads}, made, error));
    ODL_TRY(score_fold(ladder, made, odl_ladder_trial(ladder, rung, fold, threads),
                       &rung->scores[fold], error));
    if (judges_whole_runs(ladder))
        ODL_TRY(add_variance(made, whole_trial(ladder, rung, threads),
                             &round->whole_runs[round->jobs[job].rung], &rung->scores[fold],
                             error));
    if (odl_rung_interpolates(rung))
        rung->scores[fold] = fmax(rung->scores[fold], ODL_ERROR_WITHOUT_SKILL);
    if (rung->whole.history.is_wild || odl_rung_outgrows_data(rung))
        rung->scores[fold] *= ODL_PRICE_OF_WILDNESS;
    return ODL_OK;
}

/* Trains the rungs that are still in, up to `folds`. */
static odl_status train_folds(round_of_moves *round, size_t folds, odl_error *error) {
    odl_ladder *ladder = round->ladder;
    round->job_count = 0;
    for (size_t k = 0; k < round->count; k++) {
        for (odl_rung *rung = &round->rungs[k]; !round->losses[k] && rung->trained < folds;
             rung->trained++) {
            round->jobs[round->job_count].rung = k;
            round->jobs[round->job_count++].fold = rung->trained;
        }
    }
    ODL_TRY(odl_parallel_jobs(round->job_count, ladder->prospect.training->options->threads,
                              train_fold, round, error));
    for (size_t job = 0; job < round->job_count; job++)
        charge(ladder, &round->rungs[round->jobs[job].rung].folds[round->jobs[job].fold]);
    return ODL_OK;
}

/* A larger model that fits its training rows no better is not worth the folds. Nor is any that fits
 * them far worse than a rival, in windows and in whole runs too. */
static void screen_by_promise(round_of_moves *round) {
    const odl_rung *first = &round->rungs[0];
    if (round->is_opening && first->move.kind == ODL_NETWORK_ON_COLUMNS &&
        odl_has_whole_state(&first->whole)) {
        for (size_t k = 1; k < round->count; k++)
            if (round->rungs[k].whole.model->graph.states > first->whole.model->graph.states)
                round->losses[k] = "the columns are the whole state";
        return;
    }
    size_t best = 0;
    for (size_t k = 1; k < round->count; k++)
        if (!odl_rung_outgrows_data(&round->rungs[k]) &&
            odl_rung_promise(&round->rungs[k]) < odl_rung_promise(&round->rungs[best]))
            best = k;
    for (size_t k = round->is_opening ? 0 : 1; k < round->count; k++) {
        const odl_rung *rung = &round->rungs[k];
        const double promise = odl_rung_promise(rung);
        if (!round->is_opening && !odl_move_is_setting(rung->move.kind) &&
            !(promise < ODL_PROMISING * odl_rung_promise(first)))
            round->losses[k] = "fitted no better";
        else if (promise > ODL_HOPELESS * odl_rung_promise(&round->rungs[best]) &&
                 round->whole_runs[k].score >= round->whole_runs[best].score &&
                 !rung->move.starts_alike && rung->move.kind != ODL_LINEAR)
            round->losses[k] = "fitted far worse than another";
    }
}

/* An opening with an integrator has fewer free weights. If it still fits clearly better, that tells
 * more than folds can, which in one sweep of a store's range are all extrapolations. Where one path
 * is repeated, the others can learn it by heart, so it need only fit about as well. */
static void screen_by_integrators(round_of_moves *round) {
    const double margin =
        round->ladder->prospect.training->has_copies ? 1 / ODL_CLEAR_GAIN : ODL_CLEAR_GAIN;
    double with = INFINITY, without = INFINITY;
    for (size_t k = 0; round->is_opening && k < round->count; k++) {
        double *best = odl_has_integrator(&round->rungs[k].whole) ? &with : &without;
        *best = fmin(*best, odl_rung_promise(&round->rungs[k]));
    }
    for (size_t k = 0; with < margin * without && k < round->count; k++)
        if (!odl_has_integrator(&round->rungs[k].whole))
            round->losses[k] = "fitted worse than an integrator";
}

static void note_hopeless(const round_of_moves *round) {
    for (size_t k = 0; round->is_opening && k < round->count; k++)
        if (round->losses[k])
            round->ladder->hopeless |= 1U << round->rungs[k].move.kind;
}

static void screen_by_bar(round_of_moves *round) {
    for (size_t k = 0; round->bar > 0 && k < round->count; k++)
        if (!round->losses[k] && !(odl_rung_promise(&round->rungs[k]) < round->bar))
            round->losses[k] = "fitted too poorly to challenge";
}

static odl_status stress(void *context, size_t k, int threads, odl_error *error) {
    round_of_moves *round = context;
    odl_candidate *whole = &round->rungs[k].whole;
    return round->losses[k] ? ODL_OK
                            : odl_assess_stress(whole->training->whole, threads, whole, error);
}

static odl_status for_each_rung(round_of_moves *round,
                                odl_status (*job)(void *, size_t, int, odl_error *),
                                odl_error *error) {
    return odl_parallel_jobs(round->count, round->ladder->prospect.training->options->threads, job,
                             round, error);
}

/* A race: a rung that is behind the first one on half the folds is not trained on the others. */
static odl_status train_round(round_of_moves *round, odl_error *error) {
    odl_ladder *ladder = round->ladder;
    const size_t folds = ladder->folds.count, half = odl_divide_up(folds, 2);
    const bool races = !round->is_opening && folds > 2;
    ODL_TRY(for_each_rung(round, make_move, error));
    for (size_t k = 0; k < round->count; k++)
        charge(ladder, &round->rungs[k].whole);
    ODL_TRY(for_each_rung(round, run_whole, error));
    screen_by_promise(round);
    screen_by_integrators(round);
    note_hopeless(round);
    screen_by_bar(round);
    ODL_TRY(for_each_rung(round, stress, error));
    ODL_TRY(train_folds(round, races ? half : folds, error));
    for (size_t k = 1; races && k < round->count; k++)
        if (!round->losses[k] &&
            odl_rung_score(&round->rungs[k], half) > odl_rung_score(&round->rungs[0], half) &&
            odl_rung_compare_sizes(&round->rungs[k], &round->rungs[0]) >= 0)
            round->losses[k] = "lost on the first folds";
    ODL_TRY(train_folds(round, folds, error));
    for (size_t k = 0; k < round->count; k++)
        odl_rung_trace(&round->rungs[k], round->losses[k] ? round->losses[k] : "no clear gain");
    ladder->rounds++;
    return ODL_OK;
}

/* Between two that have both beaten the holder, there is no test against chance. */
static bool gains_more(const odl_rung *rung, const odl_rung *other) {
    const int larger = odl_rung_compare_sizes(rung, other);
    return odl_rung_handicap(rung, other) * odl_rung_score(rung, rung->trained) <
           odl_rung_score(other, other->trained) * pow(ODL_MARGIN_OF_LARGER, larger);
}

/* Of the rungs that are preferred to the first, the one that gains most. The kinds of the rest are
 * added to the set `failed`. NULL if the holder is better than all, or all are out. */
static odl_rung *winner_of(round_of_moves *round, const odl_rung *holder, unsigned *failed) {
    odl_rung *first = round->rungs;
    while (first < round->rungs + round->count && first->trained == 0)
        first++;
    if (first == round->rungs + round->count)
        return NULL;
    odl_rung *winner = first;
    const odl_rung *standard =
        !round->is_opening && odl_rung_beats(holder, first, ODL_MARGIN) ? holder : first;
    for (odl_rung *rung = first + 1; rung < round->rungs + round->count; rung++) {
        if (rung->trained < first->trained || !odl_rung_is_preferred(rung, standard)) {
            *failed |= 1U << rung->move.kind;
            continue;
        }
        odl_rung_set_outcome(rung, "gained less than another");
        if (winner == first || gains_more(rung, winner))
            winner = rung;
    }
    return winner == first && standard == holder ? NULL : winner;
}

odl_status odl_play_round(odl_ladder *ladder, odl_proposals proposals, odl_rung *holder,
                          unsigned *failed, odl_error *error) {
    __attribute__((cleanup(release_round)))
    round_of_moves round = {ladder, holder->trained > 0 ? holder : &ladder->network,
                            .is_opening = holder->trained == 0, .bar = proposals.bar};
    for (; round.count < proposals.count; round.count++)
        round.rungs[round.count].move = proposals.moves[round.count];
    if (round.count == 0)
        return ODL_OK;
    ODL_TRY(train_round(&round, error));
    odl_rung *winner = winner_of(&round, holder, failed);
    if (winner) {
        odl_rung_set_outcome(winner, "kept");
        odl_rung_release(holder);
        *holder = *winner;
        *winner = (odl_rung){0};
    }
    return ODL_OK;
}
