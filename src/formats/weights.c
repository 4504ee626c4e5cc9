/* Between a model's parameter vector and arrays in PyTorch's layout. */
#include "formats/weights.h"

#include "base/error.h"
#include "base/numbers.h"
#include "model/architecture.h"
#include "model/blocks.h"

static odl_status check_shapes(const odl_weights *weights, size_t states, size_t inputs,
                               odl_error *error) {
    if (weights->depth == 0 || weights->depth > ODL_COUNT(weights->layers))
        return ODL_FAIL(error, ODL_ERROR_DATA, "a network has from 1 to %zu layers",
                        ODL_COUNT(weights->layers));
    for (size_t l = 1; l < weights->depth; l++)
        if (weights->layers[l].in != weights->layers[l - 1].out)
            return ODL_FAIL(error, ODL_ERROR_DATA,
                            "layer %zu gives %zu values, but the next takes %zu", l,
                            weights->layers[l - 1].out, weights->layers[l].in);
    const size_t in = weights->layers[0].in, out = weights->layers[weights->depth - 1].out;
    if (out != states)
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "the network gives the slopes of %zu states, not of the %zu named", out,
                        states);
    if (in != states + inputs)
        return ODL_FAIL(
            error, ODL_ERROR_DATA,
            "the network takes %zu values, not the %zu named (states: %zu, inputs: %zu)", in,
            states + inputs, states, inputs);
    return ODL_OK;
}

/* What `weights` has for a block of its network, or NULL. */
static const double *values_for(const odl_weights *weights, const odl_parameter_block *block) {
    if (block->layer == weights->depth)
        return weights->linear;
    return block->rank == 2 ? weights->layers[block->layer].weight
                            : weights->layers[block->layer].bias;
}

odl_status odl_model_create_with(const odl_weights *weights, odl_network network,
                                 const odl_columns *columns, size_t hidden_states,
                                 odl_model **model, odl_error *error) {
    *model = NULL;
    ODL_TRY(
        check_shapes(weights, columns->state_count + hidden_states, columns->input_count, error));
    network.layer_count = weights->depth - 1;
    network.precision = weights->precision;
    network.linear_term = weights->linear != NULL;
    for (size_t l = 0; l < network.layer_count; l++)
        network.layers[l] = weights->layers[l].out;
    ODL_SCOPED_MODEL(made);
    const odl_architecture architecture = odl_plain_architecture(columns, hidden_states, &network);
    ODL_TRY(odl_architecture_model(&architecture, columns, &made, error));
    const odl_graph *graph = &made->graph;
    for (const odl_parameter_block *block = graph->blocks;
         block < graph->blocks + graph->block_count; block++)
        if (values_for(weights, block))
            odl_block_write(block, values_for(weights, block), made->parameters);
    odl_model_set_parameters(made, made->parameters);
    if (!odl_all_finite(made->parameters, graph->parameters))
        return ODL_FAIL(error, ODL_ERROR_DATA, "some weights are not finite");
    *model = odl_model_take(&made);
    return ODL_OK;
}

odl_weights odl_call_weights(const odl_model *model, size_t call, double *storage) {
    const odl_graph *graph = &model->graph;
    odl_weights weights = {.precision = model->precision};
    for (const odl_parameter_block *block = graph->blocks;
         block < graph->blocks + graph->block_count; block++) {
        double *values = storage + block->first;
        if (block->role == ODL_SCALAR || block->call != call)
            continue;
        odl_block_read(block, model->parameters, values);
        /* A layer's biases complete it, and the linear term has none. */
        if (block->rank == 2) {
            weights.linear = values;
        } else {
            weights.layers[weights.depth++] =
                (odl_dense){block->rows, block[-1].columns, weights.linear, values};
            weights.linear = NULL;
        }
    }
    return weights;
}

odl_weights odl_model_weights(const odl_model *model, double *storage) {
    return odl_call_weights(model, ODL_SLOPE_CALL, storage);
}

double odl_model_scaling(const odl_model *model, double *offsets, double *scales) {
    for (size_t c = 0; c < model->columns.state_count + model->columns.input_count; c++) {
        offsets[c] = model->records[c].offset;
        scales[c] = model->records[c].scale;
    }
    return model->time_scale;
}
