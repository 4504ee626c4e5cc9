#include "discover/library.h"

#include "base/numbers.h"
#include "discover/tuning.h"

typedef struct power {
    odl_monomial monomial;
    int degree;
    bool divides;
    double *values; /* NULL until a term needs them */
} power;

/* A factor at one set of inner values. */
typedef struct setting {
    odl_factor factor;
    double *values; /* [1 + inner][points] */
} setting;

/* A shape of some variables, at all the inner values where it is defined. */
typedef struct family {
    odl_factor factor;
    bool is_evaluated;
    odl_inner_values steps[ODL_MOST_INNER];
    ODL_LIST(setting) settings;
} family;

typedef struct kind {
    size_t power, family, order;
    double cost;
} kind;

typedef struct builder {
    const odl_library_plan *plan;
    odl_arena *arena;
    odl_extent extents[ODL_DISCOVER_MAX_VARIABLES];
    odl_variable_set moving; /* those of the plan's that are not constant */
    odl_variable_set fast;   /* those that move by much more than 1 between rows */
    ODL_LIST(power) powers;
    ODL_LIST(family) families;
    ODL_LIST(kind) kinds;
    odl_library library;
} builder;

static bool has(odl_variable_set set, size_t variable) {
    return set >> variable & 1;
}

static void find_extents(builder *b) {
    const odl_point_set points = b->plan->points;
    for (size_t v = 0; v < b->plan->skeleton->variable_count; v++) {
        odl_extent *e = &b->extents[v];
        *e = odl_extent_of(points.values + v * points.count, points.count);
        e->cycles =
            b->plan->skeleton->variables[v].is_time ? ODL_CYCLES_OF_TIME : ODL_CYCLES_OF_STATE;
        if (has(b->plan->variables, v) && e->high - e->low > sqrt(DBL_EPSILON) * fabs(e->high))
            b->moving |= 1U << v;
        double path = 0;
        for (size_t p = v * points.count + 1; p < (v + 1) * points.count; p++)
            path += fabs(points.values[p] - points.values[p - 1]);
        if (path > ODL_LARGEST_UNIT_STEP * (double)b->plan->rows)
            b->fast |= 1U << v;
    }
}

/* Each of a degree comes once, from one of the degree before and a variable from its last on. */
static void list_powers(builder *b, int most) {
    const power one = {0};
    ODL_APPEND(b->powers, one, b->arena);
    for (size_t k = 0; k < b->powers.count && b->powers.count < ODL_MOST_MONOMIALS; k++) {
        for (size_t v = ODL_DISCOVER_MAX_VARIABLES; b->powers.items[k].degree < most && v-- > 0;) {
            power next = b->powers.items[k];
            const bool is_last = next.monomial.powers[v]++ > 0;
            next.degree++;
            if (has(b->moving, v))
                ODL_APPEND(b->powers, next, b->arena);
            if (is_last)
                break;
        }
    }
}

static void list_quotients(builder *b) {
    for (size_t k = 0, count = b->powers.count; k < count; k++) {
        for (size_t v = 0; v < ODL_DISCOVER_MAX_VARIABLES; v++) {
            power next = b->powers.items[k];
            const odl_extent e = b->extents[v];
            if (next.monomial.powers[v] == 0 || next.degree > ODL_MOST_INVERSE_DEGREE ||
                b->powers.count >= 2 * ODL_MOST_MONOMIALS ||
                fmax(e.low, -e.high) < ODL_LEAST_DIVISOR * fmax(e.high, -e.low))
                continue;
            next.monomial.powers[v] = (int8_t)-next.monomial.powers[v];
            next.divides = true;
            ODL_APPEND(b->powers, next, b->arena);
        }
    }
}

static bool may_pair(odl_pairing pairing, size_t x, size_t y) {
    return pairing == ODL_ONE_OPERAND                ? y == 0
           : pairing == ODL_UNORDERED_PAIR           ? x <= y
           : pairing == ODL_DIFFERENT_PAIR           ? x != y
           : pairing == ODL_UNORDERED_DIFFERENT_PAIR ? x < y
                                                     : true;
}

static bool suits(const builder *b, const odl_factor *factor) {
    const odl_shape *shape = factor->shape;
    for (size_t k = 0; shape && k < shape->operands; k++) {
        const odl_extent e = b->extents[factor->variables[k]];
        const bool is_time = b->plan->skeleton->variables[factor->variables[k]].is_time;
        if (shape->rule.time == (is_time ? ODL_NEVER : ODL_ALWAYS) ||
            !has(shape->rule.family ? b->moving : b->plan->variables, factor->variables[k]) ||
            (shape->rule.needs_both_signs && e.low * e.high >= 0) ||
            (shape->rule.has_unit_scale && has(b->fast, factor->variables[k])))
            return false;
    }
    return true;
}

static void list_families(builder *b, const odl_shape *shape) {
    const size_t count = shape->rule.family ? b->plan->skeleton->variable_count : 1;
    for (size_t pair = 0; pair < count * count; pair++) {
        family made = {{shape, {(uint8_t)(pair / count), (uint8_t)(pair % count)}, {0}},
                       .settings = {0}};
        if (!shape->rule.family)
            memcpy(made.factor.variables, shape->variables, sizeof shape->variables);
        if (may_pair(shape->rule.pairing, pair / count, pair % count) && suits(b, &made.factor))
            ODL_APPEND(b->families, made, b->arena);
    }
}

static bool is_own(const odl_factor *factor) {
    return factor->shape && !factor->shape->rule.family;
}

/* x x^a is just another power. */
static bool may_multiply(const builder *b, const power *p, const odl_factor *factor) {
    const odl_shape *shape = factor->shape;
    if (!shape)
        return p->degree <= b->plan->degree;
    return p->degree <= shape->rule.degree && !(p->divides && shape->inner_count > 0) &&
           !(shape->rule.inner[0] == ODL_EXPONENT && p->monomial.powers[factor->variables[0]] != 0);
}

/* Of the families from `first` on. The powers come by degree, so the highest are left out. */
static void list_kinds(builder *b, size_t first) {
    const size_t variables = (size_t)__builtin_popcount(b->plan->variables);
    const size_t end = b->kinds.count + ODL_MOST_KINDS_OF_SHAPE;
    for (size_t p = 0; p < b->powers.count && b->kinds.count < end; p++) {
        for (size_t f = first; f < b->families.count; f++) {
            const odl_summand term = {.monomial = b->powers.items[p].monomial,
                                      .factor = b->families.items[f].factor};
            if (!may_multiply(b, &b->powers.items[p], &term.factor))
                continue;
            const kind made = {p, f, b->kinds.count,
                               is_own(&term.factor)
                                   ? 0
                                   : odl_summand_cost(&term, variables) +
                                         ODL_INNER_COST * (double)odl_inner_count(&term.factor)};
            ODL_APPEND(b->kinds, made, b->arena);
        }
    }
}

static int by_cost(const void *first, const void *second) {
    const kind *a = first, *b = second;
    return a->cost != b->cost ? (a->cost > b->cost) - (a->cost < b->cost)
                              : (a->order > b->order) - (a->order < b->order);
}

static void find_steps(const builder *b, const odl_factor *factor, odl_inner_values *steps) {
    for (size_t k = 0; k < ODL_MOST_INNER; k++)
        steps[k] = k < odl_inner_count(factor)
                       ? odl_inner_values_of(factor->shape->rule.inner[k],
                                             b->extents[factor->variables[0]],
                                             b->extents[factor->variables[1]])
                       : (odl_inner_values){.count = 1};
}

/* With its derivatives. NULL where it is not defined. */
static double *evaluate(const builder *b, const odl_factor *factor, const odl_inner_values *steps) {
    const odl_point_set points = b->plan->points;
    double *values =
        odl_arena_reserve(b->arena, (1 + odl_inner_count(factor)) * points.count * sizeof(double));
    if (!values || !odl_factor_evaluate(factor, points, values))
        return NULL;
    for (size_t k = 0; k < odl_inner_count(factor); k++) {
        odl_factor moved = *factor;
        double *slopes = values + (1 + k) * points.count;
        moved.inner[k] = odl_inner_move(&steps[k], factor->inner[k], ODL_INNER_DIFFERENCE);
        if (!odl_factor_evaluate(&moved, points, slopes))
            return NULL;
        for (size_t p = 0; p < points.count; p++)
            slopes[p] = (slopes[p] - values[p]) / ODL_INNER_DIFFERENCE;
    }
    return values;
}

static void evaluate_family(const builder *b, family *f) {
    f->is_evaluated = true;
    find_steps(b, &f->factor, f->steps);
    for (size_t k = 0; k < f->steps[0].count * f->steps[1].count; k++) {
        setting made = {f->factor, NULL};
        made.factor.inner[0] = odl_inner_value(&f->steps[0], k % f->steps[0].count);
        made.factor.inner[1] = odl_inner_value(&f->steps[1], k / f->steps[0].count);
        if ((made.values = evaluate(b, &made.factor, f->steps)))
            ODL_APPEND(f->settings, made, b->arena);
    }
}

static void add_entry(builder *b, odl_library_entry entry, power *p, const double *factors) {
    const odl_point_set points = b->plan->points;
    if (!p->values && (p->values = ODL_NEW(b->arena, double, points.count)))
        odl_monomial_evaluate(&p->monomial, points, p->values);
    entry.term.monomial = p->monomial;
    entry.column = b->library.columns.count;
    ODL_APPEND(b->library.entries, entry, b->arena);
    for (size_t k = 0; k < entry.width; k++) {
        const odl_library_column column = {p->values, factors + k * points.count};
        ODL_APPEND(b->library.columns, column, b->arena);
    }
}

static void add_kind(builder *b, kind k) {
    family *f = &b->families.items[k.family];
    if (!f->is_evaluated)
        evaluate_family(b, f);
    for (const setting *s = f->settings.items; s && s < f->settings.items + f->settings.count; s++)
        add_entry(b,
                  (odl_library_entry){{.factor = s->factor},
                                      .width = 1 + odl_inner_count(&s->factor),
                                      .steps = {f->steps[0], f->steps[1]}},
                  &b->powers.items[k.power], s->values);
}

/* The factor of a term in use, at its fitted values. */
static void add_in_use(builder *b, const odl_summand *term) {
    odl_library_entry entry = {*term, .width = 1, .is_in_use = true};
    find_steps(b, &term->factor, entry.steps);
    const double *values = evaluate(b, &term->factor, entry.steps);
    for (size_t p = 0; values && p < b->powers.count; p++)
        if (may_multiply(b, &b->powers.items[p], &term->factor))
            add_entry(b, entry, &b->powers.items[p], values);
    entry.width += odl_inner_count(&term->factor);
    if (values && odl_factor_uses(b->plan->in_use, &term->factor) == 1)
        add_entry(b, entry, &(power){term->monomial, .values = NULL}, values);
}

static odl_tier tier_of(const builder *b, kind k) {
    const odl_factor *factor = &b->families.items[k.family].factor;
    return is_own(factor)                                      ? ODL_POLYNOMIALS
           : odl_inner_count(factor) > 0                       ? ODL_ALL_SHAPES
           : factor->shape || b->powers.items[k.power].divides ? ODL_FIXED_SHAPES
                                                               : ODL_POLYNOMIALS;
}

/* The user's terms take no other's place. The factors that are in use count as fixed. */
static void add_tier(builder *b, odl_tier tier) {
    const odl_formulas in_use = b->plan->in_use;
    size_t end = b->library.columns.count +
                 (tier == ODL_ALL_SHAPES ? ODL_MOST_COLUMNS : ODL_MOST_PLAIN_COLUMNS);
    for (size_t k = 0; k < b->kinds.count && b->library.columns.count < end; k++) {
        const size_t before = b->library.columns.count;
        if (tier_of(b, b->kinds.items[k]) == tier)
            add_kind(b, b->kinds.items[k]);
        end += is_own(&b->families.items[b->kinds.items[k].family].factor)
                   ? b->library.columns.count - before
                   : 0;
    }
    for (size_t k = 0; tier == ODL_FIXED_SHAPES && k < in_use.count; k++)
        if (odl_inner_count(&in_use.items[k].factor) > 0 && odl_factor_owner(in_use, k) == k &&
            suits(b, &in_use.items[k].factor))
            add_in_use(b, &in_use.items[k]);
}

odl_library odl_library_create(const odl_library_plan *plan, odl_arena *arena) {
    builder b = {.plan = plan, .arena = arena};
    const family plain = {0};
    find_extents(&b);
    list_powers(&b, plan->degree > 2 ? plan->degree : 2);
    if (plan->may_divide)
        list_quotients(&b);
    ODL_APPEND(b.families, plain, arena);
    list_kinds(&b, 0);
    for (size_t k = 0; k < plan->shapes->list.count; k++) {
        const size_t first = b.families.count;
        list_families(&b, &plan->shapes->list.items[k]);
        list_kinds(&b, first);
    }
    if (arena->failed)
        return b.library;
    qsort(b.kinds.items, b.kinds.count, sizeof *b.kinds.items, by_cost);
    for (size_t tier = 0; tier < ODL_TIERS; tier++) {
        add_tier(&b, (odl_tier)tier);
        b.library.tier_ends[tier] = b.library.entries.count;
    }
    return b.library;
}

odl_library odl_library_of_terms(const odl_library_plan *plan, odl_formulas terms,
                                 odl_arena *arena) {
    builder b = {.plan = plan, .arena = arena};
    const double *zeros = ODL_NEW(arena, double, ((1 + ODL_MOST_INNER) * plan->points.count));
    /* Most terms are plain ones that many subsets have. */
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    find_extents(&b);
    for (size_t k = 0; !arena->failed && k < terms.count; k++) {
        const odl_summand *term = &terms.items[k];
        const bool is_fixed = odl_inner_count(&term->factor) == 0;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): GLib's way to keep a number */
        void *key = GSIZE_TO_POINTER(odl_summand_key(term));
        const size_t twin = GPOINTER_TO_SIZE(g_hash_table_lookup(known, key)) - 1;
        odl_library_entry entry = {*term, .width = 1};
        if (is_fixed && twin < b.library.entries.count) {
            entry.column = b.library.entries.items[twin].column;
            ODL_APPEND(b.library.entries, entry, arena);
            continue;
        }
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): likewise */
        g_hash_table_insert(known, key, GSIZE_TO_POINTER(k + 1));
        entry.width +=
            odl_factor_uses(plan->in_use, &term->factor) > 0 ? 0 : odl_inner_count(&term->factor);
        find_steps(&b, &term->factor, entry.steps);
        const double *values = evaluate(&b, &term->factor, entry.steps);
        add_entry(&b, entry, &(power){term->monomial, .values = NULL}, values ? values : zeros);
    }
    return b.library;
}
