#include "linear/orders.h"

#include "base/error.h"
#include "base/numbers.h"
#include "linear/pursuit.h"

/* Three by the subspace method, each stable and growing; two from lower orders; a seed. */
enum { MOST_STARTS = 9 };

typedef struct trials {
    odl_search *search;
    odl_family *family;
    odl_fitted *fits;
    size_t count;
} trials;

odl_family odl_family_create(const odl_search *search, bool whitened) {
    return (odl_family){whitened, ODL_NEW(search->arena, odl_fitted, search->most_states + 1)};
}

odl_starts odl_starts_create(odl_search *search) {
    odl_starts starts = {0};
    const odl_onset *onsets = search->blank->onsets;
    const odl_grid *grid = odl_grid_create(search->timeline, NULL, search->arena);
    if (!grid)
        return starts;
    const size_t longest = odl_subspace_horizon(grid, LONG_HORIZON);
    const size_t shortest = odl_divide_up(longest, HORIZON_RATIO);
    starts.subspaces[0] = odl_subspace_create(grid, onsets, longest, search->arena);
    if (shortest < longest)
        starts.subspaces[1] = odl_subspace_create(grid, onsets, shortest, search->arena);
    for (size_t order = 1; order <= MOST_ARX_ORDER && order < longest; order++)
        if (order * grid->outputs <= search->most_states)
            starts.arx[order - 1] = odl_subspace_create(grid, onsets, order, search->arena);
    return starts;
}

odl_fitted *odl_family_winner(const odl_search *search, const odl_family *family) {
    const size_t fixed = search->problem->states;
    return fixed ? &family->members[fixed] : odl_best_of(family->members, search->most_states + 1);
}

odl_fitted *odl_family_likeliest(const odl_search *search, const odl_family *family) {
    odl_fitted *best = family->members;
    for (odl_fitted *f = family->members; f <= family->members + search->most_states; f++)
        if (odl_is_fitted(f) && (!odl_is_fitted(best) || f->score < best->score))
            best = f;
    return best;
}

static size_t order_of(const odl_fitted *fitted) {
    return odl_is_fitted(fitted) ? fitted->modal->states : 0;
}

static size_t winning_order(const odl_search *search, const odl_family *family) {
    return order_of(odl_best_of(family->members, search->most_states + 1));
}

static size_t next_order(const odl_search *search, size_t order) {
    return order + (order >= DENSE_ORDERS && order + 2 <= search->most_states ? 2 : 1);
}

static trials begin_trials(odl_search *search, odl_family *family, size_t room) {
    return (trials){search, family, ODL_NEW(search->arena, odl_fitted, room), 0};
}

/* Takes over a model's poles and C, for this family and the present onsets. */
static void add_trial(trials *t, const odl_modal *modal, const char *source) {
    const odl_search *search = t->search;
    const odl_fitted fitted = odl_fitted_create(modal, search->timeline, source, search->arena);
    if (!fitted.modal)
        return;
    memcpy(fitted.modal->onsets, search->blank->onsets, modal->inputs * sizeof(odl_onset));
    fitted.modal->whitened = t->family->whitened;
    t->fits[t->count++] = fitted;
}

static odl_modal *with_modes(const odl_modal *like, const odl_timeline *timeline, odl_modes modes,
                             bool may_grow, odl_arena *arena) {
    const odl_pole_limits limits = odl_timeline_limits(timeline, may_grow);
    odl_modal *modal = odl_modal_with_modes(like, modes, &limits, arena);
    if (modal)
        modal->may_grow = may_grow;
    return modal;
}

/* Growing poles are reflected, and also kept if free runs can bear them. */
static void add_subspace_trials(trials *t, const odl_subspace *subspace, size_t order,
                                const char *source) {
    const odl_search *search = t->search;
    const odl_modes modes = odl_subspace_modes(subspace, order, search->arena);
    if (modes.count == 0)
        return;
    const double growth = odl_modes_growth(modes) * search->sample->span;
    add_trial(t, with_modes(search->blank, search->timeline, modes, false, search->arena), source);
    if (growth > VISIBLE_GROWTH && growth < MOST_GROWTH)
        add_trial(t, with_modes(search->blank, search->timeline, modes, true, search->arena),
                  source);
}

static void add_fresh_trials(trials *t, const odl_starts *starts, size_t order) {
    const size_t m = t->search->problem->outputs;
    for (size_t i = 0; i < ODL_COUNT(starts->subspaces); i++)
        add_subspace_trials(t, starts->subspaces[i], order, "subspace");
    for (size_t lags = 1; lags <= MOST_ARX_ORDER; lags++)
        if (lags * m == order)
            add_subspace_trials(t, starts->arx[lags - 1], order, "arx");
}

/* Adds a mode of one or two states to the member that has so many fewer. */
static odl_status add_grown_trial(trials *t, size_t order, size_t added) {
    odl_search *search = t->search;
    if (added > order || (added < order && !odl_is_fitted(&t->family->members[order - added])))
        return ODL_OK;
    const odl_fitted *smaller = added < order ? &t->family->members[order - added] : NULL;
    const odl_modal *modal = smaller ? smaller->modal : search->blank;
    ODL_SCOPED_ARENA(scratch);
    const double *residuals = NULL;
    if (smaller)
        ODL_TRY(odl_free_run_residuals(smaller, NO_FOLD, &(odl_effort){0}, &scratch, &residuals));
    const odl_grid *grid = odl_grid_create(search->timeline, residuals, &scratch);
    odl_modes modes = odl_modal_modes(modal, 1, &scratch);
    if (scratch.failed)
        return ODL_ERROR_MEMORY;
    search->work += odl_pursue(grid, modal->noise, search->sample->span, added == 2,
                               &modes.modes[modes.count++], &scratch);
    add_trial(t, with_modes(modal, search->timeline, modes, modal->may_grow, &scratch), "grown");
    return scratch.failed ? ODL_ERROR_MEMORY : ODL_OK;
}

/* Gives all the trials a few iterations, and the best of them the rest. That one joins the family
 * if it beats the member of its order. */
static odl_status decide(trials *t, size_t first_iterations) {
    if (t->count == 0)
        return t->search->arena->failed ? ODL_ERROR_MEMORY : ODL_OK;
    if (t->count > 1)
        ODL_TRY(odl_search_refine(t->search, t->fits, t->count, first_iterations));
    odl_fitted *best = odl_best_of(t->fits, t->count);
    ODL_TRY(odl_search_refine(t->search, best, 1, SEARCH_ITERATIONS));
    odl_search_note(t->search, best, NAN);
    odl_fitted *member = &t->family->members[best->modal->states];
    if (odl_fitted_gain(best, member) > 0)
        *member = *best;
    return ODL_OK;
}

odl_status odl_scout_orders(odl_search *search, const odl_starts *starts, odl_family *family) {
    trials t = begin_trials(search, family, MOST_STARTS * search->most_states);
    size_t best = 0;
    for (size_t order = 1; order <= search->most_states; order = next_order(search, order)) {
        const size_t first = t.count, m = search->problem->outputs;
        /* Many columns often are as many states, which is where first-order ARX lies. */
        const bool promising = order <= 2 * best + DENSE_ORDERS && odl_search_goes_on(search);
        if (promising || order == m || order == m + 1 || order == search->problem->states)
            add_fresh_trials(&t, starts, promising || order != m + 1 ? order : m);
        ODL_TRY(odl_search_refine(search, t.fits + first, t.count - first, 0));
        best = t.count > 0 ? order_of(odl_best_of(t.fits, t.count)) : 0;
    }
    if (t.count > 0) {
        t.fits = odl_best_of(t.fits, t.count);
        t.count = 1;
    }
    return decide(&t, 0);
}

static odl_status try_order(odl_search *search, const odl_starts *starts, const odl_family *seeds,
                            odl_family *family, size_t order) {
    trials t = begin_trials(search, family, MOST_STARTS);
    add_fresh_trials(&t, starts, order);
    for (size_t added = 1; added <= 2; added++)
        ODL_TRY(add_grown_trial(&t, order, added));
    if (odl_is_fitted(&seeds->members[order]))
        add_trial(&t, seeds->members[order].modal, seeds->members[order].source);
    return decide(&t, odl_search_goes_on(search) ? TRIAL_ITERATIONS : 0);
}

odl_modal *odl_without_mode(const odl_modal *modal, const odl_timeline *timeline, size_t mode,
                            odl_arena *arena) {
    odl_modes modes = odl_modal_modes(modal, 0, arena);
    if (arena->failed)
        return NULL;
    modes.modes[mode] = modes.modes[--modes.count];
    return with_modes(modal, timeline, modes, modal->may_grow, arena);
}

/* Drops from a member the mode of one or two states that it needs least. */
static odl_status prune(odl_search *search, odl_family *family, size_t order, size_t dropped) {
    const odl_fitted *larger = &family->members[order];
    if (order <= dropped || !odl_is_fitted(larger))
        return ODL_OK;
    trials t = begin_trials(search, family, order);
    const odl_modes modes = odl_modal_modes(larger->modal, 0, search->arena);
    for (size_t i = 0; i < modes.count; i++)
        if ((cimag(modes.modes[i].pole) > 0) == (dropped == 2))
            add_trial(&t, odl_without_mode(larger->modal, search->timeline, i, search->arena),
                      "pruned");
    return decide(&t, 0);
}

/* Goes down from just above the winner, for as long as lower orders take its place. */
static odl_status prune_about_winner(odl_search *search, odl_family *family) {
    for (size_t order = odl_min(winning_order(search, family) + 2, search->most_states);
         order > 1 && order >= winning_order(search, family) && odl_search_goes_on(search); order--)
        for (size_t dropped = 1; dropped <= 2; dropped++)
            ODL_TRY(prune(search, family, order, dropped));
    return ODL_OK;
}

odl_status odl_sweep_orders(odl_search *search, const odl_starts *starts, const odl_family *seeds,
                            odl_family *family) {
    const size_t fixed = search->problem->states,
                 seeded = order_of(odl_family_likeliest(search, seeds));
    odl_search_begin_phase(search, ORDERS_SHARE);
    if (seeded > 0) {
        trials t = begin_trials(search, family, 1);
        add_trial(&t, seeds->members[seeded].modal, seeds->members[seeded].source);
        ODL_TRY(decide(&t, 0));
    }
    for (size_t order = 1; order <= search->most_states; order = next_order(search, order)) {
        const size_t winner = winning_order(search, family);
        const bool needed =
            !odl_is_fitted(odl_family_winner(search, family)) && order <= odl_max(fixed, 1);
        if (!needed && !(odl_search_goes_on(search) && (fixed || order <= winner + ORDER_PATIENCE)))
            break;
        ODL_TRY(try_order(search, starts, seeds, family, order));
    }
    if (fixed)
        return ODL_OK;
    odl_search_begin_phase(search, PRUNING_SHARE);
    const size_t above = winning_order(search, family) + 1;
    if (above <= search->most_states && !odl_is_fitted(&family->members[above]))
        ODL_TRY(try_order(search, starts, seeds, family, above));
    return prune_about_winner(search, family);
}
