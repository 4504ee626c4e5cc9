/* The terms that a slot may take, with their values at the points of a reference.
 *
 * A term with inner parameters is there many times, at values that are a step apart. Beside its own
 * column, each has its derivatives by those steps, so that a regression can move between them. */
#ifndef ODL_DISCOVER_LIBRARY_H
#define ODL_DISCOVER_LIBRARY_H

#include "discover/formulas.h"

/* Its values are those of a monomial times those of a factor, each [points]. */
typedef struct odl_library_column {
    const double *powers, *factors;
} odl_library_column;

typedef struct odl_library_entry {
    odl_summand term;
    size_t column, width;
    odl_inner_values steps[ODL_MOST_INNER];
    /* Its factor is one that the reference's formulas have. Without derivatives it is shared with
     * them; with those it is their term, in that term's slot. */
    bool is_in_use;
} odl_library_entry;

/* Among terms that can bend to fit anything, a few plain ones that only fit together would be lost.
 * So the entries come in tiers, and each tier is searched with those before it. */
typedef enum odl_tier { ODL_POLYNOMIALS, ODL_FIXED_SHAPES, ODL_ALL_SHAPES, ODL_TIERS } odl_tier;

typedef struct odl_library {
    size_t tier_ends[ODL_TIERS]; /* among the entries */
    ODL_LIST(odl_library_entry) entries;
    ODL_LIST(odl_library_column) columns;
} odl_library;

typedef struct odl_library_plan {
    const odl_skeleton *skeleton;
    const odl_shapes *shapes;
    odl_variable_set variables;
    int degree;
    bool may_divide;
    odl_formulas in_use;
    odl_point_set points;
    size_t rows; /* that were measured along those */
} odl_library_plan;

/* Where there are too many terms, it has the cheapest. The caller checks the arena. */
odl_library odl_library_create(const odl_library_plan *plan, odl_arena *arena);

/* An entry for each of these terms, in their order. One that has no value has columns of 0. */
odl_library odl_library_of_terms(const odl_library_plan *plan, odl_formulas terms,
                                 odl_arena *arena);

#endif
