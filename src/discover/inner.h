/* The parameters inside a term's function, and the values at which the search first tries them. */
#ifndef ODL_DISCOVER_INNER_H
#define ODL_DISCOVER_INNER_H

#include <odelock/base.h>

#include <math.h>

/* What an inner parameter is, which tells the values to try it at. */
typedef enum odl_inner_kind {
    ODL_NO_INNER,
    ODL_RATE,      /* of either sign, by the operand */
    ODL_STEEPNESS, /* positive, likewise */
    ODL_FREQUENCY, /* likewise */
    ODL_PHASE,     /* up to pi, since a coefficient has a sign */
    ODL_LEVEL,     /* positive, in the operand's unit */
    ODL_SQUARE_LEVEL,
    ODL_PER_LEVEL, /* the inverse of a level */
    ODL_PER_SQUARE_LEVEL,
    ODL_PER_SECOND_LEVEL, /* that of the second operand */
    ODL_LEVEL_RATIO,      /* the first operand's over the second's */
    ODL_BARRIER,          /* a level that may be many times the operand */
    ODL_CENTRE,           /* within the operand's range */
    ODL_EXPONENT,
    ODL_HILL_EXPONENT,
    ODL_ANYTHING, /* in a user's term */
    ODL_ANYTHING_OF_TWO,
} odl_inner_kind;

/* Whether a fit must keep it above 0. */
bool odl_inner_is_positive(odl_inner_kind kind);

typedef struct odl_extent {
    double low, high;
    size_t cycles; /* the most of a sine that are worth trying over it */
} odl_extent;

/* How many of its own lengths it lies from 0. */
static inline double odl_remoteness(odl_extent e) {
    return e.high > e.low ? fmax(fmax(e.low, -e.high), 0) / (e.high - e.low) : 0;
}

/* The values to try. A step of 1 multiplies the value by exp(stride), or else adds the stride. */
typedef struct odl_inner_values {
    size_t count;
    double first, stride;
    bool by_factors, is_positive;
    bool has_both_signs; /* the second half repeats the first, negated */
} odl_inner_values;

odl_extent odl_extent_of(const double *values, size_t count);

/* For a function of operands with these extents. */
odl_inner_values odl_inner_values_of(odl_inner_kind kind, odl_extent first, odl_extent second);
double odl_inner_value(const odl_inner_values *values, size_t index);
/* A sum takes a value at most half of the way to 0, if all of them are positive. */
double odl_inner_move(const odl_inner_values *values, double value, double steps);

#endif
