/* The subsets of the least cost among many groups of a regression's columns, for each number of
 * columns. A beam of subsets of each size grows by one group at a time, and its best also swap each
 * of theirs for any other. */
#ifndef ODL_DISCOVER_SUBSETS_H
#define ODL_DISCOVER_SUBSETS_H

#include "discover/normal_equations.h"

enum { ODL_WIDEST_BEAM = ODL_MOST_GROUPS_AT_ONCE };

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

typedef struct odl_best_subsets {
    size_t count;
    odl_solved_subset *items; /* by size, and then by cost */
    double first_misfit;      /* of the first seed */
} odl_best_subsets;

/* The caller checks the arena. */
odl_best_subsets odl_subsets_search(const odl_subset_problem *problem, odl_arena *arena);

#endif
