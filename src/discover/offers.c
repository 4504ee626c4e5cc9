#include "discover/offers.h"

#include "base/error.h"
#include "base/parallel_jobs.h"
#include "discover/subsets.h"
#include "discover/tuning.h"

/* The present formula, and the full polynomials of the first degrees. */
enum { MOST_SEEDS = 1 + ODL_DISCOVER_MAX_DEGREE };

typedef struct round {
    const odl_task *task;
    const odl_reference *reference;
    const odl_offer_plan *plans;
    odl_linearised linearised;
    odl_response *responses; /* [plans] */
    odl_library *libraries;  /* [slots] */
    odl_offers *offers;      /* [plans][slots] */
    odl_arena *arenas;       /* likewise: where each lies at first */
} round_of_offers;

static bool reads_within(const odl_summand *term, odl_variable_set variables) {
    for (size_t v = 0; v < ODL_DISCOVER_MAX_VARIABLES; v++)
        if (term->monomial.powers[v] != 0 && !(variables >> v & 1))
            return false;
    return true;
}

static odl_group group_of(const odl_task *task, odl_formulas in_use, size_t slot,
                          const odl_library_entry *entry, double parameter_cost) {
    const odl_variable_set variables = task->skeleton.slots[slot].variables;
    double cost = odl_summand_cost(&entry->term, (size_t)__builtin_popcount(variables));
    bool is_present = false;
    for (size_t k = 0; k < in_use.count; k++) {
        if (!odl_same_term(&in_use.items[k], &entry->term))
            continue;
        is_present |= in_use.items[k].slot == slot;
        cost = in_use.items[k].slot == slot ? cost : fmin(cost, ODL_REPEAT_COST);
    }
    /* A present term that has its factor to itself is the entry with derivatives, and no other. */
    const bool is_alone = is_present && odl_factor_uses(in_use, &entry->term.factor) == 1;
    const bool is_allowed = !entry->is_in_use || (is_alone == (entry->width > 1) &&
                                                  reads_within(&entry->term, variables));
    return (odl_group){entry->column, entry->width,
                       is_allowed ? cost + parameter_cost * (double)entry->width : INFINITY,
                       odl_scramble(odl_summand_key(&entry->term) + entry->width)};
}

/* Terms that only do well together are found by taking the others away. */
static size_t list_seeds(const odl_library *library, const odl_group *groups, odl_formulas in_use,
                         size_t slot, odl_subset *seeds) {
    size_t count = MOST_SEEDS;
    for (uint32_t g = 0; g < library->entries.count; g++) {
        const odl_summand *term = &library->entries.items[g].term;
        for (size_t k = 0; isfinite(groups[g].penalty) && k < in_use.count; k++)
            if (in_use.items[k].slot == slot && odl_same_term(&in_use.items[k], term) &&
                seeds[0].count < ODL_DISCOVER_MAX_TERMS)
                seeds[0].groups[seeds[0].count++] = g;
        for (size_t degree = 1; degree < count; degree++) {
            if (!odl_is_polynomial(term, (int)degree))
                continue;
            if (seeds[degree].count == ODL_DISCOVER_MAX_TERMS)
                count = degree;
            else
                seeds[degree].groups[seeds[degree].count++] = g;
        }
    }
    return count;
}

/* Quotients come with the rational shapes, which are the first. */
static odl_library_plan library_plan(const round_of_offers *r, size_t slot) {
    const odl_task *task = r->task;
    const odl_shapes *shapes = &task->shapes;
    return (odl_library_plan){&task->skeleton,
                              shapes,
                              task->skeleton.slots[slot].variables,
                              task->options->degree >= 0 ? task->options->degree : ODL_USUAL_DEGREE,
                              shapes->list.count > 0 &&
                                  g_strcmp0(shapes->list.items[0].rule.family, "rational") == 0,
                              r->reference->trial.formulas,
                              r->linearised.variables,
                              task->rows.rows};
}

/* One slot's search, tier by tier. The best of each are seeds of the next. */
typedef struct slot_search {
    size_t slot;
    const odl_library *library;
    odl_regression regression;
    odl_subset_problem problem;
    odl_subset *seeds;
    odl_best_subsets best[ODL_TIERS + 1]; /* the last are those of search_one_shape() */
} slot_search;

static bool is_clean(const slot_search *s) {
    return s->regression.floor < ODL_CLEAN_FLOOR;
}

static double present_misfit(const slot_search *s) {
    const double misfit = s->best[ODL_TIERS - 1].first_misfit;
    return isfinite(misfit) ? misfit : 0;
}

static void search_tier(slot_search *s, odl_tier tier, odl_arena *arena) {
    const size_t count = s->library->tier_ends[tier];
    const odl_library_entry *last = &s->library->entries.items[count - 1];
    const odl_regression narrowed =
        odl_regression_narrowed(&s->regression, last->column + last->width, arena);
    const odl_subset present = s->seeds[0];
    s->problem.regression = &narrowed;
    s->problem.group_count = count;
    s->problem.kept = tier == ODL_ALL_SHAPES && is_clean(s) ? ODL_BEAM : ODL_OFFERS_OF_SIZE;
    s->problem.beam =
        odl_min(odl_max(ODL_BEAM_COLUMNS / narrowed.stride, odl_max(ODL_BEAM, s->problem.kept)),
                ODL_WIDEST_BEAM);
    s->seeds[0].count = 0;
    for (size_t k = 0; k < present.count; k++)
        if (present.groups[k] < count)
            s->seeds[0].groups[s->seeds[0].count++] = present.groups[k];
    if (!arena->failed)
        s->best[tier] = odl_subsets_search(&s->problem, arena);
    s->seeds[0] = present;
    s->problem.regression = NULL;
    s->problem.seed_count = s->problem.stripped = 1;
    for (size_t k = 0; tier + 1 < ODL_TIERS && k < s->best[tier].count; k++)
        s->seeds[s->problem.seed_count++] = s->best[tier].items[k].subset;
}

/* Before it is polished, the right shape fits worse than many mixtures of wrong ones. So each also
 * gets its chance among those that have just a low polynomial beside them. */
static void search_one_shape(slot_search *s, odl_group *groups, odl_arena *arena) {
    for (size_t g = 0; g < s->library->entries.count; g++)
        if (groups[g].width == 1 &&
            !odl_is_polynomial(&s->library->entries.items[g].term, ODL_DEGREE_BESIDE_ONE_SHAPE))
            groups[g].penalty = INFINITY;
    odl_subset_problem problem = s->problem;
    problem.regression = &s->regression;
    problem.largest = odl_min(problem.largest, ODL_LARGEST_POLISHED);
    problem.seeds = &(odl_subset){0};
    problem.beam = problem.kept = ODL_POLISHED_OF_SIZE;
    problem.longest_step = ODL_LONGEST_POLISHED_STEP;
    problem.has_one_wide = true;
    s->best[ODL_TIERS] = odl_subsets_search(&problem, arena);
}

static void list_offers(const slot_search *s, odl_arena *arena, odl_offers *offers) {
    const double present = present_misfit(s);
    for (size_t tier = 0; tier <= ODL_TIERS; tier++) {
        const odl_best_subsets *best = &s->best[tier];
        for (size_t k = 0; k < best->count; k++) {
            const odl_subset *subset = &best->items[k].subset;
            const odl_offer offer = {odl_subset_terms(s->library, &best->items[k], s->slot, arena),
                                     subset->misfit - present, subset->cost - subset->misfit,
                                     subset->size, (odl_tier)odl_min(tier, ODL_ALL_SHAPES)};
            ODL_APPEND(*offers, offer, arena);
        }
    }
}

static odl_status make_for_slot(void *context, size_t job, int threads, odl_error *error) {
    (void)threads;
    ODL_SCOPED_ARENA(arena);
    const round_of_offers *r = context;
    const odl_task *task = r->task;
    const size_t slot = job % task->skeleton.slot_count, plan = job / task->skeleton.slot_count;
    const odl_library *library = &r->libraries[slot];
    const odl_formulas in_use = r->reference->trial.formulas;
    const double correlation = r->plans[plan].correlation;
    const size_t most = odl_task_most_terms(task);
    const size_t largest = most + ODL_COLUMNS_OVER_TERMS;
    const odl_slot_model model = {task, r->reference, &r->linearised, &r->responses[plan], slot};
    slot_search s = {
        slot, library, odl_regression_create(&model, library, &arena),
        .seeds = ODL_NEW(&arena, odl_subset, (MOST_SEEDS + (largest + 1) * ODL_OFFERS_OF_SIZE))};
    odl_group *groups = ODL_NEW(&arena, odl_group, library->entries.count);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    if (s.regression.scales[s.regression.target] == 0)
        return ODL_OK;
    for (size_t g = 0; g < library->entries.count; g++)
        groups[g] = group_of(task, in_use, slot, &library->entries.items[g],
                             odl_parameter_cost(task, correlation));
    const size_t seeds = list_seeds(library, groups, in_use, slot, s.seeds);
    s.problem = (odl_subset_problem){
        .groups = groups,
        s.regression.cells / correlation,
        most,
        odl_min(largest, odl_max(odl_min(s.regression.rows,
                                         odl_task_grid(task)->cells / task->skeleton.slot_count) /
                                     2,
                                 1)),
        .seed_count = seeds,
        seeds,
        s.seeds,
        ODL_LONGEST_INNER_STEP};
    for (size_t tier = 0; tier < ODL_TIERS; tier++)
        search_tier(&s, (odl_tier)tier, &arena);
    if (is_clean(&s) && !arena.failed)
        search_one_shape(&s, groups, &arena);
    list_offers(&s, &r->arenas[job], &r->offers[job]);
    const odl_library_plan terms = library_plan(r, slot);
    if (is_clean(&s))
        odl_offers_polish(&model, &terms, s.problem.weight, present_misfit(&s), r->offers[job],
                          &r->arenas[job]);
    odl_offers_sort(r->offers[job]);
    return arena.failed || r->arenas[job].failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

/* Slots with the same variables share one. */
static void make_libraries(const round_of_offers *r, odl_arena *arena) {
    const odl_task *task = r->task;
    const odl_slot *slots = task->skeleton.slots;
    for (size_t slot = 0; slot < task->skeleton.slot_count; slot++) {
        size_t like = 0;
        while (slots[like].variables != slots[slot].variables)
            like++;
        const odl_library_plan plan = library_plan(r, slot);
        r->libraries[slot] = like < slot ? r->libraries[like] : odl_library_create(&plan, arena);
    }
}

static odl_offers copy_of(odl_offers offers, odl_arena *arena) {
    offers.items = odl_arena_copy(arena, offers.items, offers.count, sizeof *offers.items);
    for (size_t k = 0; offers.items && k < offers.count; k++)
        offers.items[k].terms = odl_formulas_without(offers.items[k].terms, ODL_NONE, arena);
    return offers;
}

odl_status odl_offers_make(const odl_task *task, const odl_reference *reference,
                           const odl_offer_plan *plans, size_t plan_count, odl_arena *arena,
                           odl_offers *offers, odl_error *error) {
    ODL_SCOPED_ARENA(scratch);
    const size_t slots = task->skeleton.slot_count, jobs = plan_count * slots;
    round_of_offers r = {task,
                         reference,
                         plans,
                         .responses = ODL_NEW(&scratch, odl_response, plan_count),
                         .libraries = ODL_NEW(&scratch, odl_library, slots),
                         .offers = ODL_NEW(&scratch, odl_offers, jobs),
                         .arenas = ODL_NEW(&scratch, odl_arena, jobs)};
    ODL_TRY(odl_reference_linearise(task, reference, &scratch, &r.linearised, error));
    for (size_t k = 0; k < plan_count; k++)
        ODL_TRY(odl_response_create(task, reference, &r.linearised, plans[k].memory, &scratch,
                                    &r.responses[k], error));
    make_libraries(&r, &scratch);
    if (scratch.failed)
        return ODL_OUT_OF_MEMORY(error);
    const odl_status status =
        odl_parallel_jobs(jobs, task->options->threads, make_for_slot, &r, error);
    for (size_t job = 0; job < jobs; job++) {
        offers[job] = copy_of(r.offers[job], arena);
        odl_arena_release(&r.arenas[job]);
    }
    ODL_TRY(status);
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
