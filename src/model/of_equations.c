#include "model/of_equations.h"

#include "base/error.h"
#include "base/numbers.h"
#include "data/data.h"
#include "model/probe.h"
#include "model/uncertainty.h"

static bool graph_suits(const odl_graph *graph, const odl_equations *equations) {
    bool suits = graph->states == equations->states.count &&
                 graph->call_count == equations->nets.count &&
                 graph->block_count >= equations->parameters.count;
    for (size_t k = 0; suits && k < equations->parameters.count; k++)
        suits = graph->blocks[k].role == ODL_SCALAR &&
                strcmp(graph->blocks[k].name, odl_parameter_symbol(equations, k)->name) == 0;
    for (size_t net = 0; suits && net < equations->nets.count; net++) {
        const size_t call = odl_call_of_net(graph, net);
        suits = call < graph->call_count && graph->calls[call].results == 1 &&
                graph->calls[call].arguments.count == equations->nets.items[net].argument_count;
    }
    return suits;
}

odl_status odl_model_adopt_equations(odl_model *model, const odl_equations *equations,
                                     const double *nominal, odl_error *error) {
    const size_t count = odl_nominal_count(equations);
    bool suits = graph_suits(&model->graph, equations) && odl_all_finite(nominal, count);
    for (size_t k = 0; k < count - equations->arguments.count; k++)
        suits &= nominal[k] > 0;
    if (!suits)
        return ODL_FAIL(error, ODL_ERROR_DATA, "the model's \"equations\" do not match its graph");
    model->nominal = odl_arena_copy(&model->arena, nominal, count, sizeof *nominal);
    model->equations = odl_equations_share(equations);
    return model->nominal ? ODL_OK : ODL_OUT_OF_MEMORY(error);
}

bool odl_model_starts_itself(const odl_model *model) {
    return model->equations && odl_equations_given_starts(model->equations) == model->graph.states;
}

odl_status odl_model_opening(const odl_model *model, double origin, double *opening,
                             odl_error *error) {
    const odl_equations *equations = model->equations;
    *opening = 0;
    if (!equations || isnan(equations->start_time))
        return ODL_OK;
    *opening = equations->start_time - origin;
    if (*opening > 0)
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "a series begins at time %g, before the equations' start at %g; write "
                        "x(start) for each series' first row",
                        origin, equations->start_time);
    if (*opening < 0 && equations->starts_at_first_rows)
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "a series begins at time %g, so x(start) and x(%g) are two times, and all "
                        "starts must be at one",
                        origin, equations->start_time);
    return ODL_OK;
}

double *odl_model_switches(const odl_model *model, size_t *count, odl_arena *arena) {
    const odl_node *nodes = model->graph.nodes;
    const size_t time = odl_columns_time_input(&model->columns);
    double *times = NULL;
    *count = 0;
    for (size_t k = 0; model->equations && k < model->graph.node_count; k++) {
        if (!odl_op_compares(nodes[k].op))
            continue;
        const bool is_first = nodes[nodes[k].a].op == ODL_OP_CONSTANT;
        const odl_node *constant = &nodes[is_first ? nodes[k].a : nodes[k].b],
                       *other = &nodes[is_first ? nodes[k].b : nodes[k].a];
        if (constant->op == ODL_OP_CONSTANT && other->op == ODL_OP_INPUT && other->a == time)
            times = odl_arena_append(arena, times, count, &constant->value, sizeof *times);
    }
    if (times)
        odl_sort(times, *count);
    return times;
}

bool *odl_model_timers(const odl_model *model, odl_arena *arena) {
    const odl_graph *graph = &model->graph;
    const size_t time = odl_columns_time_input(&model->columns);
    bool *is_timer = ODL_NEW(arena, bool, graph->parameters);
    bool *is_timed = ODL_NEW(arena, bool, graph->node_count);
    bool *is_compared = ODL_NEW(arena, bool, graph->node_count);
    if (arena->failed || !model->equations)
        return is_timer;
    for (size_t k = 0; k < graph->node_count; k++) {
        const odl_node node = graph->nodes[k];
        is_timed[k] = odl_op_describe(node.op).operands > 0
                          ? is_timed[node.a] || is_timed[node.b]
                          : node.op == ODL_OP_INPUT && node.a == time;
        is_compared[k] = is_timed[k] && odl_op_compares(node.op);
    }
    odl_graph_mark_needed(graph, (odl_function){0}, is_compared);
    for (size_t k = 0; k < graph->node_count; k++)
        if (is_compared[k] && graph->nodes[k].op == ODL_OP_PARAMETER)
            is_timer[graph->nodes[k].a] = true;
    return is_timer;
}

double odl_timer_nudge(const odl_solver *solver, double value, double interval) {
    return solver->step > 0 ? solver->step
                            : cbrt(solver->rtol) * odl_clamp(fabs(value), interval / 10, interval);
}

odl_status odl_estimates_evaluate(const odl_model *model, double *values, double *derivatives,
                                  odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_graph graph;
    const odl_function function = odl_equations_lower_estimates(model->equations, &arena, &graph);
    const odl_probe probe = odl_probe_create(&graph, function, model->parameters, &arena);
    if (arena.failed || !probe.field)
        return arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
    odl_probe_evaluate(&probe, &(odl_jacobians){probe.states, derivatives, graph.parameters});
    odl_copy(values, probe.results, function.count);
    return ODL_OK;
}

odl_status odl_model_estimates(const odl_model *model, odl_estimate *estimates, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_equations *equations = model->equations;
    if (!equations)
        return ODL_OK;
    const size_t count = odl_estimate_count(equations), declared = equations->parameters.count;
    double *values = ODL_NEW(&arena, double, count);
    if (!values)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_estimates_evaluate(model, values, NULL, error));
    for (size_t k = 0; k < count; k++) {
        const size_t symbol =
            k < declared ? equations->parameters.items[k] : equations->derived.items[k - declared];
        const odl_interval known =
            model->uncertainty ? model->uncertainty->intervals[k] : odl_unknown_interval();
        estimates[k] = (odl_estimate){equations->symbols.items[symbol].name,
                                      values[k],
                                      known.se,
                                      known.low,
                                      known.high,
                                      known.status,
                                      known.combination};
    }
    return ODL_OK;
}

char *odl_model_equations(const odl_model *model) {
    return model->equations ? odl_equations_print(model->equations, model->parameters) : NULL;
}
