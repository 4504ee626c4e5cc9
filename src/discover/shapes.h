/* The functions that a term may have beside its powers: the built-in ones, and the user's terms.
 *
 * A shape is an expression of the language in some operands, which variables fill, and some inner
 * parameters, which are fitted. */
#ifndef ODL_DISCOVER_SHAPES_H
#define ODL_DISCOVER_SHAPES_H

#include "discover/inner.h"
#include "discover/skeleton.h"

enum { ODL_MOST_OPERANDS = 4, ODL_MOST_INNER = 2 };

/* Which variables may fill two operands. */
typedef enum odl_pairing {
    ODL_ONE_OPERAND,
    ODL_ANY_PAIR,
    ODL_UNORDERED_PAIR,
    ODL_DIFFERENT_PAIR,
    ODL_UNORDERED_DIFFERENT_PAIR,
} odl_pairing;

typedef struct odl_shape_rule {
    const char *family; /* NULL for a user's term */
    const char *text;   /* in the operands x and y, and the inner parameters a and b */
    double cost;        /* of naming it, as a deviance */
    int degree;         /* of the powers that it may be multiplied by */
    odl_inner_kind inner[ODL_MOST_INNER];
    odl_pairing pairing;
    bool has_unit_scale;   /* so it means nothing of a variable that is far larger than 1 */
    bool needs_both_signs; /* or else it is a polynomial */
    enum { ODL_SOMETIMES, ODL_NEVER, ODL_ALWAYS } time; /* is its operand */
} odl_shape_rule;

typedef struct odl_shape {
    odl_shape_rule rule;
    size_t number; /* among the shapes, from 1 */
    odl_equations *source;
    odl_phrase phrase;
    size_t operands, inner_count;
    size_t symbols[ODL_MOST_OPERANDS + ODL_MOST_INNER]; /* of the source: the operands', and then
                                                           from ODL_MOST_OPERANDS the parameters' */
    uint8_t variables[ODL_MOST_OPERANDS];               /* that a user's term names */
} odl_shape;

/* Starts as {0}. */
typedef struct odl_shapes {
    odl_arena arena;
    ODL_LIST(odl_shape) list;
} odl_shapes;

void odl_shapes_release(odl_shapes *shapes);

/* Those that the options allow. */
odl_status odl_shapes_create(const odl_discover_options *options, const odl_skeleton *skeleton,
                             const odl_columns *columns, odl_shapes *shapes, odl_error *error);

/* Where a symbol of the source stands in `symbols`, or ODL_NONE for pi. */
size_t odl_shape_role(const odl_shape *shape, size_t symbol);

/* The numbers of scratch that the following needs for each point. */
size_t odl_shape_depth(const odl_shape *shape);

/* values [count], from each operand's [count]. False if there is a pole among the points, or one at
 * which the shape has no value. */
bool odl_shape_evaluate(const odl_shape *shape, const double *const *operands, const double *inner,
                        size_t count, double *scratch, double *values);

#endif
