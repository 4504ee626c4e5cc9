#include "linear/unstable.h"

#include "base/error.h"
#include "base/numbers.h"
#include "linear/innovations.h"
#include "linear/onsets.h"
#include "linear/subspace.h"

typedef struct inquiry {
    odl_search *search;
    const odl_fitted *stable; /* the best by free runs */
    const odl_sample *sample;
    double reach;    /* rows count from there on, whatever the delays */
    odl_fitted best; /* by innovations */
} inquiry;

/* Fits a copy of `modal`, which may be NULL if the arena has failed. */
static odl_status fit(inquiry *q, const odl_modal *modal, bool may_grow, odl_fitted *fitted) {
    odl_arena *arena = q->search->arena;
    if (!modal)
        return ODL_ERROR_MEMORY;
    const odl_timeline *timeline = odl_timeline_create(q->sample, modal->onsets, q->reach, arena);
    *fitted = odl_fitted_create(modal, timeline, "innovations", arena);
    if (!fitted->modal)
        return ODL_ERROR_MEMORY;
    fitted->modal->may_grow = fitted->modal->filtered = may_grow;
    odl_copy(fitted->innovation_rms, q->stable->innovation_rms, modal->outputs);
    ODL_TRY(odl_refine_by_innovations(fitted));
    q->search->work += fitted->work;
    odl_search_note(q->search, fitted, NAN);
    return ODL_OK;
}

static odl_status offer(inquiry *q, const odl_modal *modal) {
    odl_fitted fitted;
    ODL_TRY(fit(q, modal, true, &fitted));
    if (odl_fitted_gain(&fitted, &q->best) > 0)
        q->best = fitted;
    return ODL_OK;
}

/* Tries rising orders, each started by the subspace method. */
static odl_status try_orders(inquiry *q, const odl_onset *onsets) {
    odl_search *search = q->search;
    const odl_linear_problem *problem = search->problem;
    odl_arena *arena = search->arena;
    const odl_modal *blank = odl_modal_blank(problem->outputs, problem->inputs, onsets, arena);
    const odl_timeline *timeline = odl_timeline_create(q->sample, onsets, q->reach, arena);
    const odl_grid *grid = timeline ? odl_grid_create(timeline, NULL, arena) : NULL;
    if (!grid)
        return ODL_ERROR_MEMORY;
    const odl_subspace *subspace = odl_subspace_create(
        grid, onsets, odl_subspace_horizon(grid, LONG_HORIZON / HORIZON_RATIO), arena);
    const odl_pole_limits limits = odl_filter_limits(timeline, true);
    const size_t fixed = problem->states;
    const size_t most = fixed ? fixed : odl_min(MOST_UNSTABLE_STATES, search->most_states);
    odl_search_begin_phase(search, UNSTABLE_SHARE);
    for (size_t order = fixed ? fixed : 1; order <= most && odl_search_goes_on(search); order++) {
        const odl_modes modes = odl_subspace_modes(subspace, order, arena);
        if (modes.count == 0 || (odl_is_fitted(&q->best) && order > q->best.modal->states + 2))
            break;
        ODL_TRY(offer(q, odl_modal_with_modes(blank, modes, &limits, arena)));
    }
    return ODL_OK;
}

/* Feedback hides the beginning of a response, so a guessed delay is late. This shortens it. */
static odl_status shorten_delay(inquiry *q, size_t input) {
    const double step = q->sample->step;
    odl_search_begin_phase(q->search, UNSTABLE_SHARE / (double)q->sample->problem.inputs);
    for (const odl_modal *tried = NULL; q->best.modal != tried && odl_search_goes_on(q->search);) {
        tried = q->best.modal;
        const double rows = round(tried->onsets[input].delay / step);
        if (rows < 1 || !odl_has_free_delay(q->search->problem, input))
            break;
        odl_modal *shorter = odl_modal_copy(tried, q->search->arena);
        if (shorter)
            shorter->onsets[input].delay = (rows - 1) * step;
        ODL_TRY(offer(q, shorter));
    }
    return ODL_OK;
}

/* Finds the best model by innovations, with no delays and with guessed ones. */
static odl_status find_best(inquiry *q) {
    const odl_linear_problem *problem = q->search->problem;
    const size_t k = problem->inputs;
    const odl_onset *guess = odl_guess_onsets(q->sample, q->search->arena);
    odl_onset *prompt = guess ? odl_arena_copy(q->search->arena, guess, k, sizeof *guess) : NULL;
    if (!prompt)
        return ODL_ERROR_MEMORY;
    bool differ = false;
    for (size_t i = 0; i < k; i++) {
        prompt[i].delay = odl_has_free_delay(problem, i) ? 0 : guess[i].delay;
        differ |= prompt[i].delay != guess[i].delay;
    }
    q->reach = odl_longest_delay(guess, k);
    ODL_TRY(try_orders(q, prompt));
    if (differ)
        ODL_TRY(try_orders(q, guess));
    for (size_t i = 0; i < k && odl_is_fitted(&q->best); i++)
        ODL_TRY(shorten_delay(q, i));
    return ODL_OK;
}

/* The geometric mean over the outputs of one fit's free_run_rms over another's. */
static double error_ratio(const odl_fitted *a, const odl_fitted *b) {
    const size_t m = a->modal->outputs;
    return odl_geometric_mean(a->free_run_rms, m) / odl_geometric_mean(b->free_run_rms, m);
}

odl_status odl_seek_unstable(odl_search *search, odl_fitted *fitted) {
    odl_arena *arena = search->arena;
    if (!odl_any_fed_back(fitted->modal->onsets, fitted->modal->inputs) ||
        !odl_has_correlated_residuals(fitted))
        return ODL_OK;
    inquiry q = {.search = search,
                 .stable = fitted,
                 .sample = odl_sample_create(search->problem, FILTER_ROWS, arena)};
    ODL_TRY(q.sample ? find_best(&q) : ODL_ERROR_MEMORY);
    if (!odl_is_fitted(&q.best) ||
        odl_modal_growth(q.best.modal) * q.sample->span < FEEDBACK_GROWTH ||
        !(error_ratio(&q.best, fitted) < UNSTABLE_ERROR))
        return ODL_OK;
    odl_fitted rival; /* the nearest stable model */
    ODL_TRY(fit(&q, q.best.modal, false, &rival));
    if (odl_fitted_gain(&q.best, &rival) > 0 && error_ratio(&q.best, &rival) < UNSTABLE_ERROR)
        *fitted = q.best;
    return ODL_OK;
}
