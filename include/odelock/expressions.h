/* Equations taken apart, for a program that wants them in a form of its own, such as a computer
 * algebra system's. The strings live as long as the equations. */
#ifndef ODELOCK_EXPRESSIONS_H
#define ODELOCK_EXPRESSIONS_H

#include <odelock/equations.h>

typedef enum odl_name_kind {
    ODL_NAME_OF_INPUT,
    ODL_NAME_OF_TIME,
    ODL_NAME_OF_PI,
    ODL_NAME_OF_PARAMETER,
    ODL_NAME_OF_CONSTANT,
    ODL_NAME_OF_DEFINITION,
    ODL_NAME_OF_STATE,
} odl_name_kind;

typedef struct odl_name {
    const char *name; /* NULL past the last */
    odl_name_kind kind;
    size_t place;                /* the byte of the text at which it is declared, or first used */
    double value;                /* of a parameter */
    size_t first_step, end_step; /* of its expression, which for a state is the slope */
} odl_name;

/* One step of an expression in postfix form. It takes so many values off a stack, of which the top
 * one is the last, and puts one there. */
typedef struct odl_postfix_step {
    /* "number", "name", "net", or the name of an operation in a model file's graph, such as "add".
     */
    const char *operation;
    size_t operands;
    bool is_swapped; /* its two operands: a > b is "less" of b and a */
    size_t index;    /* of the name, or among the networks */
    double value;    /* of the number */
} odl_postfix_step;

ODL_API odl_name odl_equations_name(const odl_equations *equations, size_t index);
ODL_API odl_postfix_step odl_equations_step(const odl_equations *equations, size_t index);

#endif
