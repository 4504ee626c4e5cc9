/* From infix to postfix by Dijkstra's shunting yard, which needs no recursion. */
#include "base/numbers.h"
#include "equations/reader.h"

typedef enum precedence { BRACKET, COMPARISON, SUM, PRODUCT, SIGN, POWER } precedence;

typedef struct infix {
    int token;
    precedence precedence;
    odl_op op;
    bool is_swapped, is_denied;
} infix;

static const infix INFIXES[] = {
    {'+', SUM, ODL_OP_ADD, false, false},
    {'-', SUM, ODL_OP_SUBTRACT, false, false},
    {'*', PRODUCT, ODL_OP_MULTIPLY, false, false},
    {'/', PRODUCT, ODL_OP_DIVIDE, false, false},
    {'^', POWER, ODL_OP_POWER, false, false},
    {'<', COMPARISON, ODL_OP_LESS, false, false},
    {'>', COMPARISON, ODL_OP_LESS, true, false},
    {ODL_TOKEN_AT_MOST, COMPARISON, ODL_OP_LESS_OR_EQUAL, false, false},
    {ODL_TOKEN_AT_LEAST, COMPARISON, ODL_OP_LESS_OR_EQUAL, true, false},
    {ODL_TOKEN_EQUAL, COMPARISON, ODL_OP_EQUAL, false, false},
    {ODL_TOKEN_UNEQUAL, COMPARISON, ODL_OP_EQUAL, false, true},
};

/* Each has the name of its row in the table of rules. */
static const odl_op FUNCTIONS[] = {ODL_OP_EXP, ODL_OP_LOG, ODL_OP_SQRT,   ODL_OP_ABS,
                                   ODL_OP_SIN, ODL_OP_COS, ODL_OP_TAN,    ODL_OP_TANH,
                                   ODL_OP_MIN, ODL_OP_MAX, ODL_OP_NETWORK};

static const char *function_name(odl_op op) {
    return op == ODL_OP_NETWORK ? "net" : odl_op_describe(op).name;
}

/* An operator that waits for its right operand, or a bracket for its end. */
typedef struct waiting {
    infix what; /* of a bracket: its function, or ODL_OP_COUNT */
    size_t at;
    size_t first_argument; /* among the yard's */
    size_t argument_at;    /* of the one in hand */
} waiting;

typedef struct yard {
    odl_reader *reader;
    odl_arena *arena;
    size_t depth, brackets;
    waiting stack[ODL_EQUATIONS_MAX_NESTING];
    ODL_LIST(odl_span) arguments; /* of the calls that are open */
} yard;

static void emit(const yard *y, odl_term term) {
    odl_equations *equations = y->reader->equations;
    ODL_APPEND(equations->terms, term, &equations->arena);
}

static void emit_operation(const yard *y, const waiting *w) {
    const odl_term operation = {ODL_TERM_OPERATION, w->what.op, w->what.is_swapped, .at = w->at};
    emit(y, operation);
    if (w->what.is_denied) { /* a != b is (a == b) == 0 */
        emit(y, (odl_term){ODL_TERM_NUMBER, .at = w->at});
        emit(y, operation);
    }
}

/* Takes the token in hand. */
static odl_status push(yard *y, infix what, size_t at) {
    odl_reader *reader = y->reader;
    if (y->depth == ODL_EQUATIONS_MAX_NESTING)
        return ODL_FAIL_AT(reader->equations, at, reader->error, ODL_ERROR_LIMIT,
                           "an expression may nest at most %d deep", ODL_EQUATIONS_MAX_NESTING);
    ODL_TRY(odl_reader_advance(reader));
    y->stack[y->depth++] = (waiting){what, at, y->arguments.count, reader->token.text.at};
    y->brackets += what.precedence == BRACKET;
    return ODL_OK;
}

/* Emits the operators that bind tighter than `bound`. */
static void unwind(yard *y, precedence bound) {
    while (y->depth > 0 && y->stack[y->depth - 1].what.precedence > bound)
        emit_operation(y, &y->stack[--y->depth]);
}

static odl_status open_call(yard *y, const odl_token *name) {
    odl_suggestion suggestion = {.misspelt = name->name};
    for (size_t f = 0; f < ODL_COUNT(FUNCTIONS); f++) {
        if (strcmp(name->name, function_name(FUNCTIONS[f])) == 0)
            return push(y, (infix){.op = FUNCTIONS[f]}, name->text.at);
        odl_suggestion_consider(&suggestion, function_name(FUNCTIONS[f]));
    }
    suggestion.nearest = strcmp(name->name, "ln") == 0 ? "log" : suggestion.nearest;
    return ODL_MISTAKE(y->reader->equations, name->text.at, y->reader->error,
                       "there is no function %s%s", name->name,
                       suggestion.nearest ? odl_suggestion_text(&suggestion)
                                          : "; a product needs its *, and a state no (t)");
}

static odl_status read_name(yard *y, bool *is_complete) {
    odl_reader *reader = y->reader;
    const odl_token name = reader->token;
    ODL_TRY(odl_reader_advance(reader));
    if (reader->token.kind == '(')
        return open_call(y, &name);
    odl_term term = {ODL_TERM_NAME, .at = name.text.at};
    ODL_TRY(odl_reader_symbol(reader, &name, &term.index));
    emit(y, term);
    *is_complete = true;
    return ODL_OK;
}

/* Reads signs and opening brackets, up to and including a number or a name. */
static odl_status read_operand(yard *y) {
    odl_reader *reader = y->reader;
    const odl_token *token = &reader->token;
    for (bool is_complete = false; !is_complete;) {
        if (token->kind == ODL_TOKEN_NUMBER) {
            emit(y, (odl_term){ODL_TERM_NUMBER, .at = token->text.at, .value = token->number});
            return odl_reader_advance(reader);
        }
        if (token->kind == ODL_TOKEN_NAME)
            ODL_TRY(read_name(y, &is_complete));
        else if (token->kind == '(')
            ODL_TRY(push(y, (infix){.op = ODL_OP_COUNT}, token->text.at));
        else if (token->kind == '-')
            ODL_TRY(push(y, (infix){.precedence = SIGN, .op = ODL_OP_NEGATE}, token->text.at));
        else
            ODL_TRY(odl_reader_take(reader, '+', "a number, a name or ("));
    }
    return ODL_OK;
}

/* At a comma or a closing bracket. */
static odl_status end_argument(yard *y) {
    unwind(y, BRACKET);
    waiting *bracket = &y->stack[y->depth - 1];
    const odl_span argument = {bracket->argument_at, y->reader->taken_end};
    ODL_APPEND(y->arguments, argument, y->arena);
    if (y->arena->failed)
        return ODL_OUT_OF_MEMORY(y->reader->error);
    if (y->reader->token.kind == ',' && bracket->what.op == ODL_OP_COUNT)
        return odl_reader_expected(y->reader, "an operator or )");
    ODL_TRY(odl_reader_advance(y->reader));
    bracket->argument_at = y->reader->token.text.at;
    return ODL_OK;
}

static odl_status emit_network(const yard *y, const waiting *call, size_t count) {
    odl_equations *equations = y->reader->equations;
    if (equations->nets.count == ODL_EQUATIONS_MAX_NETWORKS || count > ODL_EQUATIONS_MAX_STATES)
        return ODL_FAIL_AT(equations, call->at, y->reader->error, ODL_ERROR_LIMIT,
                           "there may be at most %d networks, of %d arguments each",
                           ODL_EQUATIONS_MAX_NETWORKS, ODL_EQUATIONS_MAX_STATES);
    const odl_net net = {{call->at, y->reader->taken_end}, count, equations->arguments.count};
    emit(y, (odl_term){ODL_TERM_NETWORK, .index = equations->nets.count, .at = call->at});
    ODL_APPEND(equations->nets, net, &equations->arena);
    for (size_t a = call->first_argument; a < y->arguments.count; a++)
        ODL_APPEND(equations->arguments, y->arguments.items[a], &equations->arena);
    return ODL_OK;
}

static odl_status close_bracket(yard *y) {
    ODL_TRY(end_argument(y));
    const waiting call = y->stack[--y->depth];
    const size_t count = y->arguments.count - call.first_argument;
    const odl_op op = call.what.op;
    if (op == ODL_OP_NETWORK) {
        ODL_TRY(emit_network(y, &call, count));
    } else if (op != ODL_OP_COUNT) {
        const bool is_unary = odl_op_describe(op).operands == 1;
        if (is_unary != (count == 1))
            return ODL_MISTAKE(y->reader->equations, call.at, y->reader->error, "%s takes %s",
                               function_name(op),
                               is_unary ? "one argument" : "two arguments or more");
        for (size_t k = !is_unary; k < count; k++)
            emit_operation(y, &call);
    }
    y->arguments.count = call.first_argument;
    y->brackets--;
    return ODL_OK;
}

static odl_status push_infix(yard *y, infix what) {
    const odl_reader *reader = y->reader;
    unwind(y, what.precedence);
    if (what.precedence == COMPARISON && y->depth > 0 &&
        y->stack[y->depth - 1].what.precedence == COMPARISON)
        return ODL_MISTAKE(reader->equations, reader->token.text.at, reader->error,
                           "comparisons do not chain; multiply them, as in (a < b)*(b < c)");
    if (what.precedence != POWER) /* which alone groups to the right */
        unwind(y, what.precedence - 1);
    return push(y, what, reader->token.text.at);
}

/* After an operand: closing brackets, and then an operator or a comma, if it goes on. */
static odl_status read_operator(yard *y, bool *goes_on) {
    const odl_reader *reader = y->reader;
    const odl_token *token = &reader->token;
    while (token->kind == ')' && y->brackets > 0)
        ODL_TRY(close_bracket(y));
    *goes_on = true;
    if (token->kind == ',' && y->brackets > 0)
        return end_argument(y);
    for (size_t k = 0; k < ODL_COUNT(INFIXES); k++)
        if (token->kind == INFIXES[k].token)
            return push_infix(y, INFIXES[k]);
    if (token->kind == ODL_TOKEN_NAME || token->kind == ODL_TOKEN_NUMBER || token->kind == '(')
        return odl_reader_expected(reader, "an operator, such as the * of a product");
    *goes_on = false;
    unwind(y, BRACKET);
    if (y->brackets > 0 && token->kind == ODL_TOKEN_END)
        return ODL_MISTAKE(reader->equations, y->stack[y->depth - 1].at, reader->error,
                           "this bracket is not closed on its line");
    return y->brackets > 0 ? odl_reader_expected(reader, "an operator or )") : ODL_OK;
}

odl_status odl_read_expression(odl_reader *reader, odl_expression *expression) {
    ODL_SCOPED_ARENA(arena);
    yard y = {.reader = reader, .arena = &arena};
    const size_t first = reader->equations->terms.count;
    for (bool goes_on = true; goes_on;) {
        ODL_TRY(read_operand(&y));
        ODL_TRY(read_operator(&y, &goes_on));
    }
    *expression = (odl_expression){first, reader->equations->terms.count};
    return reader->equations->arena.failed ? ODL_OUT_OF_MEMORY(reader->error) : ODL_OK;
}
