#include "formats/graph_text.h"

#include "base/error.h"
#include "base/numbers.h"

#include <jansson.h>

static json_t *function_to_json(odl_function function) {
    json_t *list = json_array();
    for (size_t i = 0; i < function.count; i++)
        json_array_append_new(list, json_integer((json_int_t)function.nodes[i]));
    return list;
}

static json_t *call_to_json(const odl_call *call) {
    odl_network network = call->network;
    return json_pack("[s{ss so ss sb so sI}]", odl_op_describe(ODL_OP_NETWORK).name, "name",
                     call->name, "layers",
                     function_to_json((odl_function){network.layer_count, network.layers}),
                     "activation", odl_activation_names()[network.activation], "linear_term",
                     network.linear_term, "arguments", function_to_json(call->arguments), "results",
                     (json_int_t)call->results);
}

static json_t *node_to_json(const odl_graph *graph, odl_node node) {
    const odl_op_info op = odl_op_describe(node.op);
    if (node.op == ODL_OP_NETWORK)
        return call_to_json(&graph->calls[node.a]);
    if (node.op == ODL_OP_CONSTANT)
        return json_pack("[sf]", op.name, node.value);
    if (node.op == ODL_OP_PARAMETER)
        return json_pack("[ss]", op.name, graph->blocks[node.b].name);
    return json_pack(op.operands == 2 ? "[sII]" : "[sI]", op.name, (json_int_t)node.a,
                     (json_int_t)node.b);
}

const char *odl_graph_to_text(const odl_model *model, odl_arena *arena) {
    const odl_graph *graph = &model->graph;
    json_t *nodes = json_array();
    for (const odl_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (node->op != ODL_OP_NETWORK || node->b == 0)
            arena->failed |= json_array_append_new(nodes, node_to_json(graph, *node)) != 0;
    json_auto_t *root = json_pack(
        "{ss so so so so so}", "precision", odl_precision_names()[model->precision], "nodes", nodes,
        "slope", function_to_json(model->slope), "outputs", function_to_json(model->outputs),
        "start", function_to_json(model->start), "jump", function_to_json(model->jump));
    char *text = json_dumps(root, JSON_COMPACT);
    arena->failed |= !text;
    const char *kept = odl_arena_copy_text(arena, text);
    free(text);
    return kept;
}

/* The first fault sticks, so a run of reads needs one check. */
typedef struct reader {
    odl_dynamics *dynamics;
    odl_arena *arena;
    bool malformed;
} reader;

static size_t read_index(reader *r, const json_t *value, size_t bound) {
    const json_int_t index = json_integer_value(value);
    r->malformed |= !json_is_integer(value) || index < 0 || (size_t)index >= bound;
    return r->malformed ? 0 : (size_t)index;
}

static odl_function read_indices(reader *r, const json_t *list, size_t bound) {
    const odl_function function = odl_function_create(json_array_size(list), r->arena);
    r->malformed |= !json_is_array(list);
    for (size_t i = 0; i < function.count; i++)
        function.nodes[i] = read_index(r, json_array_get(list, i), bound);
    return function;
}

static const char *read_text(reader *r, const json_t *value) {
    r->malformed |= !json_is_string(value);
    return r->malformed ? "" : json_string_value(value);
}

static unsigned read_choice(reader *r, const json_t *value, const char *const *names) {
    for (unsigned i = 0; names[i]; i++)
        if (strcmp(names[i], read_text(r, value)) == 0)
            return i;
    r->malformed = true;
    return 0;
}

static void read_call(reader *r, const json_t *call) {
    odl_graph *graph = &r->dynamics->graph;
    const odl_function layers =
        read_indices(r, json_object_get(call, "layers"), ODL_MAX_PARAMETERS);
    const odl_function arguments =
        read_indices(r, json_object_get(call, "arguments"), graph->node_count);
    odl_function results = {
        .count = read_index(r, json_object_get(call, "results"), ODL_MAX_STATES + 1)};
    odl_network network = {
        .layer_count = layers.count,
        .activation = read_choice(r, json_object_get(call, "activation"), odl_activation_names()),
        .precision = r->dynamics->precision,
        .linear_term = json_is_true(json_object_get(call, "linear_term"))};
    for (size_t l = 0; l < odl_min(layers.count, ODL_MAX_LAYERS); l++)
        network.layers[l] = layers.nodes[l];
    const char *name = read_text(r, json_object_get(call, "name"));
    r->malformed = r->malformed || odl_graph_network(graph, name, &network, arguments, &results,
                                                     r->arena, NULL) != ODL_OK;
}

static void read_node(reader *r, const json_t *node) {
    odl_graph *graph = &r->dynamics->graph;
    const char *name = read_text(r, json_array_get(node, 0));
    const json_t *first = json_array_get(node, 1),
                 *last = json_array_get(node, json_array_size(node) - 1);
    odl_op op = 0;
    while (op < ODL_OP_COUNT && strcmp(odl_op_describe(op).name, name) != 0)
        op++;
    r->malformed |= op == ODL_OP_COUNT ||
                    json_array_size(node) != 1 + odl_max(odl_op_describe(op).operands, 1) ||
                    (op == ODL_OP_CONSTANT && !json_is_number(first));
    if (r->malformed)
        return;
    if (op == ODL_OP_CONSTANT)
        odl_graph_constant(graph, json_number_value(first), r->arena);
    else if (op == ODL_OP_STATE)
        odl_graph_state(graph, read_index(r, first, graph->states), r->arena);
    else if (op == ODL_OP_INPUT)
        odl_graph_input(graph, read_index(r, first, graph->inputs), r->arena);
    else if (op == ODL_OP_PARAMETER)
        odl_graph_parameter(graph, read_text(r, first), r->arena);
    else if (op == ODL_OP_NETWORK)
        read_call(r, first);
    else
        odl_graph_apply(graph, op, read_index(r, first, graph->node_count),
                        read_index(r, last, graph->node_count), r->arena);
}

/* It has `count` elements, or none. */
static odl_function read_function(reader *r, const json_t *list, size_t count) {
    const odl_function function = read_indices(r, list, r->dynamics->graph.node_count);
    r->malformed |= function.count != 0 && function.count != count;
    return function;
}

odl_status odl_graph_from_text(const char *text, const odl_columns *columns, odl_arena *arena,
                               odl_dynamics *dynamics, odl_error *error) {
    json_auto_t *root = json_loads(text, 0, NULL);
    const json_t *nodes = json_object_get(root, "nodes"), *slope = json_object_get(root, "slope");
    const size_t states = json_array_size(slope);
    reader r = {dynamics, arena, states == 0};
    *dynamics = (odl_dynamics){
        .graph = {.states = states, .inputs = columns->input_count},
        .precision = read_choice(&r, json_object_get(root, "precision"), odl_precision_names())};
    for (size_t k = 0; k < json_array_size(nodes) && !r.malformed && !arena->failed; k++)
        read_node(&r, json_array_get(nodes, k));
    dynamics->slope = read_function(&r, slope, states);
    dynamics->outputs = read_function(&r, json_object_get(root, "outputs"), columns->state_count);
    dynamics->start = read_function(&r, json_object_get(root, "start"), states);
    dynamics->jump = read_function(&r, json_object_get(root, "jump"), states);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    if (r.malformed || (dynamics->outputs.count == 0 && states < columns->state_count))
        return ODL_FAIL(error, ODL_ERROR_DATA, "the model's \"graph\" is missing or malformed");
    return ODL_OK;
}
