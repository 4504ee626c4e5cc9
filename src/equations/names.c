/* What each name means, and what its value depends on. */
#include "base/numbers.h"
#include "equations/reader.h"

static odl_status require_state(const odl_equations *equations, const odl_symbol *symbol, size_t at,
                                odl_error *error) {
    if (symbol->kind == ODL_SYMBOL_STATE)
        return ODL_OK;
    odl_suggestion suggestion = {.misspelt = symbol->name};
    odl_suggestion_consider_symbols(&suggestion, equations, 1U << ODL_SYMBOL_STATE);
    return ODL_MISTAKE(equations, at, error, "%s is not a state, since no line begins with %s'%s",
                       symbol->name, symbol->name, odl_suggestion_text(&suggestion));
}

static odl_status classify(odl_equations *equations, odl_error *error) {
    static const unsigned depends[ODL_SYMBOL_STATE + 1] = {[ODL_SYMBOL_INPUT] = ODL_ON_INPUTS,
                                                           [ODL_SYMBOL_TIME] = ODL_ON_INPUTS,
                                                           [ODL_SYMBOL_PARAMETER] =
                                                               ODL_ON_PARAMETERS,
                                                           [ODL_SYMBOL_STATE] = ODL_ON_STATES};
    for (size_t s = 0; s < equations->symbols.count; s++) {
        odl_symbol *symbol = &equations->symbols.items[s];
        if (odl_is_given(symbol->start))
            ODL_TRY(require_state(equations, symbol, symbol->start_at, error));
        if (symbol->kind == ODL_SYMBOL_INPUT && strcmp(symbol->name, "t") == 0)
            symbol->kind = ODL_SYMBOL_TIME;
        if (symbol->kind == ODL_SYMBOL_INPUT && strcmp(symbol->name, "pi") == 0)
            symbol->kind = ODL_SYMBOL_PI;
        symbol->depends = depends[symbol->kind];
    }
    for (size_t d = 0; d < equations->doses.count; d++) {
        const odl_dose *dose = &equations->doses.items[d];
        ODL_TRY(require_state(equations, &equations->symbols.items[dose->state], dose->state_at,
                              error));
    }
    return ODL_OK;
}

/* A depth-first search that lists symbols after those that they read. */
typedef struct sorting {
    odl_equations *equations;
    bool at_start; /* where a state stands for its start */
    odl_indices *order;
    size_t *next_terms; /* [symbols]: how many of each one's have been followed */
    enum { UNSEEN, OPEN, LISTED } * marks;
    size_t *path;
} sorting;

static odl_expression expression_of(const sorting *s, size_t symbol) {
    const odl_symbol *named = &s->equations->symbols.items[symbol];
    return named->kind != ODL_SYMBOL_STATE ? named->value
           : s->at_start                   ? named->start
                                           : (odl_expression){0};
}

static odl_status list_from(const sorting *s, size_t root, odl_error *error) {
    odl_equations *equations = s->equations;
    s->path[0] = root;
    for (size_t depth = 1; depth > 0;) {
        const size_t symbol = s->path[depth - 1];
        const odl_expression expression = expression_of(s, symbol);
        const size_t next = expression.first + s->next_terms[symbol]++;
        s->marks[symbol] = next < expression.end ? OPEN : LISTED;
        if (s->marks[symbol] == LISTED) {
            if (odl_is_given(expression))
                ODL_APPEND(*s->order, symbol, &equations->arena);
            depth--;
            continue;
        }
        const odl_term *term = &equations->terms.items[next];
        if (term->kind == ODL_TERM_NAME && s->marks[term->index] == OPEN)
            return ODL_MISTAKE(equations, term->at, error, "%s%s depends on itself%s%s",
                               s->at_start ? "the start of " : "",
                               equations->symbols.items[term->index].name,
                               term->index == symbol ? "" : ", by way of ",
                               term->index == symbol ? "" : equations->symbols.items[symbol].name);
        if (term->kind == ODL_TERM_NAME && s->marks[term->index] == UNSEEN)
            s->path[depth++] = term->index;
    }
    return ODL_OK;
}

static odl_status sort(odl_equations *equations, bool at_start, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t count = equations->symbols.count;
    const sorting s = {equations,
                       at_start,
                       at_start ? &equations->start_order : &equations->order,
                       ODL_NEW(&arena, size_t, count),
                       odl_arena_take(&arena, count, sizeof *s.marks),
                       ODL_NEW(&arena, size_t, count)};
    for (size_t root = 0; !arena.failed && root < count; root++)
        if (s.marks[root] == UNSEEN &&
            (!at_start || equations->symbols.items[root].kind == ODL_SYMBOL_STATE))
            ODL_TRY(list_from(&s, root, error));
    return arena.failed || equations->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

/* Leaves in stack[0] what the expression depends on. A switch at a state's value would need the
 * solver to find its time. */
static odl_status trace(const odl_equations *equations, odl_expression expression, unsigned *stack,
                        odl_error *error) {
    size_t depth = 0;
    for (size_t k = expression.first; k < expression.end; k++) {
        const odl_term *term = &equations->terms.items[k];
        unsigned depends = term->kind == ODL_TERM_NAME
                               ? equations->symbols.items[term->index].depends
                           : term->kind == ODL_TERM_NETWORK ? ODL_ON_NETWORKS
                                                            : 0;
        for (size_t left = odl_term_operands(equations, term); left > 0; left--)
            depends |= stack[--depth];
        stack[depth++] = depends;
        if (term->kind == ODL_TERM_OPERATION && odl_op_compares(term->op) &&
            depends & ODL_ON_STATES)
            return ODL_MISTAKE(equations, term->at, error,
                               "a comparison cannot depend on a state; use min, max or tanh");
    }
    return ODL_OK;
}

static odl_status trace_all(odl_equations *equations, unsigned *stack, odl_error *error) {
    for (size_t k = 0; k < equations->order.count; k++) {
        odl_symbol *symbol = &equations->symbols.items[equations->order.items[k]];
        ODL_TRY(trace(equations, symbol->value, stack, error));
        symbol->depends = stack[0];
        if (symbol->kind == ODL_SYMBOL_CONSTANT && symbol->depends != 0)
            return ODL_MISTAKE(equations, symbol->at, error,
                               "the constant %s depends on a name that is not a constant",
                               symbol->name);
        if (symbol->depends == ODL_ON_PARAMETERS)
            ODL_APPEND(equations->derived, equations->order.items[k], &equations->arena);
    }
    for (size_t i = 0; i < equations->states.count; i++) {
        ODL_TRY(trace(equations, odl_state_symbol(equations, i)->value, stack, error));
        ODL_TRY(trace(equations, odl_state_symbol(equations, i)->start, stack, error));
    }
    for (size_t m = 0; m < equations->measurements.count; m++) {
        ODL_TRY(trace(equations, equations->measurements.items[m].mean, stack, error));
        ODL_TRY(trace(equations, equations->measurements.items[m].deviation, stack, error));
    }
    return ODL_OK;
}

/* A network has one set of arguments, so it cannot take the states and their starts too. */
static odl_status check_starts(const odl_equations *equations, odl_error *error) {
    const unsigned both = ODL_ON_STATES | ODL_ON_NETWORKS;
    for (size_t k = 0; k < equations->start_order.count; k++) {
        const odl_symbol *symbol = &equations->symbols.items[equations->start_order.items[k]];
        if ((symbol->depends & both) == both)
            return ODL_MISTAKE(equations, symbol->at, error,
                               "%s depends on a network and on states, so no start can use it",
                               symbol->name);
    }
    return ODL_OK;
}

odl_status odl_resolve_names(odl_equations *equations, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    unsigned *stack = ODL_NEW(&arena, unsigned, equations->terms.count);
    if (!stack)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(classify(equations, error));
    ODL_TRY(sort(equations, false, error));
    ODL_TRY(sort(equations, true, error));
    ODL_TRY(trace_all(equations, stack, error));
    ODL_TRY(check_starts(equations, error));
    if (equations->states.count == 0)
        return ODL_MISTAKE(equations, 0, error,
                           "the equations have no state; give one its slope, as in x' = -k*x");
    return equations->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
