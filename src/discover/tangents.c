#include "discover/tangents.h"

#include "base/numbers.h"
#include "discover/tuning.h"

/* constant + slopes . x */
typedef struct tangent {
    double constant, slopes[ODL_DISCOVER_MAX_VARIABLES];
} tangent;

/* The mean of the points, and then for each variable, that less and plus its standard deviation. */
static odl_point_set star_of(odl_point_set points, size_t variables, odl_arena *arena) {
    const size_t count = 1 + 2 * variables;
    const odl_point_set star = {count, ODL_NEW(arena, double, (variables * count))};
    for (size_t v = 0; star.values && v < variables; v++) {
        const double *seen = points.values + v * points.count;
        const double deviation = sqrt(odl_variance_of(seen, points.count));
        double *x = star.values + v * count;
        odl_fill(x, odl_mean_of(seen, points.count), count);
        x[1 + 2 * v] -= deviation;
        x[2 + 2 * v] += deviation;
    }
    return star;
}

/* By central differences, from a term's values at the star. */
static tangent tangent_of(const double *values, odl_point_set star, size_t variables) {
    tangent made = {values[0], {0}};
    for (size_t v = 0; v < variables; v++) {
        const double *x = star.values + v * star.count;
        const double rise = values[2 + 2 * v] - values[1 + 2 * v];
        made.slopes[v] = rise == 0 ? 0 : rise / (x[2 + 2 * v] - x[1 + 2 * v]);
        made.constant -= made.slopes[v] * x[0];
    }
    return made;
}

/* It overwrites the term's `values` at the points. */
static bool follows(const tangent *line, double *values, odl_point_set points, size_t variables) {
    const double variance = odl_variance_of(values, points.count);
    for (size_t v = 0; v < variables; v++)
        odl_add_scaled(values, -line->slopes[v], points.values + v * points.count, points.count);
    return odl_variance_of(values, points.count) < ODL_STRAIGHT_SHARE * variance;
}

static void gather(odl_formulas *formulas, odl_summand term, odl_arena *arena) {
    for (size_t k = 0; k < formulas->count; k++) {
        odl_summand *other = &formulas->items[k];
        if (other->slot == term.slot && odl_same_term(other, &term)) {
            other->coefficient += term.coefficient;
            return;
        }
    }
    if (term.coefficient != 0)
        ODL_APPEND(*formulas, term, arena);
}

static void gather_line(odl_formulas *formulas, const tangent *line, size_t slot,
                        odl_arena *arena) {
    gather(formulas, (odl_summand){.slot = slot, .coefficient = line->constant}, arena);
    for (size_t v = 0; v < ODL_DISCOVER_MAX_VARIABLES; v++) {
        odl_summand term = {.slot = slot, .coefficient = line->slopes[v]};
        term.monomial.powers[v] = 1;
        gather(formulas, term, arena);
    }
}

odl_formulas odl_formulas_straightened(odl_formulas formulas, size_t variables,
                                       odl_point_set points, odl_arena *arena) {
    const odl_point_set star = star_of(points, variables, arena);
    odl_formulas made = {0};
    for (size_t k = 0; k < formulas.count; k++) {
        const odl_summand *term = &formulas.items[k];
        const double *at_star = odl_summand_values(*term, star, arena);
        double *at_points = odl_summand_values(*term, points, arena);
        if (arena->failed)
            break;
        const tangent line = tangent_of(at_star, star, variables);
        if (!odl_is_polynomial(term, 1) && follows(&line, at_points, points, variables))
            gather_line(&made, &line, term->slot, arena);
        else
            gather(&made, *term, arena);
    }
    return made;
}
