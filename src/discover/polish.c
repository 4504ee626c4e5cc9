#include "discover/polish.h"

#include "base/watch.h"
#include "discover/tuning.h"

static int by_cost(const void *first, const void *second) {
    const odl_offer *a = first, *b = second;
    const double own = odl_offer_cost(a), other = odl_offer_cost(b);
    return own != other ? (own > other) - (own < other) : (int)a->tier - (int)b->tier;
}

void odl_offers_sort(odl_offers offers) {
    if (offers.count > 0)
        qsort(offers.items, offers.count, sizeof *offers.items, by_cost);
}

/* A factor that two terms share stays as it is, or they would part. */
odl_formulas odl_subset_terms(const odl_library *library, const odl_solved_subset *solved,
                              size_t slot, odl_arena *arena) {
    odl_formulas terms = {0};
    for (size_t k = 0; k < solved->subset.count; k++)
        ODL_APPEND(terms, library->entries.items[solved->subset.groups[k]].term, arena);
    for (size_t k = 0; k < terms.count; k++) {
        const odl_library_entry *entry = &library->entries.items[solved->subset.groups[k]];
        odl_summand *term = &terms.items[k];
        const bool is_shared = entry->is_in_use && odl_factor_uses(terms, &term->factor) > 1;
        term->slot = slot;
        term->coefficient = solved->values[k][0];
        for (size_t j = 0; !is_shared && j + 1 < entry->width; j++) {
            const double steps =
                solved->values[k][j + 1] /
                fmax(odl_step_length(solved->values[k]) / ODL_LONGEST_INNER_STEP, 1);
            term->factor.inner[j] = odl_inner_move(&entry->steps[j], term->factor.inner[j], steps);
        }
    }
    return terms;
}

typedef struct polisher {
    const odl_slot_model *model;
    const odl_library_plan *plan;
    double weight, present_misfit;
    odl_offers offers;
    odl_indices active;
    odl_arena *arena;
} polisher;

/* Takes a step for the offer whose terms are the entries from `first` on, and returns its length. A
 * misfit after a long one is too hopeful to count. */
static double step(const polisher *p, const odl_library *library, const odl_regression *regression,
                   size_t first, odl_offer *offer) {
    const odl_library_entry *entries = library->entries.items + first;
    odl_group groups[ODL_DISCOVER_MAX_TERMS];
    for (size_t k = 0; k < offer->terms.count; k++)
        groups[k] = (odl_group){entries[k].column, entries[k].width, 0, 0};
    odl_solved_subset solved = odl_groups_solve(regression, groups, offer->terms.count, p->weight);
    double length = 0;
    for (size_t k = 0; k < offer->terms.count; k++) {
        solved.subset.groups[k] = (uint32_t)(first + k);
        length = fmax(length, odl_step_length(solved.values[k]));
    }
    offer->misfit =
        length > ODL_LONGEST_INNER_STEP ? INFINITY : solved.subset.misfit - p->present_misfit;
    offer->terms = odl_subset_terms(library, &solved, p->model->slot, p->arena);
    return length;
}

static void step_all(polisher *p) {
    ODL_SCOPED_ARENA(arena);
    odl_formulas all = {0};
    for (size_t k = 0; k < p->active.count; k++) {
        const odl_formulas terms = p->offers.items[p->active.items[k]].terms;
        for (size_t j = 0; j < terms.count; j++)
            ODL_APPEND(all, terms.items[j], &arena);
    }
    const odl_library library = odl_library_of_terms(p->plan, all, &arena);
    const odl_regression regression = odl_regression_create(p->model, &library, &arena);
    size_t kept = 0;
    for (size_t k = 0, first = 0; !arena.failed && !p->arena->failed && k < p->active.count; k++) {
        odl_offer *offer = &p->offers.items[p->active.items[k]];
        const double before = offer->misfit, length = step(p, &library, &regression, first, offer);
        const bool is_settled = fabs(offer->misfit - before) < ODL_POLISHED_GAIN * p->weight;
        if (length > ODL_POLISHED_STEP && !is_settled)
            p->active.items[kept++] = p->active.items[k];
        first += offer->terms.count;
    }
    p->active.count = kept;
    p->arena->failed |= arena.failed;
}

void odl_offers_polish(const odl_slot_model *model, const odl_library_plan *plan, double weight,
                       double present_misfit, odl_offers offers, odl_arena *arena) {
    polisher p = {model, plan, weight, present_misfit, offers, .arena = arena};
    for (size_t k = 0; k < offers.count; k++)
        if (offers.items[k].size > offers.items[k].terms.count &&
            offers.items[k].size <= ODL_LARGEST_POLISHED)
            ODL_APPEND(p.active, k, arena);
    for (int k = 0;
         k < ODL_POLISHING_STEPS && p.active.count > 0 && !arena->failed && !odl_stop_requested();
         k++)
        step_all(&p);
}
