#include "system/network_field.h"

#include "kernel/kernels.h"

typedef struct network_field {
    odl_field field;
    const odl_network_kernels *kernels;
    odl_packed *packed;
    size_t first, end; /* of the network's weights among the parameters */
} network_field;

static const network_field *network_of(const odl_field *field) {
    return (const network_field *)field;
}

static void *create_work(const odl_field *field, size_t lanes, odl_arena *arena) {
    return network_of(field)->kernels->create_scratch(network_of(field)->packed, lanes, arena);
}

static size_t saved_bytes(const odl_field *field, size_t lanes) {
    return network_of(field)->kernels->saved_bytes(network_of(field)->packed, lanes);
}

static bool evaluate(const odl_field *field, void *work, const odl_points *at, void *saved,
                     double *results) {
    const network_field *network = network_of(field);
    network->kernels->forward(network->packed, work, at->lanes, at->states, at->inputs, saved,
                              results);
    return true;
}

static bool linearise(const odl_field *field, void *work, size_t lanes, const void *saved,
                      size_t lane, const odl_jacobians *jacobians) {
    const network_field *network = network_of(field);
    double *rows = jacobians->by_parameter;
    network->kernels->linearise(network->packed, work, lanes, saved, lane, jacobians->by_state,
                                rows ? rows + network->first : NULL, jacobians->stride);
    const bool has_others = network->end - network->first < field->parameters;
    for (size_t r = 0; rows && has_others && r < field->results; r++, rows += jacobians->stride) {
        odl_fill(rows, 0, network->first);
        odl_fill(rows + network->end, 0, field->parameters - network->end);
    }
    return true;
}

static void vjp(const odl_field *field, void *work, size_t lanes, const void *saved,
                const double *result_adjoints, double *state_adjoints) {
    const network_field *network = network_of(field);
    network->kernels->backward(network->packed, work, lanes, saved, result_adjoints,
                               state_adjoints);
}

static void drain_gradient(const odl_field *field, void *work, double *gradient) {
    const network_field *network = network_of(field);
    network->kernels->drain_gradient(network->packed, work, gradient + network->first);
}

static void set(const odl_field *field, const double *parameters, double factor) {
    const network_field *network = network_of(field);
    network->kernels->pack(network->packed, parameters + network->first, factor);
}

static size_t ledger_rows(const odl_field *field) {
    const network_field *network = network_of(field);
    return network->kernels->pull ? network->kernels->ledger_rows(network->packed) : 0;
}

static size_t list_factors(const odl_field *field, odl_factors *factors) {
    const network_field *network = network_of(field);
    network->kernels->list_factors(network->packed, (odl_factors){.column = network->first},
                                   factors);
    return network->end - network->first;
}

static void pull(const odl_field *field, const odl_pull *pass) {
    network_of(field)->kernels->pull(network_of(field)->packed, pass);
}

const odl_call *odl_lone_network(const odl_graph *graph, odl_function function) {
    const odl_node first = graph->nodes[function.nodes[0]];
    if (first.op != ODL_OP_NETWORK)
        return NULL;
    const odl_call *call = &graph->calls[first.a];
    bool alone = call->results == function.count && call->arguments.count >= graph->states;
    for (size_t i = 0; alone && i < function.count; i++)
        alone = function.nodes[i] == call->first_result + i;
    for (size_t i = 0; alone && i < call->arguments.count; i++) {
        const odl_node argument = graph->nodes[call->arguments.nodes[i]];
        alone = i < graph->states ? argument.op == ODL_OP_STATE && argument.a == i
                                  : argument.op == ODL_OP_INPUT && argument.a == i - graph->states;
    }
    return alone ? call : NULL;
}

const odl_field *odl_network_field(odl_field sizes, const odl_call *call, odl_precision precision,
                                   odl_arena *arena) {
    static const odl_field_methods methods = {
        create_work,    saved_bytes, evaluate,    linearise,    vjp,
        drain_gradient, set,         ledger_rows, list_factors, pull};
    const odl_network_kernels *kernels = odl_kernels_in_use()->networks[precision];
    sizes.methods = &methods;
    const odl_layout layout = odl_call_layout(call);
    const network_field made = {sizes, kernels, kernels->create(&layout, sizes.states, arena),
                                call->first_parameter, call->first_parameter + call->parameters};
    return odl_arena_copy(arena, &made, 1, sizeof made);
}
