#include "discover/formulas.h"

#include "base/numbers.h"
#include "discover/tuning.h"

bool odl_same_factor(const odl_factor *a, const odl_factor *b) {
    return a->shape == b->shape && memcmp(a->variables, b->variables, sizeof a->variables) == 0 &&
           a->inner[0] == b->inner[0] && a->inner[1] == b->inner[1];
}

bool odl_same_term(const odl_summand *a, const odl_summand *b) {
    return odl_same_factor(&a->factor, &b->factor) &&
           memcmp(&a->monomial, &b->monomial, sizeof a->monomial) == 0;
}

bool odl_is_polynomial(const odl_summand *term, int degree) {
    for (size_t v = 0; v < ODL_DISCOVER_MAX_VARIABLES; v++)
        degree -= term->monomial.powers[v] < 0 ? INT8_MAX : term->monomial.powers[v];
    return degree >= 0 && !term->factor.shape;
}

size_t odl_factor_owner(odl_formulas formulas, size_t k) {
    size_t owner = 0;
    while (owner < k && !odl_same_factor(&formulas.items[owner].factor, &formulas.items[k].factor))
        owner++;
    return owner;
}

size_t odl_factor_uses(odl_formulas formulas, const odl_factor *factor) {
    size_t uses = 0;
    for (size_t k = 0; k < formulas.count; k++)
        uses += odl_same_factor(&formulas.items[k].factor, factor);
    return uses;
}

size_t odl_count_functions(odl_formulas formulas) {
    size_t count = 0;
    for (size_t k = 0; k < formulas.count; k++)
        count += !odl_is_polynomial(&formulas.items[k], ODL_DISCOVER_MAX_DEGREE);
    return count;
}

bool odl_formulas_are_finite(odl_formulas formulas) {
    for (size_t k = 0; k < formulas.count; k++)
        if (!isfinite(formulas.items[k].coefficient) ||
            !odl_all_finite(formulas.items[k].factor.inner, ODL_MOST_INNER))
            return false;
    return true;
}

static int degree_of(const odl_monomial *monomial) {
    int degree = 0;
    for (size_t v = 0; v < ODL_DISCOVER_MAX_VARIABLES; v++)
        degree += abs(monomial->powers[v]);
    return degree;
}

static size_t shape_number(const odl_summand *term) {
    return term->factor.shape ? term->factor.shape->number : 0;
}

static int compare(const void *first, const void *second) {
    const odl_summand *a = first, *b = second;
    const int orders[] = {(int)a->slot - (int)b->slot,
                          (int)shape_number(a) - (int)shape_number(b),
                          memcmp(a->factor.variables, b->factor.variables, ODL_MOST_OPERANDS),
                          degree_of(&a->monomial) - degree_of(&b->monomial),
                          memcmp(&b->monomial, &a->monomial, sizeof a->monomial),
                          (a->factor.inner[0] > b->factor.inner[0]) -
                              (a->factor.inner[0] < b->factor.inner[0])};
    for (size_t k = 0; k < ODL_COUNT(orders); k++)
        if (orders[k] != 0)
            return orders[k];
    return 0;
}

void odl_formulas_sort(odl_formulas formulas) {
    if (formulas.count > 0)
        qsort(formulas.items, formulas.count, sizeof *formulas.items, compare);
}

odl_formulas odl_formulas_without(odl_formulas formulas, size_t slot, odl_arena *arena) {
    odl_formulas copy = {0};
    for (size_t k = 0; k < formulas.count; k++)
        if (formulas.items[k].slot != slot)
            ODL_APPEND(copy, formulas.items[k], arena);
    return copy;
}

size_t odl_first_parameter(odl_formulas formulas, size_t k) {
    size_t place = k;
    for (size_t j = 0; j < k; j++)
        place +=
            odl_factor_owner(formulas, j) == j ? odl_inner_count(&formulas.items[j].factor) : 0;
    return place;
}

/* The finaliser of SplitMix64, so that sums of keys tell sets apart. */
uint64_t odl_scramble(uint64_t key) {
    key += 0x9E3779B97F4A7C15;
    key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9;
    key = (key ^ key >> 27) * 0x94D049BB133111EB;
    return key ^ key >> 31;
}

uint64_t odl_summand_key(const odl_summand *term) {
    uint64_t words[sizeof term->monomial / sizeof(uint64_t)], key = shape_number(term);
    memcpy(words, &term->monomial, sizeof words);
    for (size_t k = 0; k < ODL_MOST_OPERANDS; k++)
        key = key << 8 | term->factor.variables[k];
    for (size_t k = 0; k < ODL_COUNT(words); k++)
        key = odl_scramble(key) ^ words[k];
    return odl_scramble(key);
}

uint64_t odl_formulas_key(odl_formulas formulas) {
    uint64_t key = odl_first_parameter(formulas, formulas.count);
    for (size_t k = 0; k < formulas.count; k++)
        key += odl_scramble(odl_summand_key(&formulas.items[k]) + formulas.items[k].slot);
    return key;
}

/* A prior in which each degree is less likely than the one before by a fixed factor, and all of a
 * degree's monomials, of which there are (variables + degree - 1 choose degree), are alike. */
double odl_summand_cost(const odl_summand *term, size_t variables) {
    const odl_shape *shape = term->factor.shape;
    const int degree = degree_of(&term->monomial);
    double cost = ODL_TERM_COST + ODL_DEGREE_COST * degree, choices = 1;
    for (int k = 1; k <= degree; k++)
        choices *= ((double)variables + k - 1) / k;
    for (size_t v = 0; v < ODL_DISCOVER_MAX_VARIABLES; v++)
        cost += term->monomial.powers[v] < 0 ? ODL_INVERSE_COST : 0;
    for (size_t k = 0; shape && shape->rule.family && k < shape->operands; k++)
        choices *= (double)variables;
    cost += ODL_INSIDE_COST * (double)odl_inner_count(&term->factor);
    return cost + (shape ? shape->rule.cost : 0) + 2 * log(choices);
}

double odl_formulas_cost(const odl_skeleton *skeleton, odl_formulas formulas) {
    double sum = 0;
    for (size_t k = 0; k < formulas.count; k++) {
        const odl_summand *term = &formulas.items[k];
        double cost = odl_summand_cost(
            term, (size_t)__builtin_popcount(skeleton->slots[term->slot].variables));
        for (const odl_summand *other = formulas.items; other < term; other++)
            if (other->slot != term->slot && odl_same_term(other, term))
                cost = fmin(cost, ODL_REPEAT_COST);
        sum += cost;
    }
    return sum;
}

bool odl_factor_evaluate(const odl_factor *factor, odl_point_set points, double *values) {
    if (!factor->shape) {
        odl_fill(values, 1, points.count);
        return true;
    }
    const double *operands[ODL_MOST_OPERANDS];
    for (size_t k = 0; k < ODL_MOST_OPERANDS; k++)
        operands[k] = points.values + factor->variables[k] * points.count;
    g_autofree double *scratch = g_try_new(double, odl_shape_depth(factor->shape) * points.count);
    return scratch && odl_shape_evaluate(factor->shape, operands, factor->inner, points.count,
                                         scratch, values);
}

void odl_monomial_evaluate(const odl_monomial *monomial, odl_point_set points, double *values) {
    odl_fill(values, 1, points.count);
    for (size_t v = 0; v < ODL_DISCOVER_MAX_VARIABLES; v++) {
        const int power = (int)monomial->powers[v];
        for (int k = 0; k < abs(power); k++) {
            const double *x = points.values + v * points.count;
            for (size_t p = 0; p < points.count; p++)
                values[p] = power > 0 ? values[p] * x[p] : values[p] / x[p];
        }
    }
}

void odl_formulas_evaluate(odl_formulas formulas, odl_point_set points, double *sums,
                           odl_arena *arena) {
    double *powers = ODL_NEW(arena, double, points.count);
    double *factors = ODL_NEW(arena, double, points.count);
    for (size_t k = 0; !arena->failed && k < formulas.count; k++) {
        const odl_summand *term = &formulas.items[k];
        if (!odl_factor_evaluate(&term->factor, points, factors))
            odl_fill(factors, NAN, points.count);
        odl_monomial_evaluate(&term->monomial, points, powers);
        for (size_t p = 0; p < points.count; p++)
            sums[term->slot * points.count + p] += term->coefficient * powers[p] * factors[p];
    }
}

double *odl_summand_values(odl_summand term, odl_point_set points, odl_arena *arena) {
    double *values = ODL_NEW(arena, double, points.count);
    term.slot = 0;
    odl_formulas_evaluate((odl_formulas){&term, 1}, points, values, arena);
    return values;
}

double odl_mean_of(const double *values, size_t count) {
    double mean = 0;
    for (size_t p = 0; p < count; p++)
        mean += values[p] / (double)count;
    return mean;
}

double odl_variance_of(const double *values, size_t count) {
    const double mean = odl_mean_of(values, count);
    double squares = 0;
    for (size_t p = 0; p < count; p++)
        squares += odl_square(values[p] - mean);
    return squares / (double)count;
}

double odl_cancellation_cost(odl_formulas formulas, size_t slots, odl_point_set points,
                             odl_arena *arena) {
    double *sums = ODL_NEW(arena, double, (slots * points.count));
    double cost = 0;
    odl_formulas_evaluate(formulas, points, sums, arena);
    for (size_t k = 0; !arena->failed && k < formulas.count; k++) {
        const double *sum = sums + formulas.items[k].slot * points.count;
        const double *own = odl_summand_values(formulas.items[k], points, arena);
        if (!own)
            break;
        const double ratio = odl_variance_of(own, points.count) * (double)points.count /
                             odl_dot(sum, sum, points.count);
        cost += ratio > 1 && isfinite(ratio) ? ODL_CANCELLATION_COST * log(ratio) : 0;
    }
    return cost;
}
