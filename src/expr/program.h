/* A function of a graph, made ready for the interpreter: only the nodes that it needs, with its
 * networks packed, and with all that depends on the parameters alone worked out beforehand. */
#ifndef ODL_EXPR_PROGRAM_H
#define ODL_EXPR_PROGRAM_H

#include "expr/graph.h"
#include "kernel/kernels.h"

enum { ODL_MOST_LANES = 4 * ODL_WIDEST_VECTOR };

/* A node, whose operands and call are numbered within the program. */
typedef struct odl_instruction {
    odl_node node;
    bool is_uniform;        /* the same in every lane and evaluation */
    bool has_derivative;    /* by a state or a parameter */
    bool moves_with_second; /* it has a second operand, and that has a derivative */
    size_t row; /* of its values: among the uniform ones, or in an evaluation's `saved` */
} odl_instruction;

typedef struct odl_packed_call {
    odl_packed *packed;
    odl_function arguments; /* instructions */
    size_t varying;         /* arguments up to the last that has a derivative */
    size_t results, first_parameter, parameters;
} odl_packed_call;

typedef struct odl_program {
    const odl_network_kernels *kernels;
    const odl_array_kernels *arrays;
    size_t states, parameters;
    size_t length, call_count, saved_rows;
    odl_instruction *instructions; /* [length] */
    odl_packed_call *calls;        /* [call_count] */
    odl_function results;          /* instructions */
    double factor;                 /* multiplies the results */
    double *uniform;               /* [uniform rows][ODL_MOST_LANES] */
} odl_program;

/* Its networks run in `precision`, and all else in double. It keeps nothing of the graph, and has
 * zero parameters until odl_program_set(). NULL if the arena fails. */
odl_program *odl_program_compile(const odl_graph *graph, odl_function function,
                                 odl_precision precision, odl_arena *arena);

void odl_program_set(odl_program *program, const double *parameters, double factor);

#endif
