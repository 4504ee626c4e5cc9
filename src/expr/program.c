#include "expr/program.h"

#include "expr/chain.h"
#include "expr/operations.h"

#include <stdlib.h>

/* Instructions among which groups are formed. A tile's values of so many stay in the first cache.
 */
enum { STRETCH = 192 };

typedef struct compiler {
    const odl_graph *graph;
    odl_program program;
    size_t *places; /* [node_count]: each needed node's instruction */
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
                          ODL_NEW(c->arena, odl_value, arguments.count),
                          varying,
                          call->results,
                          call->first_parameter,
                          call->parameters};
}

static odl_instruction translate(compiler *c, odl_node node) {
    odl_program *program = &c->program;
    bool is_uniform = node.op == ODL_OP_CONSTANT || node.op == ODL_OP_PARAMETER;
    bool has_derivative = node.op != ODL_OP_CONSTANT && node.op != ODL_OP_INPUT;
    if (node.op == ODL_OP_NETWORK) {
        if (node.b == 0)
            pack_call(c, &c->graph->calls[node.a]);
        node.a = program->call_count - 1;
    } else if (odl_op_describe(node.op).operands > 0) {
        node.a = c->places[node.a];
        node.b = c->places[node.b];
        const odl_instruction *a = &program->instructions[node.a],
                              *b = &program->instructions[node.b];
        has_derivative = a->has_derivative || b->has_derivative;
        is_uniform = a->result.uniform && b->result.uniform;
    }
    return (odl_instruction){node, has_derivative,
                             .result.uniform =
                                 is_uniform ? ODL_NEW(c->arena, double, ODL_MOST_LANES) : NULL};
}

/* An instruction's turn. Its level is above those of all that it reads. */
typedef struct turn {
    size_t level, op;
    size_t variable; /* the number of a state or an input, or else 0 */
    size_t instruction;
} turn;

static bool is_variable(size_t op) {
    return op == ODL_OP_STATE || op == ODL_OP_INPUT;
}

static int compare(size_t a, size_t b) {
    return (a > b) - (a < b);
}

static int compare_turns(const void *first, const void *second) {
    const turn *a = first, *b = second;
    return a->level != b->level         ? compare(a->level, b->level)
           : a->op != b->op             ? compare(a->op, b->op)
           : a->variable != b->variable ? compare(a->variable, b->variable)
                                        : compare(a->instruction, b->instruction);
}

static size_t level_of(const odl_program *program, const turn *turns, odl_node node) {
    size_t operands[] = {node.a, node.b};
    const odl_function read =
        node.op == ODL_OP_NETWORK
            ? program->calls[node.a].arguments
            : (odl_function){odl_op_describe(node.op).operands > 0 ? 2 : 0, operands};
    size_t level = 0;
    for (size_t i = 0; i < read.count; i++)
        if (!program->instructions[read.nodes[i]].result.uniform)
            level = odl_max(level, turns[read.nodes[i]].level + 1);
    return level;
}

/* turns [length] */
static void order(const odl_program *program, turn *turns) {
    for (size_t k = 0, least = 0, top = 0; k < program->length; k++) {
        const odl_node node = program->instructions[k].node;
        const bool follows_result = node.op == ODL_OP_NETWORK && node.b > 0;
        least = k % STRETCH == 0 ? top : least;
        turns[k] = (turn){follows_result ? turns[k - 1].level
                                         : odl_max(level_of(program, turns, node), least),
                          node.op, is_variable(node.op) ? node.a : 0, k};
        top = odl_max(top, turns[k].level);
    }
    qsort(turns, program->length, sizeof *turns, compare_turns);
}

static void form_groups(odl_program *program, const turn *turns) {
    const turn *last = NULL;
    for (const turn *t = turns; t < turns + program->length; t++) {
        odl_instruction *i = &program->instructions[t->instruction];
        if (i->result.uniform)
            continue;
        if (!last || last->level != t->level || last->op != t->op ||
            (is_variable(t->op) && t->variable != last->variable + 1) ||
            (i->node.op == ODL_OP_NETWORK && i->node.b == 0))
            program->groups[program->group_count++].op = i->node.op;
        program->groups[program->group_count - 1].count++;
        i->result.row = program->saved_rows++;
        last = t;
    }
}

static void list_values(const odl_program *program, odl_function function, odl_value *values) {
    for (size_t i = 0; i < function.count; i++)
        values[i] = program->instructions[function.nodes[i]].result;
}

/* A lone trajectory's results overrun their rows by up to a vector. */
static void place_operands(odl_program *program) {
    program->first_uniform_row = odl_padded(program->saved_rows) + ODL_WIDEST_VECTOR;
    for (size_t k = 0; k < program->length; k++) {
        odl_instruction *i = &program->instructions[k];
        if (odl_op_describe(i->node.op).operands > 0) {
            i->a = program->instructions[i->node.a].result;
            i->b = program->instructions[i->node.b].result;
        }
        if (i->result.uniform)
            i->result.row = program->first_uniform_row + program->uniform_rows++;
        else
            program->operands[i->result.row] = (odl_operands){i->a, i->b, i->node.a};
    }
    list_values(program, program->results, program->result_values);
    for (size_t c = 0; c < program->call_count; c++)
        list_values(program, program->calls[c].arguments, program->calls[c].argument_values);
}

static void schedule(odl_program *program, odl_arena *arena) {
    ODL_SCOPED_ARENA(scratch);
    turn *turns = ODL_NEW(&scratch, turn, program->length);
    program->groups = ODL_NEW(arena, odl_group, program->length);
    program->operands = ODL_NEW(arena, odl_operands, program->length);
    program->uniform = ODL_NEW(arena, double, odl_padded(program->length));
    program->result_values = ODL_NEW(arena, odl_value, program->results.count);
    arena->failed |= scratch.failed;
    if (arena->failed)
        return;
    order(program, turns);
    form_groups(program, turns);
    place_operands(program);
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
    schedule(&c.program, arena);
    c.program.chain = odl_chain_create(&c.program, arena);
    return odl_arena_copy(arena, &c.program, 1, sizeof c.program);
}

void odl_program_set(odl_program *program, const double *parameters, double factor) {
    program->factor = factor;
    for (const odl_packed_call *call = program->calls; call < program->calls + program->call_count;
         call++)
        program->kernels->pack(call->packed, parameters + call->first_parameter, 1);
    for (size_t k = 0; k < program->length; k++) {
        const odl_instruction *i = &program->instructions[k];
        if (!i->result.uniform)
            continue;
        double value = i->node.op == ODL_OP_PARAMETER ? parameters[i->node.a] : i->node.value;
        if (odl_op_describe(i->node.op).operands > 0)
            odl_operate(i->node.op, i->a.uniform, i->b.uniform, &value, 1);
        odl_fill(i->result.uniform, value, ODL_MOST_LANES);
        program->uniform[i->result.row - program->first_uniform_row] = value;
    }
    odl_chain_weigh(program->chain);
}
