#include "linear/onsets.h"

#include "base/error.h"
#include "base/numbers.h"
#include "linear/lags.h"
#include "linear/orders.h"

/* The present onset, five about it, no delay at all, and a later one in place of a fast pole. */
enum { MOST_MOVES = 8 };

static bool has_free_delay(const odl_linear_problem *problem, size_t input) {
    return !problem->delays || isnan(problem->delays[input]);
}

odl_onset *odl_guess_onsets(const odl_sample *sample, bool may_be_direct, odl_arena *arena) {
    const odl_linear_problem *problem = &sample->problem;
    const bool always_direct = problem->direct == ODL_DIRECT_YES;
    ODL_SCOPED_ARENA(scratch);
    odl_onset *onsets = ODL_NEW(arena, odl_onset, problem->inputs);
    size_t *first = ODL_NEW(&scratch, size_t, problem->inputs);
    const odl_timeline *timeline = onsets ? odl_timeline_create(sample, onsets, 0, &scratch) : NULL;
    const odl_grid *grid = timeline ? odl_grid_create(timeline, NULL, &scratch) : NULL;
    if (grid)
        odl_first_lags(grid, may_be_direct ? 0 : 1, first, &scratch);
    arena->failed |= scratch.failed;
    if (arena->failed)
        return NULL;
    for (size_t i = 0; i < problem->inputs; i++) {
        /* Without a direct term, a held input shows a row later. */
        const size_t rows = always_direct || first[i] == 0 ? first[i] : first[i] - 1;
        onsets[i].delay =
            has_free_delay(problem, i) ? (double)rows * sample->step : problem->delays[i];
        onsets[i].direct = always_direct || (first[i] == 0 && problem->direct != ODL_DIRECT_NO);
    }
    return onsets;
}

/* The moves of one input's onset, on the rows that count for them all. */
typedef struct moves {
    odl_search *search;
    odl_arena *arena;
    size_t input;
    double reach;
    odl_fitted fits[MOST_MOVES];
    size_t count;
} moves;

static bool is_allowed(const moves *m, odl_onset present, odl_onset onset) {
    const odl_linear_problem *problem = m->search->problem;
    if (onset.direct != present.direct && problem->direct != ODL_DIRECT_CHOOSE)
        return false;
    return onset.delay == present.delay ||
           (has_free_delay(problem, m->input) && onset.delay >= 0 &&
            onset.delay <= fmax(present.delay, LONGEST_DELAY_SHARE * m->search->sample.span));
}

static void add_move(moves *m, const odl_modal *modal, odl_onset onset) {
    if (!modal || !is_allowed(m, modal->onsets[m->input], onset))
        return;
    odl_fitted fitted = odl_fitted_create(modal, m->search->timeline, "onset", m->arena);
    if (!fitted.modal)
        return;
    fitted.modal->onsets[m->input] = onset;
    fitted.timeline =
        odl_timeline_create(&m->search->sample, fitted.modal->onsets, m->reach, m->arena);
    m->fits[m->count++] = fitted;
}

/* NULL if it has no real pole to spare. */
static const odl_modal *without_fastest_lag(const moves *m, const odl_modal *modal) {
    if (m->search->problem->states || modal->states == 1)
        return NULL;
    const odl_modes modes = odl_modal_modes(modal, 0, m->arena);
    size_t fastest = modes.count;
    double speed = FAST_LAG / m->search->sample.step;
    for (size_t i = 0; i < modes.count; i++)
        if (cimag(modes.modes[i].pole) == 0 && -creal(modes.modes[i].pole) > speed) {
            speed = -creal(modes.modes[i].pole);
            fastest = i;
        }
    return fastest < modes.count ? odl_without_mode(modal, m->search->timeline, fastest, m->arena)
                                 : NULL;
}

/* Tries the onsets `rows` to either side of an input's, and takes the best. Adds its gain to *gain.
 */
static odl_status move_onset(odl_search *search, size_t input, double rows, const odl_modal **modal,
                             double *gain) {
    const odl_onset present = (*modal)->onsets[input];
    const double interval = search->problem->interval;
    const double now =
        round(ldexp(present.delay / interval, DELAY_HALVINGS)) / (1 << DELAY_HALVINGS);
    const double earlier = (now - rows) * interval, later = (now + rows) * interval;
    ODL_SCOPED_ARENA(arena);
    moves m = {.search = search,
               .arena = &arena,
               .input = input,
               .reach = fmax(odl_longest_delay((*modal)->onsets, (*modal)->inputs),
                             has_free_delay(search->problem, input) ? later : 0)};
    add_move(&m, *modal, present);
    add_move(&m, *modal, (odl_onset){present.delay, !present.direct});
    for (int direct = 0; direct <= 1; direct++) {
        add_move(&m, *modal, (odl_onset){earlier, direct});
        add_move(&m, *modal, (odl_onset){later, direct});
    }
    if (earlier != 0 && present.delay > 0 && rows >= 1)
        add_move(&m, *modal, (odl_onset){0, search->problem->direct == ODL_DIRECT_YES});
    add_move(&m, without_fastest_lag(&m, *modal), (odl_onset){later, true});
    if (arena.failed)
        return ODL_ERROR_MEMORY;
    if (m.count == 1)
        return ODL_OK;
    ODL_TRY(odl_search_refine(search, m.fits, m.count, TRIAL_ITERATIONS));
    const odl_fitted *best = odl_best_of(m.fits, m.count);
    if (best == m.fits)
        return ODL_OK;
    odl_search_note(search, best, NAN);
    *gain += odl_fitted_gain(best, m.fits);
    *modal = odl_modal_copy(best->modal, search->arena);
    return *modal ? ODL_OK : ODL_ERROR_MEMORY;
}

/* A pattern search: the stride doubles when the delay moves twice running, and halves when it
 * stays. */
static odl_status tune_input(odl_search *search, size_t input, const odl_modal **modal) {
    double gain = 0;
    bool moved = false;
    for (size_t rows = search->sample.thinning, tries = 0;
         rows > 0 && tries < MOST_ONSET_MOVES && odl_search_goes_on(search); tries++) {
        const double before = (*modal)->onsets[input].delay;
        ODL_TRY(move_onset(search, input, (double)rows, modal, &gain));
        const bool again = moved;
        moved = (*modal)->onsets[input].delay != before;
        rows = !moved ? rows / 2 : again ? 2 * rows : rows;
    }
    return ODL_OK;
}

odl_status odl_tune_onsets(odl_search *search, const odl_modal **modal) {
    const size_t k = search->problem->inputs;
    for (size_t i = 0; i < k; i++) {
        odl_search_begin_phase(search, ONSETS_SHARE / (double)k);
        ODL_TRY(tune_input(search, i, modal));
        if (search->work > search->allowance * MOST_SHARES)
            break;
    }
    return ODL_OK;
}

odl_status odl_split_onsets(odl_search *search, const odl_modal **modal) {
    const odl_linear_problem *problem = search->problem;
    /* At even rows, a direct term gives held inputs all that a fraction could. */
    if (problem->hold != ODL_HOLD_LINEAR && problem->direct != ODL_DIRECT_NO &&
        search->timeline->changes == 0)
        return ODL_OK;
    odl_search_begin_phase(search, ONSETS_SHARE);
    for (size_t i = 0; i < problem->inputs; i++) {
        const odl_modal *split = *modal;
        double gain = 0;
        for (int halvings = 1;
             halvings <= DELAY_HALVINGS && has_free_delay(problem, i) &&
             (gain > 0 || halvings < DELAY_HALVINGS) && odl_search_goes_on(search);
             halvings++)
            ODL_TRY(move_onset(search, i, ldexp(1, -halvings), &split, &gain));
        if (gain > CLEAR_GAIN)
            *modal = split;
    }
    return ODL_OK;
}
