#include "expr/program.h"

#include "expr/operations.h"

typedef struct compiler {
    const odl_graph *graph;
    odl_program program;
    size_t *places; /* [node_count]: each needed node's instruction */
    size_t uniform_rows;
    odl_arena *arena;
} compiler;

static odl_function renumbered(const compiler *c, odl_function function) {
    const odl_function copy = odl_function_copy(function, c->arena);
    for (size_t i = 0; i < copy.count; i++)
        copy.nodes[i] = c->places[copy.nodes[i]];
    return copy;
}

static void pack_call(compiler *c, const odl_call *call) {
    odl_program *program = &c->program;
    const odl_function arguments = renumbered(c, call->arguments);
    size_t varying = arguments.count;
    while (varying > 0 && !program->instructions[arguments.nodes[varying - 1]].has_derivative)
        varying--;
    const odl_layout layout = odl_call_layout(call);
    program->calls[program->call_count++] =
        (odl_packed_call){program->kernels->create(&layout, varying, c->arena),
                          arguments,
                          varying,
                          call->results,
                          call->first_parameter,
                          call->parameters};
}

static odl_instruction translate(compiler *c, odl_node node) {
    odl_instruction made = {.is_uniform = node.op == ODL_OP_CONSTANT || node.op == ODL_OP_PARAMETER,
                            .has_derivative =
                                node.op != ODL_OP_CONSTANT && node.op != ODL_OP_INPUT};
    if (node.op == ODL_OP_NETWORK) {
        if (node.b == 0)
            pack_call(c, &c->graph->calls[node.a]);
        node.a = c->program.call_count - 1;
    } else if (odl_op_describe(node.op).operands > 0) {
        node.a = c->places[node.a];
        node.b = c->places[node.b];
        const odl_instruction *a = &c->program.instructions[node.a],
                              *b = &c->program.instructions[node.b];
        made.is_uniform = a->is_uniform && b->is_uniform;
        made.has_derivative = a->has_derivative || b->has_derivative;
        made.moves_with_second = odl_op_describe(node.op).operands == 2 && b->has_derivative;
    }
    made.node = node;
    made.row = made.is_uniform ? c->uniform_rows++ : c->program.saved_rows++;
    return made;
}

odl_program *odl_program_compile(const odl_graph *graph, odl_function function,
                                 odl_precision precision, odl_arena *arena) {
    ODL_SCOPED_ARENA(scratch);
    bool *needed = ODL_NEW(&scratch, bool, graph->node_count);
    compiler c = {.graph = graph,
                  .program = {.kernels = odl_kernels_in_use()->networks[precision],
                              .arrays = odl_kernels_in_use()->arrays,
                              .states = graph->states,
                              .parameters = graph->parameters,
                              .instructions = ODL_NEW(arena, odl_instruction, graph->node_count),
                              .calls = ODL_NEW(arena, odl_packed_call, graph->call_count)},
                  .places = ODL_NEW(&scratch, size_t, graph->node_count),
                  .arena = arena};
    arena->failed |= scratch.failed;
    if (arena->failed)
        return NULL;
    odl_graph_mark_needed(graph, function, needed);
    for (size_t k = 0; k < graph->node_count; k++) {
        if (!needed[k])
            continue;
        c.places[k] = c.program.length++;
        c.program.instructions[c.places[k]] = translate(&c, graph->nodes[k]);
    }
    c.program.results = renumbered(&c, function);
    c.program.uniform = ODL_NEW(arena, double, (c.uniform_rows * ODL_MOST_LANES));
    return odl_arena_copy(arena, &c.program, 1, sizeof c.program);
}

static double *uniform_row(const odl_program *program, size_t instruction) {
    return program->uniform + program->instructions[instruction].row * ODL_MOST_LANES;
}

void odl_program_set(odl_program *program, const double *parameters, double factor) {
    program->factor = factor;
    for (const odl_packed_call *call = program->calls; call < program->calls + program->call_count;
         call++)
        program->kernels->pack(call->packed, parameters + call->first_parameter, 1);
    for (size_t k = 0; k < program->length; k++) {
        const odl_node node = program->instructions[k].node;
        if (!program->instructions[k].is_uniform)
            continue;
        double value = node.op == ODL_OP_PARAMETER ? parameters[node.a] : node.value;
        if (odl_op_describe(node.op).operands > 0)
            odl_operate(node.op, uniform_row(program, node.a), uniform_row(program, node.b), &value,
                        1);
        odl_fill(uniform_row(program, k), value, ODL_MOST_LANES);
    }
}
