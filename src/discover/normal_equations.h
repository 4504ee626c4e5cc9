/* Least squares on a subset of a regression's groups of columns, whose
 *
 *     cost = weight log(sum of squares + floor) + the groups' penalties
 *
 * One Cholesky factor solves a subset, and tells what every other group would add to it. */
#ifndef ODL_DISCOVER_NORMAL_EQUATIONS_H
#define ODL_DISCOVER_NORMAL_EQUATIONS_H

#include "base/arena.h"
#include "base/numbers.h"
#include "discover/tuning.h"
#include "optim/gram.h"

#include <odelock/discover.h>

enum {
    ODL_WIDEST_GROUP = 3,
    ODL_WIDEST_SUBSET = ODL_DISCOVER_MAX_TERMS * ODL_WIDEST_GROUP,
    ODL_MOST_GROUPS_AT_ONCE = 128,
};

typedef struct odl_regression {
    size_t rows, stride;
    size_t target;  /* a column, after those of the groups */
    double *design; /* [rows][stride], each column of length 1 or 0 */
    double *scales; /* [stride]: what each column was multiplied by */
    double floor;
    double cells; /* that the rows are sums of */
} odl_regression;

/* A term's column, and then its derivatives by steps of its inner parameters. */
typedef struct odl_group {
    size_t column, width;
    double penalty; /* infinite to leave it out */
    uint64_t kind;  /* alike for those that differ in their inner parameters alone */
} odl_group;

typedef struct odl_subset {
    size_t count, size; /* of its groups, and of their columns */
    uint32_t groups[ODL_DISCOVER_MAX_TERMS];
    double cost;
    double misfit; /* its first part */
} odl_subset;

typedef struct odl_solved_subset {
    odl_subset subset;
    double values[ODL_DISCOVER_MAX_TERMS][ODL_WIDEST_GROUP]; /* a coefficient, and then the steps */
} odl_solved_subset;

static inline double odl_step_length(const double *values) {
    return odl_larger(fabs(values[1]), fabs(values[2]));
}

typedef struct odl_normal_equations {
    const odl_regression *regression;
    const odl_group *groups;
    double weight;
    const odl_array_kernels *kernels;
    odl_arena *arena;
    double **gram; /* [stride]: its rows, each NULL until it is needed. NULL to keep none. */
    double *bands; /* [ODL_WIDEST_GROUP][stride]: its diagonal, and those beside it */

    /* Of the subset in hand. */
    size_t columns[ODL_WIDEST_SUBSET], size;
    double *factor;  /* [size][width]: its Cholesky factor, and then other columns solved by that */
    double *left;    /* like `bands`, of what the subset leaves of each column */
    double *overlap; /* [stride]: of that with what it leaves of the target */
    double scratch[8 * ODL_WIDEST_SUBSET];
} odl_normal_equations;

/* The caller checks the arena, which later calls use too. */
odl_normal_equations odl_normal_equations_create(const odl_regression *regression,
                                                 const odl_group *groups, double weight,
                                                 odl_arena *arena);

/* Prepares for subsets that have these groups, in one pass over the design. */
void odl_normal_equations_expect(odl_normal_equations *normal, const uint32_t *groups,
                                 size_t count);

double odl_subset_penalty(const odl_normal_equations *normal, const odl_subset *subset);
void odl_subset_set_cost(const odl_normal_equations *normal, odl_subset *subset, double squares);

/* The values are in the columns' own units. The cost is infinite if there are none. */
odl_solved_subset odl_subset_solve(odl_normal_equations *normal, odl_subset subset);

/* Likewise for one subset of all these groups. */
odl_solved_subset odl_groups_solve(const odl_regression *regression, const odl_group *groups,
                                   size_t count, double weight);

/* Finds what the subset leaves of each column. False if its own depend on each other. */
bool odl_subset_project(odl_normal_equations *normal, const odl_subset *subset);

/* Rounding hides a sum of squares that is far below those of the coefficients. */
static inline double odl_with_floor(const odl_normal_equations *n, double squares,
                                    double coefficient_squares) {
    return fmax(squares, 0) + n->regression->floor + ODL_ROUNDING * coefficient_squares;
}

/* What a group would take off the sum of squares of the projected subset, by an LDL' factorisation
 * of its block. 0 where it depends on the subset, or would step too far. */
static inline double odl_group_gain(const odl_normal_equations *n, const odl_group *group,
                                    double longest_step, double *coefficient) {
    const size_t c = group->column, stride = n->regression->stride;
    const double *a = n->left + c, *b = a + stride, *g = n->overlap + c;
    const double *scales = n->regression->scales + c;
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
            longest_step * fabs(x0 * scales[0]))
            return 0;
    }
    *coefficient = x0;
    return gain;
}

#endif
