/* The best subsets among many groups of a regression's columns, for each number of columns, by
 *
 *     cost = weight log(sum of squares + floor) + the groups' penalties
 *
 * A beam of subsets of each size grows by one group at a time, and its best also swap each of
 * theirs for any other. One Cholesky factor tells what every group would add to a subset. */
#ifndef ODL_DISCOVER_SUBSETS_H
#define ODL_DISCOVER_SUBSETS_H

#include "base/arena.h"
#include "base/numbers.h"

#include <odelock/discover.h>

enum { ODL_WIDEST_GROUP = 3, ODL_WIDEST_BEAM = 128 };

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

typedef struct odl_subset_problem {
    const odl_regression *regression;
    size_t group_count;
    const odl_group *groups;
    double weight;
    size_t most, largest; /* groups and columns of a subset */
    size_t beam, kept;    /* subsets of each size, in the search and in its result */

    /* Subsets to begin with. The first `stripped` lose their groups one by one, and may be larger
     * than that. */
    size_t seed_count, stripped;
    const odl_subset *seeds;

    double longest_step; /* of an inner parameter, past which a group is overstretched */
    bool has_one_wide;   /* a subset may have just one group of several columns */
} odl_subset_problem;

typedef struct odl_solved_subset {
    odl_subset subset;
    double values[ODL_DISCOVER_MAX_TERMS][ODL_WIDEST_GROUP]; /* a coefficient, and then the steps */
} odl_solved_subset;

static inline double odl_step_length(const double *values) {
    return odl_larger(fabs(values[1]), fabs(values[2]));
}

typedef struct odl_best_subsets {
    size_t count;
    odl_solved_subset *items; /* by size, and then by cost */
    double first_misfit;      /* of the first seed */
} odl_best_subsets;

/* The caller checks the arena, here and below. */
odl_best_subsets odl_subsets_search(const odl_subset_problem *problem, odl_arena *arena);

/* One subset of all these groups, without a search. */
odl_solved_subset odl_groups_solve(const odl_regression *regression, const odl_group *groups,
                                   size_t count, double weight);

/* The same with just its first `columns`. */
odl_regression odl_regression_narrowed(const odl_regression *regression, size_t columns,
                                       odl_arena *arena);

#endif
