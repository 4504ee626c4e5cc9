#include "discover/round.h"

#include "base/error.h"
#include "discover/offers.h"
#include "discover/tuning.h"

enum { MOST_PLANS = 2 };

/* `base`, with the terms that `other` has in one slot. */
static odl_formulas with_slot(odl_formulas base, odl_formulas other, size_t slot,
                              odl_arena *arena) {
    odl_formulas made = odl_formulas_without(base, slot, arena);
    for (size_t k = 0; k < other.count; k++)
        if (other.items[k].slot == slot)
            ODL_APPEND(made, other.items[k], arena);
    return made;
}

/* Each slot's best offer up to a tier. */
static odl_formulas with_best(odl_formulas base, const odl_offers *offers, size_t slots,
                              odl_tier tier, odl_arena *arena) {
    for (size_t slot = 0; slot < slots; slot++) {
        size_t k = 0;
        while (k < offers[slot].count && offers[slot].items[k].tier > tier)
            k++;
        if (k < offers[slot].count)
            base = with_slot(base, offers[slot].items[k].terms, slot, arena);
    }
    return base;
}

/* Whether no offer of a lower cost is as plain: of its tier or one before, and of its size or less.
 */
static bool leads(odl_offers offers, size_t k) {
    for (size_t j = 0; j < k; j++)
        if (offers.items[j].tier <= offers.items[k].tier &&
            offers.items[j].size <= offers.items[k].size)
            return false;
    return true;
}

/* Tries one slot's offers in `base`: the first few, and the plainer ones that lead, since the
 * linear model flatters terms that can bend. With a parent, an offer must promise to come near the
 * best. */
static void enter_offers(const odl_batch *b, const odl_formula_trial *from, odl_formulas base,
                         size_t slot, odl_offers offers, double deviance, odl_arena *arena) {
    const odl_standings *s = b->standings;
    for (size_t k = 0, taken = 0, plainer = 0; k < offers.count && isfinite(offers.items[k].misfit);
         k++) {
        const odl_offer *offer = &offers.items[k];
        const odl_formulas formulas = with_slot(base, offer->terms, slot, arena);
        const odl_judged forecast = {
            {formulas, .deviance = deviance + s->correlation * offer->misfit},
            .cost = odl_formulas_cost(&s->task->skeleton, formulas),
            .parameters = odl_first_parameter(formulas, formulas.count)};
        const double behind =
            isinf(deviance) ? odl_offer_cost(offer) - odl_offer_cost(offers.items)
                            : odl_score_of(s, &forecast) - odl_score_of(s, odl_best_judged(s));
        const bool may_be_rival = isfinite(deviance) && odl_is_close(s, &forecast);
        const bool is_first =
            taken < ODL_TRIALS_OF_SLOT && (behind < ODL_COST_TO_TRY || may_be_rival);
        const bool is_plainer = plainer < ODL_PLAINER_TRIALS_OF_SLOT && leads(offers, k) &&
                                offer->size > 0 &&
                                (isinf(deviance) || behind < ODL_COST_TO_TRY_PLAINER);
        if (!is_first && !is_plainer)
            continue;
        const bool counts =
            odl_batch_enter(b, from, formulas, forecast.trial.deviance) || isinf(deviance);
        taken += counts && is_first;
        plainer += counts && !is_first;
    }
}

/* Of trials [first, end) and `other`, which may be ODL_NONE. */
static size_t best_among(const odl_standings *s, size_t first, size_t end, size_t other) {
    for (size_t k = first; k < end; k++)
        if (other == ODL_NONE ||
            odl_score_of(s, &s->trials.items[k]) < odl_score_of(s, &s->trials.items[other]))
            other = k;
    return other;
}

/* The offers of one reference. */
typedef struct round {
    odl_standings *standings;
    odl_arena arena;
    size_t slots, plans;
    odl_offers *offers; /* [plans][slots] */
    size_t *ends;       /* [slots]: of the trials that differ from the base in each */
} round_of_trials;

static void release(round_of_trials *r) {
    odl_arena_release(&r->arena);
}

/* Each slot's best formula among the trials that varied it, together. */
static odl_status combine(round_of_trials *r, size_t base, size_t first, odl_error *error) {
    odl_standings *s = r->standings;
    odl_formulas formulas = {0};
    for (size_t slot = 0; slot < r->slots; slot++) {
        const size_t best =
            best_among(s, slot == 0 ? first : r->ends[slot - 1], r->ends[slot], base);
        formulas = with_slot(formulas, s->trials.items[best].trial.formulas, slot, &r->arena);
    }
    const odl_formula_trial from =
        s->trials.items[best_among(s, first, s->trials.count, base)].trial;
    odl_batch b = odl_batch_begin(s);
    odl_batch_enter(&b, &from, formulas, INFINITY);
    return odl_batch_fit(&b, error);
}

/* Tries the offers one slot at a time. `deviance` is the base's if they are forecast from that, and
 * else infinite. */
static odl_status vary(round_of_trials *r, size_t base, const odl_formula_trial *from,
                       double deviance, odl_error *error) {
    odl_standings *s = r->standings;
    const odl_formulas formulas = s->trials.items[base].trial.formulas;
    odl_batch b = odl_batch_begin(s);
    for (size_t slot = 0; slot < r->slots; slot++) {
        for (size_t plan = 0; plan < r->plans; plan++)
            enter_offers(&b, from, formulas, slot, r->offers[plan * r->slots + slot], deviance,
                         &r->arena);
        r->ends[slot] = s->trials.count;
    }
    ODL_TRY(odl_batch_fit(&b, error));
    return combine(r, base, b.first, error);
}

/* Tries the best offers for all slots at once, from plain to flexible, and finds the best of those.
 */
static odl_status join(round_of_trials *r, const odl_formula_trial *from, size_t *best,
                       odl_error *error) {
    odl_standings *s = r->standings;
    for (size_t tier = 0; tier < ODL_TIERS; tier++) {
        uint64_t keys[MOST_PLANS];
        odl_batch b = odl_batch_begin(s);
        for (size_t plan = 0; plan < r->plans; plan++) {
            const odl_formulas formulas = with_best(from->formulas, r->offers + plan * r->slots,
                                                    r->slots, (odl_tier)tier, &r->arena);
            keys[plan] = odl_formulas_key(formulas);
            odl_batch_enter(&b, from, formulas, INFINITY);
        }
        ODL_TRY(odl_batch_fit(&b, error));
        for (size_t plan = 0; plan < r->plans; plan++)
            for (size_t k = 0; k < s->trials.count; k++)
                *best =
                    s->trials.items[k].key == keys[plan] ? best_among(s, k, k + 1, *best) : *best;
    }
    return ODL_OK;
}

/* A reference that is no trial's has no forecast of the deviance, and its Jacobians are in doubt,
 * so a filter of short memory makes offers too. */
odl_status odl_round_play(odl_standings *s, const odl_reference *reference, size_t parent,
                          odl_error *error) {
    const odl_task *task = s->task;
    const double window = (double)odl_task_grid(task)->window;
    const double correlation = parent == ODL_NONE ? reference->correlation : s->correlation;
    const odl_offer_plan plans[MOST_PLANS] = {{ODL_LONG_MEMORY * window, correlation},
                                              {ODL_SHORT_MEMORY * window, correlation}};
    __attribute__((cleanup(release))) round_of_trials r = {
        s, .slots = task->skeleton.slot_count, .plans = parent == ODL_NONE ? MOST_PLANS : 1};
    r.offers = ODL_NEW(&r.arena, odl_offers, (r.plans * r.slots));
    r.ends = ODL_NEW(&r.arena, size_t, r.slots);
    if (r.arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_offers_make(task, reference, plans, r.plans, &r.arena, r.offers, error));
    size_t base = ODL_NONE;
    if (parent == ODL_NONE || r.slots > 1)
        ODL_TRY(join(&r, &reference->trial, &base, error));
    if (parent != ODL_NONE || base != ODL_NONE)
        ODL_TRY(vary(&r, parent != ODL_NONE ? parent : base, &reference->trial,
                     parent != ODL_NONE ? reference->trial.deviance : INFINITY, error));
    return r.arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
