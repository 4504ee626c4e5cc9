#include "discover/search.h"

#include "base/error.h"
#include "base/parallel_jobs.h"
#include "base/watch.h"
#include "discover/offers.h"
#include "discover/tangents.h"
#include "discover/tuning.h"

enum { MOST_PLANS = 2 };

void odl_standings_release(odl_standings *standings) {
    odl_arena_release(&standings->arena);
}

/* A useless term takes about a fixed share of the degrees of freedom that are left off the squares,
 * so the deviance that it gains is in inverse proportion to those. */
static double crowding(const odl_task *task, odl_formulas formulas) {
    const size_t slots = task->skeleton.slot_count, series = task->rows.grid->info.series_count;
    const size_t others =
        task->skeleton.equations->parameters.count +
        series * (task->states - odl_equations_given_starts(task->skeleton.equations));
    const double cells = (double)odl_task_grid(task)->cells / (double)slots;
    double most = 0;
    for (size_t k = 0, first = 0; k < formulas.count; k++) {
        first = formulas.items[k].slot == formulas.items[first].slot ? first : k;
        most = fmax(most, (double)(odl_first_parameter(formulas, k + 1) -
                                   odl_first_parameter(formulas, first)));
    }
    return cells / fmax(cells - most - (double)others / (double)slots, ODL_FEWEST_FREE_CELLS);
}

double odl_penalty(const odl_standings *s, const odl_judged *judged) {
    return fmax(judged->crowding, 1) *
           (judged->cost +
            (double)judged->parameters * odl_parameter_cost(s->task, s->correlation));
}

double odl_score_of(const odl_standings *s, const odl_judged *judged) {
    return judged->trial.deviance / s->correlation + odl_penalty(s, judged);
}

/* Between exact formulas, the solver's errors must not decide. */
static void level_exact(const odl_standings *s) {
    double least = INFINITY;
    for (const odl_judged *j = s->trials.items; j < s->trials.items + s->trials.count; j++)
        least = j->trial.is_exact ? fmin(least, j->trial.deviance) : least;
    for (odl_judged *j = s->trials.items; j < s->trials.items + s->trials.count; j++)
        j->trial.deviance = j->trial.is_exact ? least : j->trial.deviance;
}

static void rank(odl_standings *s) {
    double least = INFINITY;
    level_exact(s);
    for (const odl_judged *j = s->trials.items; j < s->trials.items + s->trials.count; j++) {
        s->correlation = j->trial.deviance < least ? j->trial.correlation : s->correlation;
        least = fmin(least, j->trial.deviance);
    }
    least = INFINITY;
    for (size_t k = 0; k < s->trials.count; k++) {
        s->best = odl_score_of(s, &s->trials.items[k]) < least ? k : s->best;
        least = fmin(least, odl_score_of(s, &s->trials.items[k]));
    }
}

/* The trials from `first` on, which are still to be fitted. */
typedef struct batch {
    odl_standings *standings;
    size_t first;
} batch;

static batch begin(odl_standings *s) {
    return (batch){s, s->trials.count};
}

/* Formulas get a second trial if the first fell far short of what is now expected of them, as when
 * their inner parameters were in another valley. `expected` is a deviance, or infinite. */
static bool enter(const batch *b, const odl_formula_trial *from, odl_formulas formulas,
                  double expected) {
    odl_standings *s = b->standings;
    const uint64_t key = odl_formulas_key(formulas);
    const size_t parameters = odl_first_parameter(formulas, formulas.count);
    if (!odl_formulas_are_finite(formulas) ||
        (s->best != ODL_NONE && odl_best_judged(s)->trial.is_exact &&
         parameters > odl_best_judged(s)->parameters))
        return false;
    size_t tries = 0;
    for (size_t k = 0; k < s->trials.count; k++) {
        const odl_judged *j = &s->trials.items[k];
        if (j->key == key && (k >= b->first || ++tries == ODL_MOST_TRIES ||
                              !(j->trial.deviance > expected + ODL_CLOSE_COST * s->correlation)))
            return false;
    }
    const odl_formula_trial trial = odl_trial_from(
        s->task, from, odl_formulas_without(formulas, ODL_NONE, &s->arena), &s->arena);
    const odl_judged made = {trial,
                             key,
                             odl_formulas_cost(&s->task->skeleton, trial.formulas),
                             parameters,
                             crowding(s->task, trial.formulas),
                             false};
    ODL_APPEND(s->trials, made, &s->arena);
    return true;
}

/* A trial is of no use once it is well behind one that is as simple. */
static odl_status fit_one(void *context, size_t index, int threads, odl_error *error) {
    (void)threads;
    ODL_SCOPED_ARENA(arena);
    const batch *b = context;
    const odl_standings *s = b->standings;
    odl_judged *own = &s->trials.items[b->first + index];
    double least = INFINITY;
    for (const odl_judged *j = s->trials.items; j < s->trials.items + b->first; j++)
        if (odl_penalty(s, j) <= odl_penalty(s, own))
            least = fmin(least, odl_score_of(s, j));
    const double bar = (least + ODL_CLOSE_COST - odl_penalty(s, own)) * s->correlation;
    if (!odl_stop_requested())
        ODL_TRY(odl_trial_fit(s->task, (odl_trial_aim){ODL_TRIAL_STEPS, bar, s->correlation},
                              &own->trial, error));
    own->cost +=
        odl_cancellation_cost(own->trial.formulas, s->task->skeleton.slot_count, s->points, &arena);
    return arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

static odl_status fit(batch *b, odl_error *error) {
    odl_standings *s = b->standings;
    if (s->arena.failed) {
        s->trials.count = b->first;
        return ODL_OUT_OF_MEMORY(error);
    }
    const odl_status status =
        odl_parallel_jobs(s->trials.count - b->first, s->task->options->threads, fit_one, b, error);
    rank(s);
    odl_progress_report(
        (odl_progress){"trying formulas", s->trials.count, 0,
                       s->best == ODL_NONE ? NAN : odl_square(odl_best_judged(s)->trial.error)});
    return status;
}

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
static void enter_offers(const batch *b, const odl_formula_trial *from, odl_formulas base,
                         size_t slot, odl_offers offers, double deviance, odl_arena *arena) {
    const odl_standings *s = b->standings;
    for (size_t k = 0, taken = 0, plainer = 0; k < offers.count && isfinite(offers.items[k].misfit);
         k++) {
        const odl_offer *offer = &offers.items[k];
        const odl_formulas formulas = with_slot(base, offer->terms, slot, arena);
        const odl_judged forecast = {{.deviance = deviance + s->correlation * offer->misfit},
                                     .cost = odl_formulas_cost(&s->task->skeleton, formulas),
                                     .parameters = odl_first_parameter(formulas, formulas.count)};
        const double behind =
            isinf(deviance) ? odl_offer_cost(offer) - odl_offer_cost(offers.items)
                            : odl_score_of(s, &forecast) - odl_score_of(s, odl_best_judged(s));
        const bool is_first = taken < ODL_TRIALS_OF_SLOT && behind < ODL_COST_TO_TRY;
        const bool is_plainer = plainer < ODL_PLAINER_TRIALS_OF_SLOT && leads(offers, k) &&
                                offer->size > 0 &&
                                (isinf(deviance) || behind < ODL_COST_TO_TRY_PLAINER);
        if (!is_first && !is_plainer)
            continue;
        const bool counts = enter(b, from, formulas, forecast.trial.deviance) || isinf(deviance);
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
    batch b = begin(s);
    enter(&b, &from, formulas, INFINITY);
    return fit(&b, error);
}

/* Tries the offers one slot at a time. `deviance` is the base's if they are forecast from that, and
 * else infinite. */
static odl_status vary(round_of_trials *r, size_t base, const odl_formula_trial *from,
                       double deviance, odl_error *error) {
    odl_standings *s = r->standings;
    const odl_formulas formulas = s->trials.items[base].trial.formulas;
    batch b = begin(s);
    for (size_t slot = 0; slot < r->slots; slot++) {
        for (size_t plan = 0; plan < r->plans; plan++)
            enter_offers(&b, from, formulas, slot, r->offers[plan * r->slots + slot], deviance,
                         &r->arena);
        r->ends[slot] = s->trials.count;
    }
    ODL_TRY(fit(&b, error));
    return combine(r, base, b.first, error);
}

/* Tries the best offers for all slots at once, from plain to flexible, and finds the best of those.
 */
static odl_status join(round_of_trials *r, const odl_formula_trial *from, size_t *best,
                       odl_error *error) {
    odl_standings *s = r->standings;
    for (size_t tier = 0; tier < ODL_TIERS; tier++) {
        uint64_t keys[MOST_PLANS];
        batch b = begin(s);
        for (size_t plan = 0; plan < r->plans; plan++) {
            const odl_formulas formulas = with_best(from->formulas, r->offers + plan * r->slots,
                                                    r->slots, (odl_tier)tier, &r->arena);
            keys[plan] = odl_formulas_key(formulas);
            enter(&b, from, formulas, INFINITY);
        }
        ODL_TRY(fit(&b, error));
        for (size_t plan = 0; plan < r->plans; plan++)
            for (size_t k = 0; k < s->trials.count; k++)
                *best =
                    s->trials.items[k].key == keys[plan] ? best_among(s, k, k + 1, *best) : *best;
    }
    return ODL_OK;
}

/* A reference that is no trial's has no forecast of the deviance, and its Jacobians are in doubt,
 * so a filter of short memory makes offers too. */
static odl_status play(odl_standings *s, const odl_reference *reference, size_t parent,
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

static odl_status play_from_trial(odl_standings *s, size_t parent, odl_error *error) {
    ODL_SCOPED_REFERENCE(reference);
    s->trials.items[parent].has_had_round = true;
    ODL_TRY(odl_reference_of_trial(s->task, &s->trials.items[parent].trial, &reference, error));
    return reference.model ? play(s, &reference, parent, error) : ODL_OK;
}

static odl_status play_from_states(odl_standings *s, odl_error *error) {
    ODL_SCOPED_REFERENCE(reference);
    ODL_TRY(odl_reference_of_states(s->task, &odl_best_judged(s)->trial, &reference, error));
    return play(s, &reference, ODL_NONE, error);
}

static odl_status play_from_data(odl_standings *s, const odl_reference *network, odl_error *error) {
    ODL_SCOPED_REFERENCE(reference);
    ODL_TRY(odl_reference_of_data(s->task, network, &reference, error));
    return play(s, &reference, ODL_NONE, error);
}

static bool is_poor(const odl_standings *s) {
    return s->best == ODL_NONE ||
           odl_best_judged(s)->trial.error > hypot(odl_best_judged(s)->trial.noise, ODL_NEAR_ERROR);
}

/* The best that has had no round, with its penalty counted so many times. */
static size_t next_parent(const odl_standings *s, double thrift) {
    size_t next = ODL_NONE;
    double least = INFINITY;
    for (size_t k = 0; k < s->trials.count; k++) {
        const odl_judged *j = &s->trials.items[k];
        const double score = odl_score_of(s, j) + (thrift - 1) * odl_penalty(s, j);
        if (!j->has_had_round && score < least) {
            least = score;
            next = k;
        }
    }
    return next;
}

/* Whether sorted formulas have more terms than this in some slot. */
static bool exceed(odl_formulas formulas, size_t terms) {
    for (size_t k = terms; k < formulas.count; k++)
        if (formulas.items[k].slot == formulas.items[k - terms].slot)
            return true;
    return false;
}

/* Whether the best has so many terms in some slot that they could follow any smooth curve. */
static bool may_be_series(const odl_standings *s) {
    return exceed(odl_best_judged(s)->trial.formulas, ODL_TERMS_OF_SERIES - 1);
}

static odl_status straighten_best(odl_standings *s, odl_error *error) {
    const odl_formula_trial from = odl_best_judged(s)->trial;
    const odl_formulas formulas = odl_formulas_straightened(
        from.formulas, s->task->skeleton.variable_count, s->points, &s->arena);
    odl_formulas_sort(formulas);
    batch b = begin(s);
    if (s->task->options->degree != 0 && !exceed(formulas, odl_task_most_terms(s->task)))
        enter(&b, &from, formulas, INFINITY);
    return fit(&b, error);
}

/* `idle` rounds in a row have not bettered the best. */
static bool goes_on(const odl_standings *s, size_t round, size_t idle) {
    double work = 0;
    for (size_t k = 0; k < s->trials.count; k++)
        work += s->trials.items[k].trial.work;
    const bool is_enough =
        s->best != ODL_NONE && odl_best_judged(s)->has_had_round &&
        (work > ODL_IDLE_WORK || (odl_best_judged(s)->trial.is_exact && !may_be_series(s)));
    return !is_enough && idle < ODL_IDLE_ROUNDS && round < ODL_MOST_ROUNDS &&
           work < ODL_MOST_WORK && !odl_stop_requested();
}

static odl_status survey(odl_standings *s, const odl_reference *reference, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_linearised linearised;
    ODL_TRY(odl_reference_linearise(s->task, reference, &arena, &linearised, error));
    const size_t all = linearised.variables.count, count = odl_min(all, ODL_SURVEYED_POINTS);
    const size_t cells = s->task->skeleton.variable_count * count;
    s->points = (odl_point_set){count, ODL_NEW(&s->arena, double, cells)};
    for (size_t k = 0; s->points.values && k < cells; k++)
        s->points.values[k] =
            linearised.variables.values[k / count * all + k % count * all / count];
    return s->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

odl_status odl_formulas_search(const odl_reference *network, odl_standings *s, odl_error *error) {
    s->best = ODL_NONE;
    s->correlation = network->correlation;
    ODL_TRY(survey(s, network, error));
    ODL_TRY(play(s, network, ODL_NONE, error));
    if (s->task->skeleton.is_free && is_poor(s))
        ODL_TRY(play_from_data(s, network, error));
    for (size_t round = 0, idle = 0; goes_on(s, round, idle); round++) {
        /* Many wrong terms can fit well, and lead nowhere. A few that nearly fit may lack just one.
         */
        const bool is_patterned = s->correlation > ODL_PATTERNED_CORRELATION ||
                                  (s->best != ODL_NONE && odl_best_judged(s)->trial.is_exact);
        const size_t leader = s->best,
                     parent = next_parent(s, is_patterned && round % 2 == 1 ? ODL_THRIFT : 1);
        if (parent == ODL_NONE)
            break;
        if (idle == 1 && s->task->skeleton.is_free && !is_patterned)
            ODL_TRY(play_from_states(s, error));
        else
            ODL_TRY(play_from_trial(s, parent, error));
        ODL_TRY(straighten_best(s, error));
        const bool gains = odl_score_of(s, odl_best_judged(s)) <
                           odl_score_of(s, &s->trials.items[leader]) - ODL_LEAST_GAIN;
        idle = gains ? 0 : idle + 1;
    }
    return ODL_OK;
}
