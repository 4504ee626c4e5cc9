/* From equations to an expression graph.
 *
 * Parameters and inputs keep the data's units, and the declared parameters come first, in their
 * order. The solver and the networks want numbers near 1, so they see the rest through nominal
 * sizes:
 *
 *     state = size z        net(a, ...) = result network((a - centre) / spread, ...) */
#ifndef ODL_EQUATIONS_LOWERING_H
#define ODL_EQUATIONS_LOWERING_H

#include "equations/binding.h"

/* Parts of one array. */
typedef struct odl_nominals {
    double *sizes;             /* [states] */
    double *results;           /* [nets] */
    double *spreads, *centres; /* [arguments] */
} odl_nominals;

static inline size_t odl_nominal_count(const odl_equations *equations) {
    return equations->states.count + equations->nets.count + 2 * equations->arguments.count;
}

static inline odl_nominals odl_nominal_in(const odl_equations *equations, double *array) {
    double *results = array + equations->states.count, *spreads = results + equations->nets.count;
    return (odl_nominals){array, results, spreads, spreads + equations->arguments.count};
}

typedef struct odl_lowering {
    const odl_equations *equations;
    const odl_binding *binding;
    size_t outputs, inputs;
    const double *output_scales; /* [outputs]: what each is divided by */
    odl_nominals nominal;
    const odl_network *network; /* of every net(...) */
} odl_lowering;

/* `start` and `jump` are empty if they would change nothing. `outputs` has the columns' means, and
 * then the binding's deviations: that of a normal column is scaled as its mean is. */
typedef struct odl_lowered {
    odl_graph graph;
    odl_function slope, outputs, start, jump;
} odl_lowered;

odl_status odl_equations_lower(const odl_lowering *lowering, odl_arena *arena, odl_lowered *lowered,
                               odl_error *error);

/* A graph of the declared parameters alone. The function gives them, and then the definitions that
 * are derived from them. The caller checks the arena. */
odl_function odl_equations_lower_estimates(const odl_equations *equations, odl_arena *arena,
                                           odl_graph *graph);

/* The call that a net(...) became. */
size_t odl_call_of_net(const odl_graph *graph, size_t net);

#endif
