#include "fit/delays.h"

#include "base/error.h"
#include "fit/growth.h"
#include "fit/tuning.h"

static double *delay_of(const odl_candidate *candidate, size_t input) {
    return &candidate->model->records[candidate->scaled.measured + input].timing.delay;
}

size_t odl_latest_input(const odl_candidate *candidate) {
    const size_t inputs = candidate->model->graph.inputs;
    size_t latest = inputs;
    double longest = 0;
    for (size_t i = 0; i < inputs; i++) {
        if (isnan(candidate->training->given_delays[i]) && *delay_of(candidate, i) > longest) {
            longest = *delay_of(candidate, i);
            latest = i;
        }
    }
    return latest;
}

/* The block's column for a state or an input; past its last if it has none. */
static size_t column_of(const odl_graph *graph, const odl_parameter_block *block, odl_op op,
                        size_t index) {
    const size_t *arguments = graph->calls[block->call].arguments.nodes;
    size_t c = 0;
    while (c < block->columns &&
           (graph->nodes[arguments[c]].op != op || graph->nodes[arguments[c]].a != index))
        c++;
    return c;
}

static void hand_over_weights(odl_candidate *candidate, const odl_parameter_block *block,
                              size_t input, size_t state) {
    odl_model *model = candidate->model;
    odl_posterior *posterior = &candidate->posterior;
    const size_t from = column_of(&model->graph, block, ODL_OP_INPUT, input),
                 to = column_of(&model->graph, block, ODL_OP_STATE, state);
    for (size_t r = 0; from < block->columns && to < block->columns && r < block->rows; r++) {
        const size_t was = odl_block_at(block, r, from), k = odl_block_at(block, r, to);
        model->parameters[k] = model->parameters[was];
        posterior->centres[k] = posterior->centres[was];
        posterior->precisions[k] = posterior->precisions[was];
        model->parameters[was] = posterior->centres[was] = 0;
    }
}

odl_status odl_turn_delay_into_lag(odl_candidate *candidate, odl_error *error) {
    odl_model *model = candidate->model;
    const odl_training *training = candidate->training;
    const odl_graph *graph = &model->graph;
    const size_t input = odl_latest_input(candidate), state = graph->states - 1;
    const double lag =
        fmin(*delay_of(candidate, input), ODL_ROWS_OF_FALSE_DELAY * training->interval);
    *delay_of(candidate, input) -= lag;
    ODL_TRY(odl_scaled_create(model, training->data, &candidate->arena, &candidate->scaled, error));
    for (size_t b = 0; b < graph->block_count; b++)
        if (odl_block_takes_arguments(&graph->blocks[b]))
            hand_over_weights(candidate, &graph->blocks[b], input, state);
    return odl_make_lag(candidate, state, input, lag, error);
}
