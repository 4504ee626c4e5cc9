/* The models that are made of networks and matrices alone, as a default fit or an import gives
 * them:
 *
 *     z' = A z + B v + b + network(z, v)        w = C z + D v + c + network(z, v)
 *
 * A polynomial in z and v may take the place of the slope's network: its products are further
 * arguments of the linear map.
 * Where there are states enough, C = [I 0] and c = 0 to begin with, so that a column stays a state.
 * The slope is call 0 of the graph, and the output map, if there is one, is call 1. */
#ifndef ODL_MODEL_ARCHITECTURE_H
#define ODL_MODEL_ARCHITECTURE_H

#include "model/model.h"

enum { ODL_SLOPE_CALL, ODL_OUTPUT_CALL };

typedef struct odl_architecture {
    size_t states;       /* less those of columns without skill */
    odl_network network; /* of the slope; without hidden layers it is linear */
    size_t degree;       /* of a slope without them that is a polynomial; 0 if it is none */
    bool mixes_outputs;  /* C is free, and the states are no columns */
    bool feedthrough;    /* the outputs read the inputs */
    size_t output_width; /* of the output network's one layer; 0 for none */
    /* [outputs], or NULL for all. A column without skill has a state to itself, which stands still
     * and which nothing else reads. */
    const bool *has_skill;
    const bool *is_idle; /* [inputs], or NULL for none: nothing reads such an input */
} odl_architecture;

/* The plain Neural ODE: one network, whose first states are the columns. */
static inline odl_architecture odl_plain_architecture(const odl_columns *columns,
                                                      size_t hidden_states,
                                                      const odl_network *network) {
    /* One state past the limit is refused as any more would be, and cannot overflow. */
    return (odl_architecture){.states =
                                  columns->state_count +
                                  (hidden_states > ODL_MAX_STATES ? ODL_MAX_STATES : hidden_states),
                              .network = *network};
}

/* Whether a slope of this kind has a term A z + B v, and so can take over a linear model. */
bool odl_network_contains_linear(const odl_network *network);

/* The products of two to `degree` of so many variables, any of which may repeat. */
size_t odl_count_products(size_t variables, size_t degree);

/* 1 for a variable, its factors for such a product as a polynomial has, and 0 for any other node.
 */
size_t odl_term_degree(const odl_graph *graph, size_t node);

/* The highest among the arguments of a call. */
size_t odl_call_degree(const odl_graph *graph, size_t call);

/* Whether a state is a column that nothing depends on, as a motor's position is: every weight on it
 * is zero. The model then holds at any value of it. */
bool odl_state_is_level(const odl_model *model, size_t state);

/* Builds the graph in `arena`. */
odl_status odl_architecture_dynamics(const odl_architecture *architecture, size_t outputs,
                                     size_t inputs, odl_arena *arena, odl_dynamics *dynamics,
                                     odl_error *error);

/* odl_model_create() of that. */
odl_status odl_architecture_model(const odl_architecture *architecture, const odl_columns *columns,
                                  odl_model **model, odl_error *error);

/* Where state `state` of the architecture lies among those of its model, which include the ones
 * that stand still. */
size_t odl_architecture_place(const odl_architecture *architecture, size_t outputs, size_t state);

#endif
