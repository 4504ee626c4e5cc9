/* Reading a text of equations, token by token. */
#ifndef ODL_EQUATIONS_READER_H
#define ODL_EQUATIONS_READER_H

#include "equations/mistakes.h"

/* A token of one character is that character. */
enum {
    ODL_TOKEN_END = 256, /* of a statement */
    ODL_TOKEN_NUMBER,
    ODL_TOKEN_NAME,
    ODL_TOKEN_AT_MOST,
    ODL_TOKEN_AT_LEAST,
    ODL_TOKEN_EQUAL,
    ODL_TOKEN_UNEQUAL,
    ODL_TOKEN_ARROW,
};

typedef struct odl_token {
    int kind;
    odl_span text;
    double number;
    char name[ODL_EQUATIONS_MAX_NAME_BYTES + 1]; /* without its backquotes */
} odl_token;

typedef struct odl_reader {
    odl_equations *equations;
    odl_error *error;
    odl_token token;     /* the first that has not been taken */
    size_t taken_end;    /* of the one before */
    GHashTable *symbols; /* from a name to its symbol's number, plus one */
} odl_reader;

/* Takes the token in hand, and reads the next. */
odl_status odl_reader_advance(odl_reader *reader);

/* Fails with "expected WHAT, but found ...". */
odl_status odl_reader_expected(const odl_reader *reader, const char *what);

/* Takes a token that must be of this kind. */
odl_status odl_reader_take(odl_reader *reader, int kind, const char *what);

/* The number of a name's symbol, which begins as an input. */
odl_status odl_reader_symbol(odl_reader *reader, const odl_token *name, size_t *symbol);

/* Reads up to the first token that cannot go on with the expression. */
odl_status odl_read_expression(odl_reader *reader, odl_expression *expression);

/* Fills in equations that have only their name and text. */
odl_status odl_read_statements(odl_equations *equations, odl_error *error);

/* Likewise, for a text of phrases. */
odl_status odl_read_phrases(odl_equations *equations, odl_error *error);

/* Then finds what depends on what, and refuses what makes no sense. */
odl_status odl_resolve_names(odl_equations *equations, odl_error *error);

#endif
