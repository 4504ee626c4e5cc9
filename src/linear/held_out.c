#include "linear/held_out.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/parallel.h"

typedef struct finalist {
    const odl_fitted *fitted;
    odl_effort effort;
    odl_status statuses[FOLDS];
    double *squares, *cells; /* [BLOCKS][m]: sums over held-out rows */
    double *shares;          /* [BLOCKS]: of an output's squares, as a mean over the outputs */
    double loss;             /* the mean over outputs of the logarithm of the mean square */
} finalist;

typedef struct final {
    odl_search *search;
    finalist finalists[2 * (1 + MOST_RIVALS)];
    size_t count;
    const finalist *best; /* of least loss */
} final;

static void run_fold(void *context, size_t index, size_t worker) {
    (void)worker;
    finalist *f = context;
    const odl_timeline *t = f->fitted->timeline;
    const size_t m = t->outputs, fold = index + 1;
    ODL_SCOPED_ARENA(arena);
    const double *residuals = NULL;
    f->statuses[index] = odl_free_run_residuals(f->fitted, fold, &f->effort, &arena, &residuals);
    for (size_t p = 0; p < t->point_count; p++) {
        const odl_point *point = &t->points[p];
        for (size_t o = 0; point->outputs && odl_fold_of(point) == fold && o < m; o++) {
            if (isnan(point->outputs[o]))
                continue;
            f->squares[point->block * m + o] +=
                residuals ? odl_square(residuals[p * m + o]) + LEAST_VARIANCE : INFINITY;
            f->cells[point->block * m + o]++;
        }
    }
}

/* Returns the root mean square over all outputs. */
static double sum_blocks(finalist *f, size_t outputs) {
    double all_squares = 0, all_cells = 0;
    for (size_t o = 0; o < outputs; o++) {
        double squares = 0, cells = 0;
        for (size_t b = 0; b < BLOCKS; b++) {
            squares += f->squares[b * outputs + o];
            cells += f->cells[b * outputs + o];
        }
        for (size_t b = 0; cells > 0 && b < BLOCKS; b++)
            f->shares[b] += f->squares[b * outputs + o] / squares / (double)outputs;
        f->loss += cells > 0 ? log(squares / cells) / (double)outputs : 0;
        all_squares += squares;
        all_cells += cells;
    }
    f->loss = isnan(f->loss) ? INFINITY : f->loss;
    return sqrt(all_squares / all_cells);
}

static odl_status enter(final *round, const odl_fitted *fitted) {
    odl_search *search = round->search;
    const size_t m = search->problem->outputs;
    finalist *f = &round->finalists[round->count++];
    *f = (finalist){.fitted = fitted,
                    .effort = {.iterations = FOLD_ITERATIONS,
                               .least_gain = SEARCH_GAIN,
                               .most_work = FOLD_SHARE * search->allowance},
                    .squares = ODL_NEW(search->arena, double, BLOCKS *m),
                    .cells = ODL_NEW(search->arena, double, BLOCKS *m),
                    .shares = ODL_NEW(search->arena, double, BLOCKS)};
    if (search->arena->failed)
        return ODL_ERROR_MEMORY;
    odl_parallel_for(FOLDS, odl_worker_count(search->problem->threads), run_fold, f);
    for (size_t fold = 0; fold < FOLDS; fold++)
        ODL_TRY(f->statuses[fold]);
    odl_search_note(search, fitted, sum_blocks(f, m));
    if (!round->best || f->loss < round->best->loss)
        round->best = f;
    return ODL_OK;
}

/* Of the difference of two losses, by the delta method over blocks. */
static double standard_error(const finalist *a, const finalist *b) {
    const double blocks = FOLDS * BLOCKS_PER_FOLD;
    double squares = 0;
    for (size_t block = 0; block < BLOCKS; block++)
        squares += odl_square(a->shares[block] - b->shares[block]);
    return sqrt(squares * blocks / (blocks - 1));
}

/* Under feedback, a plain fit lowers its errors by mimicking the controller. */
static double handicap(const finalist *f) {
    const odl_modal *modal = f->fitted->modal;
    return !modal->whitened && odl_any_fed_back(modal->onsets, modal->inputs) ? SUSPECT_GAIN : 0;
}

static double lead_of(const finalist *a, const finalist *b) {
    return b->loss + handicap(b) - (a->loss + handicap(a));
}

/* A fold's fit starts from the poles that all rows chose, so more of them flatter a rival. This is
 * their price in the BIC. */
static double leak(const finalist *rival, const finalist *f) {
    const double more = (double)rival->fitted->modal->states - (double)f->fitted->modal->states;
    const double cells = fmin(rival->fitted->independent_cells, f->fitted->independent_cells);
    return fmax(more, 0) * log1p(cells) / cells;
}

static bool is_overruled(const final *round, const finalist *f) {
    for (const finalist *rival = round->finalists; rival < round->finalists + round->count; rival++)
        if (lead_of(rival, f) - leak(rival, f) >
            fmax(HELD_OUT_TOLERANCE, VETO_ERRORS * standard_error(f, rival)))
            return true;
    return false;
}

/* A model does no better on held-out rows than on those that it was fitted to. */
static bool could_win(const final *round, const odl_fitted *fitted) {
    const size_t m = fitted->modal->outputs;
    double loss = 0;
    for (size_t o = 0; o < m; o++)
        loss += 2 * log(fitted->free_run_rms[o]) / (double)m;
    return loss < round->best->loss + HELD_OUT_TOLERANCE;
}

/* The lowest orders that could win, since they would be the greatest saving. */
static odl_status enter_rivals(final *round, const odl_family *family) {
    const odl_fitted *winner = odl_family_winner(round->search, family);
    if (!odl_is_fitted(winner) || round->search->problem->states)
        return ODL_OK;
    size_t entered = 0;
    for (const odl_fitted *f = family->members; f < winner && entered < MOST_RIVALS; f++) {
        if (!odl_is_fitted(f) || !could_win(round, f))
            continue;
        ODL_TRY(enter(round, f));
        entered++;
    }
    return ODL_OK;
}

static const finalist *choose(const final *round, size_t proposals) {
    const finalist *proposed = round->best;
    for (size_t i = proposals; i-- > 0;)
        if (!is_overruled(round, &round->finalists[i]))
            proposed = &round->finalists[i];
    const finalist *chosen = proposed;
    for (const finalist *f = round->finalists; f < round->finalists + round->count; f++)
        if (f->fitted->modal->states < chosen->fitted->modal->states &&
            lead_of(proposed, f) + standard_error(f, proposed) <= HELD_OUT_TOLERANCE)
            chosen = f;
    return chosen;
}

odl_status odl_choose_on_held_out(odl_search *search, const odl_family *whitened,
                                  const odl_family *plain, const odl_fitted **chosen) {
    const odl_family *families[] = {whitened, plain};
    final round = {.search = search};
    *chosen = NULL;
    for (size_t i = 0; !*chosen && i < ODL_COUNT(families); i++) {
        const odl_fitted *winner = odl_family_winner(search, families[i]);
        if (odl_is_fitted(winner) && search->problem->is_one_event)
            *chosen = winner;
        else if (odl_is_fitted(winner))
            ODL_TRY(enter(&round, winner));
    }
    if (!round.best)
        return ODL_OK;
    const size_t proposals = round.count;
    for (size_t i = 0; i < ODL_COUNT(families); i++)
        ODL_TRY(enter_rivals(&round, families[i]));
    *chosen = choose(&round, proposals)->fitted;
    return ODL_OK;
}
