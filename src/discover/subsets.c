#include "discover/subsets.h"

#include "base/watch.h"
#include "discover/formulas.h"
#include "discover/tuning.h"
#include "optim/gram.h"

enum { MOST_COLUMNS = ODL_DISCOVER_MAX_TERMS * ODL_WIDEST_GROUP };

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
    const odl_regression *regression;
    const odl_array_kernels *kernels;
    odl_arena *arena;
    double **gram;    /* [stride]: its rows, each NULL until it is needed. NULL outside a search. */
    double *bands;    /* [ODL_WIDEST_GROUP][stride]: its diagonal, and those beside it */
    double *chances;  /* [groups]: exp(-penalty / weight) */
    GHashTable *seen; /* the subsets that have been grown */
    beam *beams;      /* [largest + 1] */
    double least;     /* cost */

    /* Of the subset in hand. */
    size_t columns[MOST_COLUMNS], size;
    double *factor;  /* [size][width]: its Cholesky factor, and then other columns solved by that */
    double *left;    /* like `bands`, of what the subset leaves of each column */
    double *overlap; /* [stride]: of that with what it leaves of the target */
    double scratch[8 * MOST_COLUMNS];
} searcher;

/* Works out the rows that are missing together, since each is a pass over the design. */
static void need_rows(searcher *s, const size_t *columns, size_t count) {
    const odl_regression *r = s->regression;
    size_t missing[ODL_WIDEST_BEAM * ODL_WIDEST_GROUP], found = 0;
    for (size_t k = 0; k < count; k++) {
        if (!s->gram[columns[k]])
            s->gram[missing[found++] = columns[k]] = s->overlap;
    }
    if (found == 0)
        return;
    double *rows = ODL_NEW(s->arena, double, (found * r->stride));
    double *picked = ODL_NEW(s->arena, double, (found * r->rows));
    for (size_t k = 0; !s->arena->failed && k < found; k++) {
        s->gram[missing[k]] = rows + k * r->stride;
        for (size_t row = 0; row < r->rows; row++)
            picked[k * r->rows + row] = r->design[row * r->stride + missing[k]];
    }
    if (!s->arena->failed)
        s->kernels->multiply_add(&(odl_matrix_product){found, r->stride, r->rows, picked, r->rows,
                                                       1, r->design, r->stride, rows, r->stride});
}

static size_t list_columns(const searcher *s, const uint32_t *groups, size_t count,
                           size_t *columns) {
    size_t size = 0;
    for (size_t k = 0; k < count; k++)
        for (size_t j = 0; j < s->problem->groups[groups[k]].width; j++)
            columns[size++] = s->problem->groups[groups[k]].column + j;
    return size;
}

/* The product of two columns. */
static double product_of(const searcher *s, size_t a, size_t b) {
    const odl_regression *r = s->regression;
    if (s->gram)
        return s->gram[a][b];
    double sum = 0;
    for (const double *row = r->design; row < r->design + r->rows * r->stride; row += r->stride)
        sum += row[a] * row[b];
    return sum;
}

/* Factors the subset's normal equations, and solves the target by that, or else all columns. Gives
 * the width of the rows, or 0 if its columns depend on each other. */
static size_t factorise(searcher *s, const odl_subset *subset, bool with_all) {
    const size_t size = s->size = list_columns(s, subset->groups, subset->count, s->columns);
    const size_t own = odl_padded(size),
                 width = own + (with_all ? s->regression->stride : odl_padded(1));
    if (s->gram)
        need_rows(s, s->columns, size);
    for (size_t r = 0; r < size; r++) {
        double *row = s->factor + r * width;
        odl_fill(row, 0, own + odl_padded(1));
        for (size_t c = r; c < size; c++)
            row[c] = product_of(s, s->columns[r], s->columns[c]);
        if (with_all)
            odl_copy(row + own, s->gram[s->columns[r]], s->regression->stride);
        else
            row[own] = product_of(s, s->columns[r], s->regression->target);
    }
    bool is_regular = size == 0 || odl_gram_factor(s->kernels, s->factor, size, width, s->scratch);
    for (size_t r = 0; r < size; r++)
        is_regular &= odl_square(s->factor[r * (width + 1)]) > ODL_LEAST_PIVOT;
    return is_regular ? width : 0;
}

static double penalty_of(const searcher *s, const odl_subset *subset) {
    double sum = 0;
    for (size_t k = 0; k < subset->count; k++)
        sum += s->problem->groups[subset->groups[k]].penalty;
    return sum;
}

static void set_cost(const searcher *s, odl_subset *subset, double squares) {
    subset->size = 0;
    for (size_t k = 0; k < subset->count; k++)
        subset->size += s->problem->groups[subset->groups[k]].width;
    subset->misfit = s->problem->weight * log(squares);
    subset->cost = subset->misfit + penalty_of(s, subset);
}

/* Rounding hides a sum of squares that is far below those of the coefficients. */
static double with_floor(const searcher *s, double squares, double coefficient_squares) {
    return fmax(squares, 0) + s->regression->floor + ODL_ROUNDING * coefficient_squares;
}

/* The values are in the columns' own units. The cost is infinite if there are none. */
static odl_solved_subset solve(searcher *s, odl_subset subset) {
    const odl_regression *r = s->regression;
    const size_t width = factorise(s, &subset, false);
    odl_solved_subset solved = {subset, {{0}}};
    double x[MOST_COLUMNS] = {0}, squares = 1;
    for (size_t k = s->size; width > 0 && k-- > 0;) {
        const double *row = s->factor + k * width, projected = row[odl_padded(s->size)];
        x[k] = (projected - odl_dot(row + k + 1, x + k + 1, s->size - k - 1)) / row[k];
        squares -= projected * projected;
    }
    set_cost(s, &solved.subset,
             width > 0 ? with_floor(s, squares, odl_dot(x, x, s->size)) : INFINITY);
    for (size_t k = 0, at = 0; width > 0 && k < subset.count; k++) {
        double *values = solved.values[k];
        for (size_t j = 0; j < s->problem->groups[subset.groups[k]].width; j++, at++)
            values[j] =
                x[at] * r->scales[s->columns[at]] / r->scales[r->target] / (j > 0 ? values[0] : 1);
    }
    return solved;
}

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

/* What a group would take off the sum of squares, by an LDL' factorisation of its block. 0 where it
 * depends on the subset, or would be overstretched. */
static double gain_of(const searcher *s, const odl_group *group, double *coefficient) {
    const size_t c = group->column, stride = s->regression->stride;
    const double *a = s->left + c, *b = a + stride, *g = s->overlap + c;
    const double *scales = s->regression->scales + c;
    if (!(a[0] > ODL_LEAST_PIVOT))
        return 0;
    double x0 = g[0] / a[0], x1 = 0, x2 = 0, gain = g[0] * x0;
    if (group->width > 1) {
        const double l10 = b[0] / a[0], d1 = a[1] - l10 * b[0], g1 = g[1] - l10 * g[0];
        if (!(d1 > ODL_LEAST_PIVOT))
            return 0;
        gain += g1 * (x1 = g1 / d1);
        if (group->width > 2) {
            const double l20 = b[stride] / a[0], l21 = (b[1] - l20 * b[0]) / d1;
            const double d2 = a[2] - l20 * b[stride] - l21 * l21 * d1,
                         g2 = g[2] - l20 * g[0] - l21 * g1;
            if (!(d2 > ODL_LEAST_PIVOT))
                return 0;
            gain += g2 * (x2 = g2 / d2);
            x1 -= l21 * x2;
            x0 -= l20 * x2;
        }
        x0 -= l10 * x1;
        if (odl_larger(fabs(x1 * scales[1]), fabs(x2 * scales[2])) >
            s->problem->longest_step * fabs(x0 * scales[0]))
            return 0;
    }
    *coefficient = x0;
    return gain;
}

/* Takes from the bands and the overlaps what lies along one row of the factor. */
static void take_row(const searcher *s, const double *restrict row) {
    const size_t stride = s->regression->stride, target = s->regression->target;
    double *restrict left = s->left, *restrict overlap = s->overlap;
    const double along = row[target];
    for (size_t c = 0; c <= target; c++) {
        left[c] -= row[c] * row[c];
        left[stride + c] -= row[c] * row[c + 1];
        left[2 * stride + c] -= row[c] * row[c + 2];
        overlap[c] -= row[c] * along;
    }
}

/* Offers the subset with each group more. */
static void grow(searcher *s, odl_subset subset) {
    const odl_regression *r = s->regression;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): GLib's way to keep a number */
    if (subset.count >= s->problem->most ||
        !g_hash_table_add(s->seen, GSIZE_TO_POINTER(key_of(s, &subset, false))))
        return;
    const size_t width = factorise(s, &subset, true);
    if (width == 0)
        return;
    odl_copy(s->left, s->bands, ODL_WIDEST_GROUP * r->stride);
    odl_copy(s->overlap, s->gram[r->target], r->stride);
    for (size_t k = 0; k < s->size; k++)
        take_row(s, s->factor + k * width + odl_padded(s->size));
    const double penalty = penalty_of(s, &subset);
    double most[1 + ODL_WIDEST_GROUP]; /* the squares that a group of each width may leave */
    for (size_t more = 1; more <= ODL_WIDEST_GROUP; more++)
        most[more] = more > 1 && s->problem->has_one_wide && s->size > subset.count
                         ? 0
                         : exp((bar_of(s, s->size + more) - penalty) / s->problem->weight);
    subset.count++;
    for (uint32_t g = 0; g < s->problem->group_count; g++) {
        const odl_group *group = &s->problem->groups[g];
        const double bar = most[group->width] * s->chances[g];
        double coefficient = 0;
        const double gain = bar > r->floor ? gain_of(s, group, &coefficient) : 0;
        const double squares = with_floor(s, s->left[r->target] - gain, coefficient * coefficient);
        if (gain == 0 || squares >= bar)
            continue;
        subset.groups[subset.count - 1] = g;
        set_cost(s, &subset, squares);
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
        const odl_subset smaller = solve(s, without(subset, k)).subset;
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
    const odl_solved_subset solved = solve(s, b->members[k].subset);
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
    size_t columns[ODL_WIDEST_BEAM * ODL_WIDEST_GROUP], count = 0;
    for (size_t k = 0; k < b->count; k++)
        if (b->members[k].subset.count > 0)
            newest[count++] = b->members[k].subset.groups[b->members[k].subset.count - 1];
    need_rows(s, columns, list_columns(s, newest, count, columns));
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

static void prepare(searcher *s) {
    const odl_regression *r = s->regression;
    for (const double *row = r->design; row < r->design + r->rows * r->stride; row += r->stride)
        for (size_t band = 0; band < ODL_WIDEST_GROUP; band++)
            for (size_t c = 0; c <= r->target; c++)
                s->bands[band * r->stride + c] += row[c] * row[c + band];
    for (size_t g = 0; g < s->problem->group_count; g++)
        s->chances[g] = exp(-s->problem->groups[g].penalty / s->problem->weight);
    need_rows(s, &r->target, 1);
}

static odl_best_subsets gather(searcher *s) {
    const size_t most = s->problem->largest;
    odl_best_subsets best = {
        .items = ODL_NEW(s->arena, odl_solved_subset, ((most + 1) * s->problem->kept))};
    for (const beam *b = s->beams; !s->arena->failed && b <= s->beams + most; b++) {
        for (size_t k = 0, taken = 0; k < b->count && taken < s->problem->kept; k++) {
            const odl_solved_subset solved = solve(s, b->members[k].subset);
            if (isfinite(solved.subset.cost) && overstretched(s, &solved) == solved.subset.count) {
                best.items[best.count++] = solved;
                taken++;
            }
        }
    }
    return best;
}

odl_best_subsets odl_subsets_search(const odl_subset_problem *problem, odl_arena *arena) {
    const size_t stride = problem->regression->stride;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    searcher s = {problem,
                  problem->regression,
                  odl_kernels_in_use()->arrays,
                  arena,
                  ODL_NEW(arena, double *, stride),
                  ODL_NEW(arena, double, (ODL_WIDEST_GROUP * stride)),
                  ODL_NEW(arena, double, problem->group_count),
                  seen,
                  ODL_NEW(arena, beam, problem->largest + 1),
                  INFINITY,
                  .factor =
                      ODL_NEW(arena, double, (MOST_COLUMNS * (stride + odl_padded(MOST_COLUMNS)))),
                  .left = ODL_NEW(arena, double, (ODL_WIDEST_GROUP * stride)),
                  .overlap = ODL_NEW(arena, double, stride)};
    if (arena->failed)
        return (odl_best_subsets){0};
    prepare(&s);
    if (arena->failed)
        return (odl_best_subsets){0};
    const odl_subset empty = solve(&s, (odl_subset){0}).subset;
    offer(&s, &empty);
    for (size_t k = 0; k < problem->seed_count; k++) {
        odl_subset seed = solve(&s, problem->seeds[k]).subset;
        offer(&s, &seed);
        for (bool swaps = k == 0; k < problem->stripped && seed.count > 0; swaps = false)
            seed = shrink(&s, seed, swaps);
    }
    for (size_t k = 0; k <= ODL_SUBSET_PASSES; k++)
        pass(&s, k > 0);
    odl_best_subsets best = gather(&s);
    best.first_misfit = solve(&s, problem->seeds[0]).subset.misfit;
    return best;
}

odl_solved_subset odl_groups_solve(const odl_regression *regression, const odl_group *groups,
                                   size_t count, double weight) {
    double factor[MOST_COLUMNS * (MOST_COLUMNS + ODL_WIDEST_VECTOR)];
    const odl_subset_problem problem = {regression, count, groups, .weight = weight};
    searcher s = {&problem, regression, odl_kernels_in_use()->arrays, .factor = factor};
    odl_subset subset = {.count = count};
    for (uint32_t k = 0; k < count; k++)
        subset.groups[k] = k;
    return solve(&s, subset);
}

odl_regression odl_regression_narrowed(const odl_regression *regression, size_t columns,
                                       odl_arena *arena) {
    odl_regression made = *regression;
    if (columns == made.target)
        return made;
    made.target = columns;
    made.stride = odl_padded(columns + ODL_WIDEST_GROUP);
    made.design = ODL_NEW(arena, double, (made.rows * made.stride));
    made.scales = ODL_NEW(arena, double, made.stride);
    for (size_t row = 0; !arena->failed && row <= made.rows; row++) {
        const double *from =
            row < made.rows ? regression->design + row * regression->stride : regression->scales;
        double *to = row < made.rows ? made.design + row * made.stride : made.scales;
        odl_copy(to, from, columns);
        to[columns] = from[regression->target];
    }
    return made;
}
