/* A formula for each slot: a sum of terms, each a coefficient times powers of the variables times
 * at most one shape. */
#ifndef ODL_DISCOVER_FORMULAS_H
#define ODL_DISCOVER_FORMULAS_H

#include "discover/shapes.h"

typedef struct odl_monomial {
    int8_t powers[ODL_DISCOVER_MAX_VARIABLES];
} odl_monomial;

/* A shape of some variables. Terms whose factors are equal share their inner parameters. */
typedef struct odl_factor {
    const odl_shape *shape; /* NULL for 1 */
    uint8_t variables[ODL_MOST_OPERANDS];
    double inner[ODL_MOST_INNER];
} odl_factor;

typedef struct odl_summand {
    size_t slot;
    double coefficient;
    odl_monomial monomial;
    odl_factor factor;
} odl_summand;

/* The terms of all slots. */
typedef ODL_LIST(odl_summand) odl_formulas;

/* The variables' values at some points. */
typedef struct odl_point_set {
    size_t count;
    double *values; /* [variables][count] */
} odl_point_set;

static inline size_t odl_inner_count(const odl_factor *factor) {
    return factor->shape ? factor->shape->inner_count : 0;
}

bool odl_same_factor(const odl_factor *a, const odl_factor *b);

/* But for their slots and coefficients. */
bool odl_same_term(const odl_summand *a, const odl_summand *b);

/* Of at most this degree. */
bool odl_is_polynomial(const odl_summand *term, int degree);

/* The first term that has term k's factor, and how many have it. */
size_t odl_factor_owner(odl_formulas formulas, size_t k);
size_t odl_factor_uses(odl_formulas formulas, const odl_factor *factor);

/* The terms that are no polynomials: those with a shape, or that divide. */
size_t odl_count_functions(odl_formulas formulas);

bool odl_formulas_are_finite(odl_formulas formulas);

/* By slot, and then from simple to complex. */
void odl_formulas_sort(odl_formulas formulas);

/* A copy with room to grow, without the terms of `slot`, which may be ODL_NONE. */
odl_formulas odl_formulas_without(odl_formulas formulas, size_t slot, odl_arena *arena);

/* The parameters of formulas are each term's coefficient, and then its inner ones unless an earlier
 * term has them. This gives the place of term k's first, or for k = count, the number of all. */
size_t odl_first_parameter(odl_formulas formulas, size_t k);

/* Hashes of all but the numbers. The first ignores the slot. */
uint64_t odl_summand_key(const odl_summand *term);
uint64_t odl_formulas_key(odl_formulas formulas);
uint64_t odl_scramble(uint64_t key);

/* What naming a term costs, as a deviance, in a slot with so many variables. That leaves out its
 * parameters. */
double odl_summand_cost(const odl_summand *term, size_t variables);

/* Likewise for all terms, of which one that an earlier slot has costs less. */
double odl_formulas_cost(const odl_skeleton *skeleton, odl_formulas formulas);

/* What it costs that terms vary far more than their sums do, as 4 x - 3 sin(x) does. Such pairs can
 * imitate any other term, and a prior that is wide enough for them makes each value less likely.
 * The caller checks the arena. */
double odl_cancellation_cost(odl_formulas formulas, size_t slots, odl_point_set points,
                             odl_arena *arena);

/* Into values [points]. The first returns false where odl_shape_evaluate() does. */
bool odl_factor_evaluate(const odl_factor *factor, odl_point_set points, double *values);
void odl_monomial_evaluate(const odl_monomial *monomial, odl_point_set points, double *values);

/* Adds each slot's formula to sums [slots][points], which become NaN where a shape has no value.
 * The caller checks the arena. */
void odl_formulas_evaluate(odl_formulas formulas, odl_point_set points, double *sums,
                           odl_arena *arena);

/* One term's [points]. The caller checks the arena. */
double *odl_summand_values(odl_summand term, odl_point_set points, odl_arena *arena);

double odl_mean_of(const double *values, size_t count);
double odl_variance_of(const double *values, size_t count);

#endif
