/* The public view of the names and the expressions. */
#include "equations/equations.h"

#include <odelock/expressions.h>

_Static_assert((int)ODL_NAME_OF_STATE == (int)ODL_SYMBOL_STATE, "the kinds are in one order");

odl_name odl_equations_name(const odl_equations *equations, size_t index) {
    if (index >= equations->symbols.count)
        return (odl_name){0};
    const odl_symbol *symbol = &equations->symbols.items[index];
    return (odl_name){symbol->name,  (odl_name_kind)symbol->kind, symbol->at,
                      symbol->guess, symbol->value.first,         symbol->value.end};
}

odl_postfix_step odl_equations_step(const odl_equations *equations, size_t index) {
    static const char *const kinds[] = {
        [ODL_TERM_NUMBER] = "number", [ODL_TERM_NAME] = "name", [ODL_TERM_NETWORK] = "net"};
    if (index >= equations->terms.count)
        return (odl_postfix_step){0};
    const odl_term *term = &equations->terms.items[index];
    return (odl_postfix_step){
        term->kind == ODL_TERM_OPERATION ? odl_op_describe(term->op).name : kinds[term->kind],
        odl_term_operands(equations, term), term->is_swapped, term->index, term->value};
}
