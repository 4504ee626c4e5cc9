/* Telling the user where the equations are wrong, and what may have been meant. */
#ifndef ODL_EQUATIONS_MISTAKES_H
#define ODL_EQUATIONS_MISTAKES_H

#include "base/error.h"
#include "equations/equations.h"

/* Both count from 1, and a column counts characters. */
typedef struct odl_place {
    size_t line, column;
} odl_place;

odl_place odl_place_of(const odl_equations *equations, size_t at);

/* Puts "NAME, line 3, column 5: " before the error's message. */
void odl_blame_place(const odl_equations *equations, size_t at, odl_error *error);

#define ODL_FAIL_AT(equations, at, error, status, ...)                                             \
    (odl_error_set(error, status, __VA_ARGS__), odl_blame_place(equations, at, error), (status))
#define ODL_MISTAKE(equations, at, error, ...)                                                     \
    ODL_FAIL_AT(equations, at, error, ODL_ERROR_DATA, __VA_ARGS__)

/* The search for the name that a misspelt one is nearest to. Starts as {misspelt}. */
typedef struct odl_suggestion {
    const char *misspelt, *nearest;
    size_t distance;
    char text[ODL_EQUATIONS_MAX_NAME_BYTES + 32];
} odl_suggestion;

void odl_suggestion_consider(odl_suggestion *suggestion, const char *name);

/* Considers the equations' own names of these kinds, which are bits 1 << kind. */
void odl_suggestion_consider_symbols(odl_suggestion *suggestion, const odl_equations *equations,
                                     unsigned kinds);

/* "; did you mean NAME?", or "" if none was near. */
const char *odl_suggestion_text(odl_suggestion *suggestion);

#endif
