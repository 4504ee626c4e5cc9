#include "system/graph_field.h"

#include "expr/interpreter.h"
#include "system/network_field.h"

#include <float.h>

typedef struct graph_field {
    odl_field field;
    odl_program *program;
} graph_field;

static odl_program *program_of(const odl_field *field) {
    return ((const graph_field *)field)->program;
}

static void *create_work(const odl_field *field, size_t lanes, odl_arena *arena) {
    return odl_interpreter_create(program_of(field), lanes, arena);
}

static size_t saved_bytes(const odl_field *field, size_t lanes) {
    return odl_interpreter_saved_bytes(program_of(field), lanes);
}

static bool evaluate(const odl_field *field, void *work, const odl_points *at, void *saved,
                     double *results) {
    (void)field;
    odl_interpreter_evaluate(work, at->lanes, at->states, at->inputs, saved, results);
    return true;
}

static bool linearise(const odl_field *field, void *work, size_t lanes, const void *saved,
                      size_t lane, const odl_jacobians *jacobians) {
    (void)field;
    odl_interpreter_linearise(work, lanes, saved, lane, jacobians->by_state,
                              jacobians->by_parameter, jacobians->stride);
    return true;
}

static void vjp(const odl_field *field, void *work, size_t lanes, const void *saved,
                const double *result_adjoints, double *state_adjoints) {
    (void)field;
    odl_interpreter_vjp(work, lanes, saved, result_adjoints, state_adjoints);
}

static void drain_gradient(const odl_field *field, void *work, double *gradient) {
    (void)field;
    odl_interpreter_drain_gradient(work, gradient);
}

static void set(const odl_field *field, const double *parameters, double factor) {
    odl_program_set(program_of(field), parameters, factor);
}

static size_t ledger_rows(const odl_field *field) {
    return odl_interpreter_ledger_rows(program_of(field));
}

static size_t list_factors(const odl_field *field, odl_factors *factors) {
    return odl_interpreter_list_factors(program_of(field), factors);
}

static void pull(const odl_field *field, const odl_pull *pass) {
    odl_interpreter_pull(program_of(field), pass);
}

const odl_field *odl_graph_field(const odl_graph *graph, odl_function function,
                                 odl_precision precision, odl_arena *arena) {
    static const odl_field_methods methods = {
        create_work,    saved_bytes, evaluate,    linearise,    vjp,
        drain_gradient, set,         ledger_rows, list_factors, pull};
    if (function.count == 0 || arena->failed)
        return NULL;
    const odl_field field = {.methods = &methods,
                             .states = graph->states,
                             .inputs = graph->inputs,
                             .parameters = graph->parameters,
                             .results = function.count,
                             .width = odl_kernels_in_use()->networks[precision]->width,
                             .rounding = precision == ODL_F32 ? FLT_EPSILON : DBL_EPSILON,
                             .typical_size = 1};
    const odl_call *lone = odl_lone_network(graph, function);
    if (lone)
        return odl_network_field(field, lone, precision, arena);
    const graph_field made = {field, odl_program_compile(graph, function, precision, arena)};
    return odl_arena_copy(arena, &made, 1, sizeof made);
}
