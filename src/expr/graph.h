/* An expression graph: scalar operations and calls of networks, on states, inputs and parameters.
 *
 * It is a flat list in static single assignment form. Each node is one number, and refers only to
 * nodes before it, by their places in the list. */
#ifndef ODL_EXPR_GRAPH_H
#define ODL_EXPR_GRAPH_H

#include "base/arena.h"
#include "expr/rules.h"
#include "kernel/layout.h"

#define ODL_OP_ENUMERATOR(NAME, ...) ODL_OP_##NAME,
typedef enum odl_op {
    ODL_OP_CONSTANT,             /* `value` */
    ODL_OP_STATE,                /* number a */
    ODL_OP_INPUT,                /* number a; time is an input too */
    ODL_OP_PARAMETER,            /* number a, which is block b */
    ODL_OP_NETWORK,              /* result b of call a */
    ODL_RULES(ODL_OP_ENUMERATOR) /* of the nodes a and b; of a alone, b repeats it */
    ODL_OP_COUNT
} odl_op;

typedef struct odl_op_info {
    const char *name;
    size_t operands; /* 0 for the five above that are not in the table of rules */
} odl_op_info;

odl_op_info odl_op_describe(odl_op op);

static inline bool odl_op_compares(odl_op op) {
    return op == ODL_OP_LESS || op == ODL_OP_LESS_OR_EQUAL || op == ODL_OP_EQUAL;
}

typedef struct odl_node {
    odl_op op;
    size_t a, b;
    double value;
} odl_node;

/* A vector-valued function: the nodes that are its elements. */
typedef struct odl_function {
    size_t count;
    size_t *nodes;
} odl_function;

/* A network's results are consecutive nodes, and its weights consecutive parameters. */
typedef struct odl_call {
    const char *name; /* what the names of its blocks begin with */
    odl_network network;
    odl_function arguments;
    size_t first_result, results;
    size_t first_parameter, parameters;
} odl_call;

/* For handing a call to the kernels. Other code finds its weights through the blocks below. */
odl_layout odl_call_layout(const odl_call *call);

typedef enum odl_parameter_role {
    ODL_SCALAR,         /* a node of its own */
    ODL_HIDDEN_WEIGHTS, /* into a hidden layer */
    ODL_HIDDEN_BIASES,
    ODL_RESULT_WEIGHTS, /* from the last hidden layer to the results */
    ODL_RESULT_BIASES,
    ODL_LINEAR_WEIGHTS, /* from the arguments straight to the results */
} odl_parameter_role;

/* A named scalar, vector [rows] or matrix [rows][columns] among the parameters. */
typedef struct odl_parameter_block {
    const char *name; /* of a network's, as in a PyTorch state dict */
    odl_parameter_role role;
    size_t call, layer; /* that it belongs to, unless it is a scalar */
    size_t rank, rows, columns;
    size_t first, row_stride, column_stride; /* it fills rows * columns places from `first` on */
} odl_parameter_block;

static inline size_t odl_block_at(const odl_parameter_block *block, size_t row, size_t column) {
    return block->first + row * block->row_stride + column * block->column_stride;
}

/* Whether it has a column for each of its network's arguments. */
static inline bool odl_block_takes_arguments(const odl_parameter_block *block) {
    return block->role == ODL_LINEAR_WEIGHTS ||
           (block->layer == 0 &&
            (block->role == ODL_HIDDEN_WEIGHTS || block->role == ODL_RESULT_WEIGHTS));
}

static inline size_t odl_block_size(const odl_parameter_block *block) {
    return block->rows * block->columns;
}

/* Starts as {states, inputs}, and grows in an arena. If that fails, the calls below add nothing and
 * give node 0, so a run of them needs one check of the arena. */
typedef struct odl_graph {
    size_t states, inputs, parameters;
    size_t node_count, call_count, block_count;
    odl_node *nodes;
    odl_call *calls;
    odl_parameter_block *blocks; /* in the order of the parameters */
} odl_graph;

/* These return the new node. */
size_t odl_graph_constant(odl_graph *graph, double value, odl_arena *arena);
size_t odl_graph_state(odl_graph *graph, size_t state, odl_arena *arena);
size_t odl_graph_input(odl_graph *graph, size_t input, odl_arena *arena);
size_t odl_graph_parameter(odl_graph *graph, const char *name, odl_arena *arena);
/* An operation of one operand ignores b. */
size_t odl_graph_apply(odl_graph *graph, odl_op op, size_t a, size_t b, odl_arena *arena);

/* Its nodes are still to be filled in. Empty if the arena fails. */
odl_function odl_function_create(size_t count, odl_arena *arena);
odl_function odl_function_copy(odl_function function, odl_arena *arena);

/* New nodes for all the states and then all the inputs. */
odl_function odl_graph_variables(odl_graph *graph, odl_arena *arena);

/* Adds a call of a new network, with a block for each of its matrices and biases. `results` comes
 * with its count set. */
odl_status odl_graph_network(odl_graph *graph, const char *name, const odl_network *network,
                             odl_function arguments, odl_function *results, odl_arena *arena,
                             odl_error *error);

/* The block of a call that has this role, the first if there are several. NULL if there is none. */
const odl_parameter_block *odl_graph_block(const odl_graph *graph, size_t call,
                                           odl_parameter_role role);

/* A copy that shares nothing with `graph`. */
odl_graph odl_graph_copy(const odl_graph *graph, odl_arena *arena);

/* Marks in needed [node_count], which starts as all false, the nodes that `function` depends on.
 * A call is needed with all its results or not at all. */
void odl_graph_mark_needed(const odl_graph *graph, odl_function function, bool *needed);

#endif
