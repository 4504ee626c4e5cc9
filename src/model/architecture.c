#include "model/architecture.h"

#include "base/error.h"
#include "base/numbers.h"

static bool has_skill(const odl_architecture *architecture, size_t output) {
    return !architecture->has_skill || architecture->has_skill[output];
}

static size_t count_skilled(const odl_architecture *architecture, size_t outputs) {
    size_t count = 0;
    for (size_t i = 0; i < outputs; i++)
        count += has_skill(architecture, i);
    return count;
}

/* Where the columns are states, each keeps its place. Otherwise those that stand still come last.
 */
size_t odl_architecture_place(const odl_architecture *architecture, size_t outputs, size_t state) {
    size_t place = state;
    for (size_t i = 0; !architecture->mixes_outputs && i < outputs && i <= place; i++)
        place += !has_skill(architecture, i);
    return place;
}

bool odl_network_contains_linear(const odl_network *network) {
    return network->linear_term && !network->cubed_states;
}

typedef struct builder {
    const odl_architecture *architecture;
    size_t outputs;
    odl_dynamics *dynamics;
    odl_function variables; /* every state, then the inputs */
    odl_function arguments; /* the same, less the states that stand still */
    odl_arena *arena;
} builder;

/* From here on the cubes are nodes of the graph, so this takes the request for them out of
 * `network`. */
static odl_function slope_arguments(const builder *b, odl_network *network) {
    const odl_function arguments = odl_function_copy(b->arguments, b->arena);
    const size_t cubed = network->cubed_states ? b->architecture->states : 0;
    for (size_t i = 0; i < odl_min(cubed, arguments.count); i++)
        arguments.nodes[i] =
            odl_graph_apply(&b->dynamics->graph, ODL_OP_CUBE, arguments.nodes[i], 0, b->arena);
    network->cubed_states = false;
    return arguments;
}

static odl_status build_slope(const builder *b, odl_error *error) {
    odl_graph *graph = &b->dynamics->graph;
    odl_function moving = {.count = b->architecture->states};
    odl_network network = b->architecture->network;
    const odl_function arguments = slope_arguments(b, &network);
    if (b->arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_graph_network(graph, "", &network, arguments, &moving, b->arena, error));
    const odl_function slope = b->dynamics->slope = odl_function_create(graph->states, b->arena);
    const size_t zero = moving.count < slope.count ? odl_graph_constant(graph, 0, b->arena) : 0;
    for (size_t i = 0; i < slope.count; i++)
        slope.nodes[i] = zero;
    for (size_t i = 0; slope.count > 0 && i < moving.count; i++)
        slope.nodes[odl_architecture_place(b->architecture, b->outputs, i)] = moving.nodes[i];
    return ODL_OK;
}

static odl_status build_outputs(const builder *b, odl_error *error) {
    const odl_architecture *architecture = b->architecture;
    odl_graph *graph = &b->dynamics->graph;
    const bool has_network = architecture->output_width > 0;
    const bool reads_states = has_network || architecture->mixes_outputs;
    const size_t first = reads_states ? 0 : architecture->states;
    const size_t end = architecture->feedthrough ? b->arguments.count : architecture->states;
    if (end == first)
        return ODL_OK;
    const odl_network network = {has_network,
                                 {architecture->output_width},
                                 architecture->network.activation,
                                 architecture->network.precision,
                                 .linear_term = has_network};
    odl_function mapped = {.count = count_skilled(architecture, b->outputs)};
    ODL_TRY(odl_graph_network(graph, "output.", &network,
                              (odl_function){end - first, b->arguments.nodes + first}, &mapped,
                              b->arena, error));
    const odl_function outputs = b->dynamics->outputs = odl_function_create(b->outputs, b->arena);
    for (size_t i = 0, skilled = 0; i < outputs.count; i++) {
        if (!has_skill(architecture, i))
            outputs.nodes[i] =
                b->variables
                    .nodes[architecture->mixes_outputs ? architecture->states + i - skilled : i];
        else if (architecture->mixes_outputs)
            outputs.nodes[i] = mapped.nodes[skilled++];
        else
            outputs.nodes[i] = odl_graph_apply(graph, ODL_OP_ADD, b->variables.nodes[i],
                                               mapped.nodes[skilled++], b->arena);
    }
    return ODL_OK;
}

odl_status odl_architecture_dynamics(const odl_architecture *architecture, size_t outputs,
                                     size_t inputs, odl_arena *arena, odl_dynamics *dynamics,
                                     odl_error *error) {
    const size_t moving = architecture->states,
                 states = moving + outputs - count_skilled(architecture, outputs);
    ODL_TRY(odl_model_check_size(states, inputs, error));
    *dynamics = (odl_dynamics){.graph = {.states = states, .inputs = inputs},
                               .precision = architecture->network.precision};
    const builder b = {architecture,
                       outputs,
                       dynamics,
                       odl_graph_variables(&dynamics->graph, arena),
                       odl_function_create(moving + inputs, arena),
                       arena};
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < b.arguments.count; i++)
        b.arguments.nodes[i] =
            b.variables.nodes[i < moving ? odl_architecture_place(architecture, outputs, i)
                                         : states + i - moving];
    ODL_TRY(build_slope(&b, error));
    ODL_TRY(build_outputs(&b, error));
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

odl_status odl_architecture_model(const odl_architecture *architecture, const odl_columns *columns,
                                  odl_model **model, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_dynamics dynamics;
    ODL_TRY(odl_architecture_dynamics(architecture, columns->state_count, columns->input_count,
                                      &arena, &dynamics, error));
    ODL_TRY(odl_model_create(columns, &dynamics, model, error));
    for (size_t i = 0; i < columns->state_count; i++)
        (*model)->records[i].has_skill = has_skill(architecture, i);
    return ODL_OK;
}
