/* A function of a graph, made ready for the interpreter: only the nodes that it needs, with its
 * networks packed, and with all that depends on the parameters alone worked out beforehand.
 *
 * The rest is put in groups, each of one operation on values that earlier groups have made. A group
 * is dispatched once, and none of its members waits for another. */
#ifndef ODL_EXPR_PROGRAM_H
#define ODL_EXPR_PROGRAM_H

#include "expr/graph.h"
#include "kernel/kernels.h"

enum { ODL_MOST_LANES = 4 * ODL_WIDEST_VECTOR };

/* An instruction's values in all lanes. */
typedef struct odl_value {
    double *uniform; /* [ODL_MOST_LANES], if they are the same in every lane and evaluation */
    size_t row;      /* in an evaluation's `saved`; for uniform ones, only in that of one lane */
} odl_value;

/* A node, whose operands and call are numbered within the program. */
typedef struct odl_instruction {
    odl_node node;
    bool has_derivative; /* by a state or a parameter */
    odl_value result, a, b;
} odl_instruction;

typedef struct odl_operands {
    odl_value a, b;
    size_t index; /* of a state, an input or a call */
} odl_operands;

/* Its results are the next `count` saved rows. A call's results are a group by themselves, and
 * so is a run of consecutive states or inputs. */
typedef struct odl_group {
    odl_op op;
    size_t count;
} odl_group;

typedef struct odl_packed_call {
    odl_packed *packed;
    odl_function arguments;     /* instructions */
    odl_value *argument_values; /* [their count] */
    size_t varying;             /* arguments up to the last that has a derivative */
    size_t results, first_parameter, parameters;
} odl_packed_call;

typedef struct odl_program {
    const odl_network_kernels *kernels;
    const odl_array_kernels *arrays;
    size_t states, parameters;
    size_t length, call_count, saved_rows, group_count;
    size_t first_uniform_row, uniform_rows;
    odl_instruction *instructions; /* [length] */
    odl_operands *operands;        /* [saved_rows] */
    odl_group *groups;             /* [group_count] */
    double *uniform;               /* [uniform_rows], each once */
    odl_packed_call *calls;        /* [call_count] */
    odl_function results;          /* instructions */
    odl_value *result_values;      /* [their count] */
    double factor;                 /* multiplies the results */
    struct odl_chain *chain;       /* for the derivatives */
} odl_program;

/* Its networks run in `precision`, and all else in double. It keeps nothing of the graph, and has
 * zero parameters until odl_program_set(). NULL if the arena fails. */
odl_program *odl_program_compile(const odl_graph *graph, odl_function function,
                                 odl_precision precision, odl_arena *arena);

void odl_program_set(odl_program *program, const double *parameters, double factor);

#endif
