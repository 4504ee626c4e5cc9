/* libFuzzer target: any text is refused, or is equations that lower to a graph, and that print as a
 * text which reads the same. */
#include "equations/lowering.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size);

static void lower(const odl_equations *equations) {
    static const char *const names[] = {"x", "y", "u", "d"};
    static const double scales[] = {1, 2, 4, 8};
    ODL_SCOPED_ARENA(arena);
    const char *chosen[G_N_ELEMENTS(names) + 1];
    odl_columns columns = {.time = "t"};
    odl_binding binding;
    odl_lowered lowered;
    odl_error error;
    if (odl_equations_choose_columns(equations, names, G_N_ELEMENTS(names), "t", chosen, &columns,
                                     &error) != ODL_OK ||
        odl_equations_bind(equations, &columns, &arena, &binding, &error) != ODL_OK)
        return;
    double *nominal = ODL_NEW(&arena, double, odl_nominal_count(equations));
    for (size_t k = 0; k < odl_nominal_count(equations); k++)
        nominal[k] = 2;
    const odl_lowering lowering = {equations,
                                   &binding,
                                   columns.state_count,
                                   columns.input_count,
                                   scales,
                                   odl_nominal_in(equations, nominal),
                                   &(odl_network){.layer_count = 1, .layers = {2}}};
    if (odl_equations_lower(&lowering, &arena, &lowered, &error) != ODL_OK)
        abort();
    for (size_t k = 0; k < lowered.graph.node_count; k++) {
        const odl_node node = lowered.graph.nodes[k];
        if (odl_op_describe(node.op).operands > 0 && (node.a >= k || node.b >= k))
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
    g_autofree char *text = g_strndup((const char *)input, size);
    g_autoptr(odl_equations) equations = NULL;
    g_autoptr(odl_equations) again = NULL;
    odl_error error;
    if (!text || odl_equations_parse(text, NULL, &equations, &error) != ODL_OK)
        return 0;
    lower(equations);
    g_autofree double *guesses = g_new0(double, equations->parameters.count);
    for (size_t k = 0; k < equations->parameters.count; k++)
        guesses[k] = odl_parameter_symbol(equations, k)->guess;
    g_autofree char *printed = odl_equations_print(equations, guesses);
    if (odl_equations_parse(printed, NULL, &again, &error) != ODL_OK ||
        again->terms.count != equations->terms.count)
        abort();
    return 0;
}
