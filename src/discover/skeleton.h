/* Equations with slots for formulas: the user's, where each net(...) is a slot, or else a slope for
 * each measured column. */
#ifndef ODL_DISCOVER_SKELETON_H
#define ODL_DISCOVER_SKELETON_H

#include "equations/equations.h"

#include <odelock/discover.h>

/* What a formula may read: an argument of some slot. Those with one text are one variable. */
typedef struct odl_variable {
    const char *text; /* in brackets, unless it is a name */
    const char *name; /* NULL if it is not */
    size_t argument;  /* the first that it is, among those of all slots */
    bool is_time;
} odl_variable;

/* Variables, as bits. */
typedef uint32_t odl_variable_set;

typedef struct odl_slot {
    odl_span text;
    odl_variable_set variables;
    bool is_added; /* it is a term of a sum, so a formula needs no brackets there */
} odl_slot;

/* Starts as {0}. */
typedef struct odl_skeleton {
    odl_arena arena;
    odl_equations *equations;
    bool is_free; /* the user gave no equations */
    size_t variable_count, slot_count;
    odl_variable variables[ODL_DISCOVER_MAX_VARIABLES];
    odl_slot *slots;
    const char *suffix; /* keeps the names of new parameters apart from all others */
} odl_skeleton;

void odl_skeleton_release(odl_skeleton *skeleton);

/* `equations` may be NULL. */
odl_status odl_skeleton_create(const odl_equations *equations, const odl_columns *columns,
                               odl_skeleton *skeleton, odl_error *error);

#endif
