#include "expr/graph.h"

#include "base/error.h"
#include "base/numbers.h"

#include <stdio.h>

#define DESCRIBE(NAME, name, operands, ...) [ODL_OP_##NAME] = {name, operands},

odl_op_info odl_op_describe(odl_op op) {
    static const odl_op_info table[ODL_OP_COUNT] = {{"constant", 0}, {"state", 0},
                                                    {"input", 0},    {"parameter", 0},
                                                    {"network", 0},  ODL_RULES(DESCRIBE)};
    return table[op];
}

static size_t add_node(odl_graph *graph, odl_node node, odl_arena *arena) {
    graph->nodes = odl_arena_append(arena, graph->nodes, &graph->node_count, &node, sizeof node);
    return arena->failed ? 0 : graph->node_count - 1;
}

static void add_block(odl_graph *graph, odl_parameter_block block, odl_arena *arena) {
    graph->blocks =
        odl_arena_append(arena, graph->blocks, &graph->block_count, &block, sizeof block);
}

size_t odl_graph_constant(odl_graph *graph, double value, odl_arena *arena) {
    return add_node(graph, (odl_node){.op = ODL_OP_CONSTANT, .value = value}, arena);
}

size_t odl_graph_state(odl_graph *graph, size_t state, odl_arena *arena) {
    return add_node(graph, (odl_node){.op = ODL_OP_STATE, .a = state}, arena);
}

size_t odl_graph_input(odl_graph *graph, size_t input, odl_arena *arena) {
    return add_node(graph, (odl_node){.op = ODL_OP_INPUT, .a = input}, arena);
}

size_t odl_graph_parameter(odl_graph *graph, const char *name, odl_arena *arena) {
    const odl_node node = {
        .op = ODL_OP_PARAMETER, .a = graph->parameters++, .b = graph->block_count};
    add_block(graph,
              (odl_parameter_block){.name = odl_arena_copy_text(arena, name),
                                    .role = ODL_SCALAR,
                                    .rows = 1,
                                    .columns = 1,
                                    .first = node.a},
              arena);
    return add_node(graph, node, arena);
}

size_t odl_graph_apply(odl_graph *graph, odl_op op, size_t a, size_t b, odl_arena *arena) {
    return add_node(
        graph, (odl_node){.op = op, .a = a, .b = odl_op_describe(op).operands == 2 ? b : a}, arena);
}

odl_function odl_function_create(size_t count, odl_arena *arena) {
    size_t *nodes = ODL_NEW(arena, size_t, count);
    return (odl_function){nodes ? count : 0, nodes};
}

odl_function odl_function_copy(odl_function function, odl_arena *arena) {
    size_t *nodes = odl_arena_copy(arena, function.nodes, function.count, sizeof *nodes);
    return (odl_function){nodes ? function.count : 0, nodes};
}

odl_function odl_graph_variables(odl_graph *graph, odl_arena *arena) {
    const odl_function all = odl_function_create(graph->states + graph->inputs, arena);
    for (size_t i = 0; i < all.count; i++)
        all.nodes[i] = i < graph->states ? odl_graph_state(graph, i, arena)
                                         : odl_graph_input(graph, i - graph->states, arena);
    return all;
}

/* An nn.Sequential numbers its modules, and an activation is one, so layers have the even numbers.
 */
static const char *block_name(const odl_call *call, size_t layer, const char *part,
                              odl_arena *arena) {
    char module[24] = "linear";
    if (layer <= call->network.layer_count)
        snprintf(module, sizeof module, "%zu", 2 * layer);
    const size_t size = strlen(call->name) + strlen(module) + strlen(part) + sizeof ".";
    char *name = ODL_NEW(arena, char, size);
    if (name)
        snprintf(name, size, "%s%s.%s", call->name, module, part);
    return name;
}

/* The linear term counts as the layer after the last. */
static void add_layer_blocks(odl_graph *graph, const odl_call *call, const odl_layout *layout,
                             size_t l, odl_arena *arena) {
    const bool is_hidden = l + 1 < layout->depth, is_linear_term = l == layout->depth;
    const odl_layer *layer = is_linear_term ? &layout->linear : &layout->layers[l];
    const odl_parameter_role role = is_hidden                  ? ODL_HIDDEN_WEIGHTS
                                    : is_linear_term || l == 0 ? ODL_LINEAR_WEIGHTS
                                                               : ODL_RESULT_WEIGHTS;
    add_block(graph,
              (odl_parameter_block){block_name(call, l, "weight", arena), role, graph->call_count,
                                    l, 2, layer->out, layer->in,
                                    call->first_parameter + layer->weights, layer->out_stride,
                                    layer->in_stride},
              arena);
    if (!is_linear_term)
        add_block(graph,
                  (odl_parameter_block){block_name(call, l, "bias", arena),
                                        is_hidden ? ODL_HIDDEN_BIASES : ODL_RESULT_BIASES,
                                        graph->call_count, l, 1, layer->out, 1,
                                        call->first_parameter + layer->biases, 1, 0},
                  arena);
}

odl_layout odl_call_layout(const odl_call *call) {
    odl_layout layout = {0};
    /* It was checked when the call was added. */
    (void)odl_layout_init(&layout, &call->network, call->arguments.count, call->results, NULL);
    return layout;
}

odl_status odl_graph_network(odl_graph *graph, const char *name, const odl_network *network,
                             odl_function arguments, odl_function *results, odl_arena *arena,
                             odl_error *error) {
    odl_layout layout;
    ODL_TRY(odl_layout_init(&layout, network, arguments.count, results->count, error));
    const odl_call call = {.name = odl_arena_copy_text(arena, name),
                           .network = *network,
                           .arguments = odl_function_copy(arguments, arena),
                           .first_result = graph->node_count,
                           .results = results->count,
                           .first_parameter = graph->parameters,
                           .parameters = layout.parameters};
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    graph->parameters += call.parameters;
    if (graph->parameters > ODL_MAX_PARAMETERS)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "a model may have at most %d weights",
                        ODL_MAX_PARAMETERS);
    for (size_t l = 0; l < layout.depth + network->linear_term; l++)
        add_layer_blocks(graph, &call, &layout, l, arena);
    *results = odl_function_create(results->count, arena);
    for (size_t i = 0; i < results->count; i++)
        results->nodes[i] = add_node(
            graph, (odl_node){.op = ODL_OP_NETWORK, .a = graph->call_count, .b = i}, arena);
    graph->calls = odl_arena_append(arena, graph->calls, &graph->call_count, &call, sizeof call);
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

const odl_parameter_block *odl_graph_block(const odl_graph *graph, size_t call,
                                           odl_parameter_role role) {
    for (size_t b = 0; b < graph->block_count; b++)
        if (graph->blocks[b].call == call && graph->blocks[b].role == role)
            return &graph->blocks[b];
    return NULL;
}

odl_graph odl_graph_copy(const odl_graph *graph, odl_arena *arena) {
    odl_graph copy = *graph;
    copy.nodes = odl_arena_copy_list(arena, graph->nodes, graph->node_count, sizeof *copy.nodes);
    copy.calls = odl_arena_copy_list(arena, graph->calls, graph->call_count, sizeof *copy.calls);
    copy.blocks =
        odl_arena_copy_list(arena, graph->blocks, graph->block_count, sizeof *copy.blocks);
    for (size_t c = 0; !arena->failed && c < copy.call_count; c++) {
        copy.calls[c].name = odl_arena_copy_text(arena, copy.calls[c].name);
        copy.calls[c].arguments = odl_function_copy(copy.calls[c].arguments, arena);
    }
    for (size_t b = 0; !arena->failed && b < copy.block_count; b++)
        copy.blocks[b].name = odl_arena_copy_text(arena, copy.blocks[b].name);
    return copy;
}

static void mark(odl_function function, bool *needed) {
    for (size_t i = 0; i < function.count; i++)
        needed[function.nodes[i]] = true;
}

void odl_graph_mark_needed(const odl_graph *graph, odl_function function, bool *needed) {
    mark(function, needed);
    for (size_t k = graph->node_count; k-- > 0;) {
        const odl_node node = graph->nodes[k];
        if (needed[k] && node.op == ODL_OP_NETWORK) {
            const odl_call *call = &graph->calls[node.a];
            memset(needed + call->first_result, true, call->results);
            mark(call->arguments, needed);
            k = call->first_result;
        } else if (needed[k] && odl_op_describe(node.op).operands > 0) {
            needed[node.a] = needed[node.b] = true;
        }
    }
}
