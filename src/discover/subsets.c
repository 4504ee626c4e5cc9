#include "discover/subsets.h"

#include "base/watch.h"
#include "discover/formulas.h"

typedef struct member {
    odl_subset subset;
    uint64_t kinds;
    bool is_grown, is_swapped;
} member;

/* Of one size, by cost. It has one member for each set of kinds. */
typedef struct beam {
    size_t count;
    member members[ODL_WIDEST_BEAM + 1];
} beam;

typedef struct searcher {
    const odl_subset_problem *problem;
    odl_arena *arena;
    odl_normal_equations normal;
    double *chances;  /* [groups]: exp(-penalty / weight) */
    GHashTable *seen; /* the subsets that have been grown */
    beam *beams;      /* [largest + 1] */
    double least;     /* cost */
} searcher;

/* The first of its groups that is too far from its inner values to be linear in them, or its count.
 */
static size_t overstretched(const searcher *s, const odl_solved_subset *solved) {
    size_t k = 0;
    while (k < solved->subset.count &&
           odl_step_length(solved->values[k]) <= s->problem->longest_step)
        k++;
    return k;
}

static uint64_t key_of(const searcher *s, const odl_subset *subset, bool by_kinds) {
    uint64_t key = 1;
    for (size_t k = 0; k < subset->count; k++)
        key +=
            by_kinds ? s->problem->groups[subset->groups[k]].kind : odl_scramble(subset->groups[k]);
    return key;
}

/* What a subset of this size must cost less than. */
static double bar_of(const searcher *s, size_t size) {
    if (size > s->problem->largest)
        return -INFINITY;
    const beam *b = &s->beams[size];
    return b->count < s->problem->beam ? INFINITY : b->members[b->count - 1].subset.cost;
}

static void take_out(beam *b, size_t k) {
    memmove(b->members + k, b->members + k + 1, (--b->count - k) * sizeof *b->members);
}

static void offer(searcher *s, const odl_subset *subset) {
    if (subset->count > s->problem->most || !(subset->cost < bar_of(s, subset->size)))
        return;
    beam *b = &s->beams[subset->size];
    const uint64_t kinds = key_of(s, subset, true);
    size_t k = 0;
    while (k < b->count && b->members[k].kinds != kinds)
        k++;
    if (k < b->count && b->members[k].subset.cost <= subset->cost + ODL_LEAST_GAIN)
        return;
    if (k < b->count)
        take_out(b, k);
    for (k = b->count; k > 0 && b->members[k - 1].subset.cost > subset->cost; k--)
        b->members[k] = b->members[k - 1];
    b->members[k] = (member){*subset, kinds, false, false};
    b->count = odl_min(b->count + 1, s->problem->beam);
}

/* Offers the subset with each group more. */
static void grow(searcher *s, odl_subset subset) {
    const odl_regression *r = s->problem->regression;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): GLib's way to keep a number */
    if (subset.count >= s->problem->most ||
        !g_hash_table_add(s->seen, GSIZE_TO_POINTER(key_of(s, &subset, false))))
        return;
    if (!odl_subset_project(&s->normal, &subset))
        return;
    const double penalty = odl_subset_penalty(&s->normal, &subset);
    double most[1 + ODL_WIDEST_GROUP]; /* the squares that a group of each width may leave */
    for (size_t more = 1; more <= ODL_WIDEST_GROUP; more++)
        most[more] = more > 1 && s->problem->has_one_wide && s->normal.size > subset.count
                         ? 0
                         : exp((bar_of(s, s->normal.size + more) - penalty) / s->problem->weight);
    subset.count++;
    for (uint32_t g = 0; g < s->problem->group_count; g++) {
        const odl_group *group = &s->problem->groups[g];
        const double bar = most[group->width] * s->chances[g];
        double coefficient = 0;
        const double gain = bar > r->floor ? odl_group_gain(&s->normal, group,
                                                            s->problem->longest_step, &coefficient)
                                           : 0;
        const double squares =
            odl_with_floor(&s->normal, s->normal.left[r->target] - gain, coefficient * coefficient);
        if (gain == 0 || squares >= bar)
            continue;
        subset.groups[subset.count - 1] = g;
        odl_subset_set_cost(&s->normal, &subset, squares);
        offer(s, &subset);
        most[group->width] = exp((bar_of(s, subset.size) - penalty) / s->problem->weight);
    }
}

static odl_subset without(odl_subset subset, size_t k) {
    memmove(subset.groups + k, subset.groups + k + 1, (--subset.count - k) * sizeof *subset.groups);
    return subset;
}

/* Offers each subset of one group less, and returns the best of them. */
static odl_subset shrink(searcher *s, odl_subset subset, bool swaps) {
    odl_subset best = without(subset, subset.count - 1);
    best.cost = INFINITY;
    for (size_t k = 0; k < subset.count; k++) {
        const odl_subset smaller = odl_subset_solve(&s->normal, without(subset, k)).subset;
        best = smaller.cost < best.cost ? smaller : best;
        offer(s, &smaller);
        if (swaps)
            grow(s, smaller);
    }
    return best;
}

/* A member's cost was a forecast. One that is overstretched gives way to its neighbours. */
static bool grow_member(searcher *s, beam *b, size_t k) {
    b->members[k].is_grown = true;
    const odl_solved_subset solved = odl_subset_solve(&s->normal, b->members[k].subset);
    const size_t worst = overstretched(s, &solved);
    if (isinf(solved.subset.cost) || worst < solved.subset.count) {
        take_out(b, k);
        if (isfinite(solved.subset.cost))
            grow(s, without(solved.subset, worst));
        return false;
    }
    s->least = fmin(s->least, solved.subset.cost);
    grow(s, solved.subset);
    return true;
}

static void grow_beam(searcher *s, beam *b) {
    uint32_t newest[ODL_WIDEST_BEAM];
    size_t count = 0;
    for (size_t k = 0; k < b->count; k++)
        if (b->members[k].subset.count > 0)
            newest[count++] = b->members[k].subset.groups[b->members[k].subset.count - 1];
    odl_normal_equations_expect(&s->normal, newest, count);
    for (size_t k = 0; k < b->count;)
        k = b->members[k].is_grown || grow_member(s, b, k) ? k + 1 : 0;
}

static void swap_beam(searcher *s, beam *b) {
    for (size_t turn = 0; turn < ODL_SWAPPED_SUBSETS; turn++) {
        size_t k = 0;
        while (k < b->count && b->members[k].is_swapped)
            k++;
        if (k >= odl_min(b->count, ODL_SWAPPED_SUBSETS))
            return;
        b->members[k].is_swapped = true;
        shrink(s, b->members[k].subset, true);
    }
}

static bool is_hopeless(const searcher *s, size_t size) {
    const beam *b = &s->beams[size];
    return b->count == 0 || b->members[0].subset.cost > s->least + ODL_HOPELESS_COST;
}

/* Sizes past the best one are tried until one is hopeless. */
static void pass(searcher *s, bool swaps) {
    bool has_hoped = false;
    for (size_t size = 0; size <= s->problem->largest && !s->arena->failed && !odl_stop_requested();
         size++) {
        if (has_hoped && is_hopeless(s, size))
            return;
        if (swaps && size > 1)
            swap_beam(s, &s->beams[size]);
        grow_beam(s, &s->beams[size]);
        has_hoped |= !is_hopeless(s, size) &&
                     s->beams[size].members[0].subset.cost <= s->least + ODL_LEAST_GAIN;
    }
}

static odl_best_subsets gather(searcher *s) {
    const size_t most = s->problem->largest;
    odl_best_subsets best = {
        .items = ODL_NEW(s->arena, odl_solved_subset, ((most + 1) * s->problem->kept))};
    for (const beam *b = s->beams; !s->arena->failed && b <= s->beams + most; b++) {
        for (size_t k = 0, taken = 0; k < b->count && taken < s->problem->kept; k++) {
            const odl_solved_subset solved = odl_subset_solve(&s->normal, b->members[k].subset);
            if (isfinite(solved.subset.cost) && overstretched(s, &solved) == solved.subset.count) {
                best.items[best.count++] = solved;
                taken++;
            }
        }
    }
    return best;
}

odl_best_subsets odl_subsets_search(const odl_subset_problem *problem, odl_arena *arena) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    searcher s = {
        problem,
        arena,
        odl_normal_equations_create(problem->regression, problem->groups, problem->weight, arena),
        ODL_NEW(arena, double, problem->group_count),
        seen,
        ODL_NEW(arena, beam, problem->largest + 1),
        INFINITY};
    if (arena->failed)
        return (odl_best_subsets){0};
    for (size_t g = 0; g < problem->group_count; g++)
        s.chances[g] = exp(-problem->groups[g].penalty / problem->weight);
    const odl_subset empty = odl_subset_solve(&s.normal, (odl_subset){0}).subset;
    offer(&s, &empty);
    for (size_t k = 0; k < problem->seed_count; k++) {
        odl_subset seed = odl_subset_solve(&s.normal, problem->seeds[k]).subset;
        offer(&s, &seed);
        for (bool swaps = k == 0; k < problem->stripped && seed.count > 0; swaps = false)
            seed = shrink(&s, seed, swaps);
    }
    for (size_t k = 0; k <= ODL_SUBSET_PASSES; k++)
        pass(&s, k > 0);
    odl_best_subsets best = gather(&s);
    best.first_misfit = odl_subset_solve(&s.normal, problem->seeds[0]).subset.misfit;
    return best;
}
