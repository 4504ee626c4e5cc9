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
    odl_function arguments; /* the same, less the states that stand still and the idle inputs */
    odl_arena *arena;
} builder;

/* There are C(variables + degree, degree) monomials, less 1 and the variables themselves. */
size_t odl_count_products(size_t variables, size_t degree) {
    size_t monomials = 1;
    for (size_t k = 1; k <= degree; k++)
        monomials = monomials * (variables + k) / k;
    return degree > 0 ? monomials - 1 - variables : 0;
}

static bool is_variable(odl_node node) {
    return node.op == ODL_OP_STATE || node.op == ODL_OP_INPUT;
}

size_t odl_term_degree(const odl_graph *graph, size_t node) {
    size_t degree = 1;
    odl_node term = graph->nodes[node];
    for (; term.op == ODL_OP_MULTIPLY && is_variable(graph->nodes[term.b]); degree++)
        term = graph->nodes[term.a];
    return is_variable(term) ? degree : 0;
}

size_t odl_call_degree(const odl_graph *graph, size_t call) {
    const odl_function arguments = graph->calls[call].arguments;
    size_t degree = 0;
    for (size_t i = 0; i < arguments.count; i++)
        degree = odl_max(degree, odl_term_degree(graph, arguments.nodes[i]));
    return degree;
}

static bool weighs_state(const odl_model *model, const odl_parameter_block *block, size_t state) {
    const odl_graph *graph = &model->graph;
    for (size_t c = 0; c < block->columns; c++) {
        const odl_node argument = graph->nodes[graph->calls[block->call].arguments.nodes[c]];
        const bool may_read =
            argument.op == ODL_OP_STATE ? argument.a == state : argument.op != ODL_OP_INPUT;
        for (size_t r = 0; may_read && r < block->rows; r++)
            if (model->parameters[odl_block_at(block, r, c)] != 0)
                return true;
    }
    return false;
}

bool odl_state_is_level(const odl_model *model, size_t state) {
    const odl_graph *graph = &model->graph;
    if (model->equations || !odl_model_state_is_column(model, state))
        return false;
    for (const odl_parameter_block *block = graph->blocks;
         block < graph->blocks + graph->block_count; block++) {
        if (odl_block_takes_arguments(block) && weighs_state(model, block, state))
            return false;
    }
    return true;
}

/* The arguments, and then their products by rising degree. Each is an earlier term times an
 * argument that does not come before any of that term's factors. */
static odl_function polynomial_terms(const builder *b) {
    const size_t count = b->arguments.count;
    const odl_function terms =
        odl_function_create(count + odl_count_products(count, b->architecture->degree), b->arena);
    size_t *last_factors = ODL_NEW(b->arena, size_t, terms.count), made = 0;
    for (; !b->arena->failed && made < count; made++) {
        terms.nodes[made] = b->arguments.nodes[made];
        last_factors[made] = made;
    }
    for (size_t term = 0; !b->arena->failed && made < terms.count; term++) {
        for (size_t factor = last_factors[term]; factor < count; factor++, made++) {
            terms.nodes[made] = odl_graph_apply(&b->dynamics->graph, ODL_OP_MULTIPLY,
                                                terms.nodes[term], terms.nodes[factor], b->arena);
            last_factors[made] = factor;
        }
    }
    return terms;
}

/* From here on the cubes are nodes of the graph, so this takes the request for them out of
 * `network`. */
static odl_function slope_arguments(const builder *b, odl_network *network) {
    const odl_function arguments = polynomial_terms(b);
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
    builder b = {architecture,
                 outputs,
                 dynamics,
                 odl_graph_variables(&dynamics->graph, arena),
                 odl_function_create(moving + inputs, arena),
                 arena};
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < moving; i++)
        b.arguments.nodes[i] = b.variables.nodes[odl_architecture_place(architecture, outputs, i)];
    b.arguments.count = moving;
    for (size_t i = 0; i < inputs; i++)
        if (!architecture->is_idle || !architecture->is_idle[i])
            b.arguments.nodes[b.arguments.count++] = b.variables.nodes[states + i];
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
