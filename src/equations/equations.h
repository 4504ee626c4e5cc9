/* Equations as they were written: their names, and their expressions in postfix form.
 *
 * They know nothing of data or scales, and never change once they are read, so models share them.
 * Each `at` is a byte's place in the text. */
#ifndef ODL_EQUATIONS_EQUATIONS_H
#define ODL_EQUATIONS_EQUATIONS_H

#include "expr/graph.h"

#include <glib.h>
#include <odelock/equations.h>

#define ODL_NONE SIZE_MAX

typedef enum odl_term_kind {
    ODL_TERM_NUMBER,
    ODL_TERM_NAME,      /* of the symbol `index` */
    ODL_TERM_OPERATION, /* takes its operands off the stack */
    ODL_TERM_NETWORK,   /* number `index`, which takes its arguments likewise */
} odl_term_kind;

typedef struct odl_term {
    odl_term_kind kind;
    odl_op op;
    bool is_swapped; /* a > b is b < a */
    size_t index, at;
    double value;
} odl_term;

/* The terms [first, end). One that was not given is empty. */
typedef struct odl_expression {
    size_t first, end;
} odl_expression;

static inline bool odl_is_given(odl_expression expression) {
    return expression.end > expression.first;
}

typedef enum odl_symbol_kind {
    ODL_SYMBOL_INPUT, /* any name that no statement declares, but for the next two */
    ODL_SYMBOL_TIME,
    ODL_SYMBOL_PI,
    ODL_SYMBOL_PARAMETER,
    ODL_SYMBOL_CONSTANT,
    ODL_SYMBOL_DEFINITION,
    ODL_SYMBOL_STATE,
} odl_symbol_kind;

/* What a value depends on, as bits. */
enum { ODL_ON_PARAMETERS = 1, ODL_ON_INPUTS = 2, ODL_ON_STATES = 4, ODL_ON_NETWORKS = 8 };

/* Bytes [at, end) of the text. */
typedef struct odl_span {
    size_t at, end;
} odl_span;

typedef struct odl_symbol {
    const char *name;
    odl_symbol_kind kind;
    size_t at;            /* of its declaration, or else of its first use */
    size_t index;         /* among the parameters or the states */
    odl_expression value; /* of a constant or a definition; a state's slope */
    odl_expression start; /* of a state */
    size_t start_at;
    unsigned depends;
    double guess, low, high; /* of a parameter */
    odl_span guess_text;
} odl_symbol;

typedef enum odl_noise { ODL_NORMAL, ODL_LOGNORMAL, ODL_POISSON } odl_noise;

typedef struct odl_measurement {
    const char *column;
    size_t at;
    odl_noise noise;
    odl_expression mean, deviation;
} odl_measurement;

typedef struct odl_dose {
    const char *column;
    size_t at, state_at;
    size_t state; /* a symbol */
} odl_dose;

/* A net(...). */
typedef struct odl_net {
    odl_span text;
    size_t argument_count;
    size_t first_argument; /* among those of all the networks */
} odl_net;

/* An expression that stands alone. */
typedef struct odl_phrase {
    odl_expression expression;
    odl_span text;
} odl_phrase;

typedef ODL_LIST(size_t) odl_indices;

struct odl_equations {
    odl_arena arena;
    const char *name, *text;
    ODL_LIST(odl_term) terms;
    ODL_LIST(odl_symbol) symbols;
    ODL_LIST(odl_measurement) measurements;
    ODL_LIST(odl_dose) doses;
    ODL_LIST(odl_net) nets;
    ODL_LIST(odl_span) arguments; /* of the networks */

    ODL_LIST(odl_phrase) phrases; /* see odl_phrases_parse() */

    /* Symbols. The first two lists are in the order of the text. */
    odl_indices parameters, states;
    odl_indices derived;     /* the definitions that depend on parameters alone */
    odl_indices order;       /* constants and definitions, each after those that it reads */
    odl_indices start_order; /* likewise, with the states whose starts are given among them */

    double start_time;         /* of x(0) = ..., on the data's clock; NaN if there is none */
    bool starts_at_first_rows; /* some start is written x(start) = ... */
};

/* Reads expressions with commas between them, and no statements. All their names are inputs. */
odl_status odl_phrases_parse(const char *text, const char *name, odl_equations **phrases,
                             odl_error *error);

/* Appends a name as the language reads it, in backquotes unless it is a plain word. */
void odl_append_name(GString *text, const char *name);

/* Appends a number with the fewest digits that read back exactly. */
void odl_append_number(GString *text, double value);

/* Another owner of the same equations, which may be NULL. */
odl_equations *odl_equations_share(const odl_equations *equations);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(odl_equations, odl_equations_free)

static inline const odl_symbol *odl_parameter_symbol(const odl_equations *equations, size_t k) {
    return &equations->symbols.items[equations->parameters.items[k]];
}

static inline const odl_symbol *odl_state_symbol(const odl_equations *equations, size_t i) {
    return &equations->symbols.items[equations->states.items[i]];
}

/* How many values a term takes off the stack. */
static inline size_t odl_term_operands(const odl_equations *equations, const odl_term *term) {
    return term->kind == ODL_TERM_NETWORK     ? equations->nets.items[term->index].argument_count
           : term->kind == ODL_TERM_OPERATION ? odl_op_describe(term->op).operands
                                              : 0;
}

/* How many of the states have a start. */
size_t odl_equations_given_starts(const odl_equations *equations);

/* The text with values [parameters] in place of the guesses. Free it with g_free(). */
char *odl_equations_print(const odl_equations *equations, const double *values);

#endif
