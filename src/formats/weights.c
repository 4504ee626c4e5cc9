/* Between a model's parameter vector and arrays in PyTorch's layout. */
#include "formats/weights.h"

#include "base/error.h"
#include "base/numbers.h"

static odl_status check_shapes(const odl_weights *weights, const odl_import_options *options,
                               odl_error *error) {
    if (weights->depth == 0 || weights->depth > ODL_COUNT(weights->layers))
        return ODL_FAIL(error, ODL_ERROR_DATA, "a network has from 1 to %zu layers",
                        ODL_COUNT(weights->layers));
    for (size_t l = 1; l < weights->depth; l++)
        if (weights->layers[l].in != weights->layers[l - 1].out)
            return ODL_FAIL(error, ODL_ERROR_DATA,
                            "layer %zu gives %zu values, but the next takes %zu", l,
                            weights->layers[l - 1].out, weights->layers[l].in);
    const size_t states = options->columns.state_count + options->hidden_states;
    const size_t inputs = options->columns.input_count;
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

static void store_matrix(const double *matrix, const odl_layer *layer, double *parameters) {
    for (size_t out = 0; out < layer->out; out++)
        for (size_t in = 0; in < layer->in; in++)
            parameters[odl_weight_at(layer, out, in)] = matrix[out * layer->in + in];
}

odl_status odl_model_create_with(const odl_weights *weights, const odl_import_options *options,
                                 odl_model **model, odl_error *error) {
    *model = NULL;
    ODL_TRY(check_shapes(weights, options, error));
    odl_network network = {.layer_count = weights->depth - 1,
                           .activation = options->activation,
                           .precision = weights->precision,
                           .linear_term = weights->linear != NULL,
                           .cubed_states = options->cubed_states};
    for (size_t l = 0; l < network.layer_count; l++)
        network.layers[l] = weights->layers[l].out;
    ODL_SCOPED_MODEL(made);
    ODL_TRY(odl_model_create(&options->columns, options->hidden_states, &network, &made, error));

    const odl_layout *layout = &made->layout;
    for (size_t l = 0; l < layout->depth; l++) {
        const odl_dense *dense = &weights->layers[l];
        store_matrix(dense->weight, &layout->layers[l], made->parameters);
        if (dense->bias)
            odl_copy(made->parameters + layout->layers[l].biases, dense->bias, dense->out);
    }
    if (weights->linear)
        store_matrix(weights->linear, &layout->linear, made->parameters);
    odl_model_set_parameters(made, made->parameters);
    if (!odl_all_finite(made->parameters, layout->parameters))
        return ODL_FAIL(error, ODL_ERROR_DATA, "some weights are not finite");
    *model = odl_model_take(&made);
    return ODL_OK;
}

/* Each matrix and bias takes the same stretch of `storage` as of the parameters. */
static const double *fetch_matrix(const double *parameters, const odl_layer *layer,
                                  double *storage) {
    double *matrix = storage + layer->weights;
    for (size_t out = 0; out < layer->out; out++)
        for (size_t in = 0; in < layer->in; in++)
            matrix[out * layer->in + in] = parameters[odl_weight_at(layer, out, in)];
    return matrix;
}

odl_weights odl_model_weights(const odl_model *model, double *storage) {
    const odl_layout *layout = &model->layout;
    odl_weights weights = {.precision = layout->network.precision, .depth = layout->depth};
    for (size_t l = 0; l < layout->depth; l++) {
        const odl_layer *layer = &layout->layers[l];
        odl_copy(storage + layer->biases, model->parameters + layer->biases, layer->out);
        weights.layers[l] = (odl_dense){.out = layer->out,
                                        .in = layer->in,
                                        .weight = fetch_matrix(model->parameters, layer, storage),
                                        .bias = storage + layer->biases};
    }
    if (layout->network.linear_term)
        weights.linear = fetch_matrix(model->parameters, &layout->linear, storage);
    return weights;
}

double odl_model_scaling(const odl_model *model, double *offsets, double *scales) {
    for (size_t c = 0; c < model->columns.state_count + model->columns.input_count; c++) {
        offsets[c] = model->records[c].offset;
        scales[c] = model->records[c].scale;
    }
    return model->time_scale;
}
