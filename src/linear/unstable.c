#include "linear/unstable.h"

#include "base/error.h"
#include "base/numbers.h"
#include "linear/innovations.h"
#include "linear/onsets.h"
#include "linear/subspace.h"

typedef struct inquiry {
    odl_search *search;
    const odl_fitted *stable;
    const odl_modal *blank;
    const odl_timeline *timeline;
} inquiry;

static odl_status fit_modes(const inquiry *q, const odl_modal *like, odl_modes modes, bool may_grow,
                            odl_fitted *fitted) {
    odl_arena *arena = q->search->arena;
    const odl_pole_limits limits = odl_filter_limits(q->timeline, may_grow);
    *fitted = odl_fitted_create(odl_modal_with_modes(like, modes, &limits, arena), q->timeline,
                                "innovations", arena);
    if (!fitted->modal)
        return ODL_ERROR_MEMORY;
    fitted->modal->may_grow = fitted->modal->filtered = may_grow;
    odl_copy(fitted->innovation_rms, q->stable->innovation_rms, like->outputs);
    ODL_TRY(odl_refine_by_innovations(fitted));
    q->search->work += fitted->work;
    odl_search_note(q->search, fitted, NAN);
    return ODL_OK;
}

static bool needs_feedback(const inquiry *q, double growth) {
    return growth * q->timeline->sample->span > FEEDBACK_GROWTH;
}

/* The geometric mean over the outputs of one fit's free_run_rms over another's. */
static double error_ratio(const odl_fitted *a, const odl_fitted *b) {
    const size_t m = a->modal->outputs;
    double sum = 0;
    for (size_t o = 0; o < m; o++)
        sum += log(a->free_run_rms[o] / b->free_run_rms[o]);
    return exp(sum / (double)m);
}

/* The best of low orders by the prediction-error method. There is none unless the subspace method
 * sees growth at one of them. */
static odl_status fit_orders(const inquiry *q, const odl_subspace *subspace, odl_fitted *best) {
    odl_search *search = q->search;
    const size_t fixed = search->problem->states, least = fixed ? fixed : 1;
    const size_t most = fixed ? fixed : odl_min(MOST_UNSTABLE_STATES, search->most_states);
    size_t growing = 0;
    for (size_t order = least; order <= most; order++)
        growing +=
            needs_feedback(q, odl_modes_growth(odl_subspace_modes(subspace, order, search->arena)));
    /* A true pole stays in every order from its own on, and a spurious one comes and goes. */
    if (growing < odl_min(2, most - least + 1))
        return ODL_OK;
    odl_search_begin_phase(search, UNSTABLE_SHARE);
    for (size_t order = least; order <= most && odl_search_goes_on(search); order++) {
        const odl_modes modes = odl_subspace_modes(subspace, order, search->arena);
        if (modes.count == 0 || (odl_is_fitted(best) && order > best->modal->states + 2))
            break;
        odl_fitted fitted;
        ODL_TRY(fit_modes(q, q->blank, modes, true, &fitted));
        if (odl_fitted_gain(&fitted, best) > 0)
            *best = fitted;
    }
    return ODL_OK;
}

odl_status odl_seek_unstable(odl_search *search, odl_fitted *fitted) {
    const odl_linear_problem *problem = search->problem;
    odl_arena *arena = search->arena;
    if (problem->inputs == 0 || !odl_has_correlated_residuals(fitted))
        return ODL_OK;
    const odl_sample made = odl_sample_create(problem, FILTER_ROWS, arena);
    const odl_sample *sample = odl_arena_copy(arena, &made, 1, sizeof made);
    const odl_onset *onsets = sample ? odl_guess_onsets(sample, false, arena) : NULL;
    if (!onsets)
        return ODL_ERROR_MEMORY;
    const inquiry q = {.search = search,
                       .stable = fitted,
                       .blank = odl_modal_blank(problem->outputs, problem->inputs, onsets, arena),
                       .timeline = odl_timeline_create(
                           sample, onsets, odl_longest_delay(onsets, problem->inputs), arena)};
    const odl_grid *grid = q.timeline ? odl_grid_create(q.timeline, NULL, arena) : NULL;
    if (!grid)
        return ODL_ERROR_MEMORY;
    const size_t horizon = odl_subspace_horizon(grid, LONG_HORIZON / HORIZON_RATIO);
    odl_fitted best = {0}, rival;
    ODL_TRY(fit_orders(&q, odl_subspace_create(grid, onsets, horizon, arena), &best));
    if (!odl_is_fitted(&best) || !needs_feedback(&q, odl_modal_growth(best.modal)) ||
        !(error_ratio(&best, fitted) < UNSTABLE_ERROR))
        return ODL_OK;
    ODL_TRY(fit_modes(&q, best.modal, odl_modal_modes(best.modal, 0, arena), false, &rival));
    if (odl_fitted_gain(&best, &rival) > 0 && error_ratio(&best, &rival) < UNSTABLE_ERROR)
        *fitted = best;
    return ODL_OK;
}
