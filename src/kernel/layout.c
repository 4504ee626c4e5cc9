#include "kernel/layout.h"

#include "base/error.h"
#include "base/numbers.h"

static odl_layer append_matrix(odl_layout *layout, size_t in, size_t out) {
    const bool along_out = out > in;
    const odl_layer layer = {.in = in,
                             .out = out,
                             .weights = layout->parameters,
                             .out_stride = along_out ? 1 : in,
                             .in_stride = along_out ? out : 1,
                             .biases = layout->parameters + in * out};
    layout->parameters += in * out;
    layout->widest = odl_max(layout->widest, odl_max(in, out));
    return layer;
}

static odl_status too_many_weights(odl_error *error) {
    return ODL_FAIL(error, ODL_ERROR_LIMIT, "a network may have at most %d weights",
                    ODL_MAX_PARAMETERS);
}

static odl_status check(const odl_network *network, size_t states, size_t inputs,
                        odl_error *error) {
    if (states == 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a model needs at least one state");
    if (states > ODL_MAX_STATES || inputs > ODL_MAX_STATES)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "a model may have at most %d states and %d inputs",
                        ODL_MAX_STATES, ODL_MAX_STATES);
    if (network->layer_count > ODL_MAX_LAYERS)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "a network may have at most %d hidden layers",
                        ODL_MAX_LAYERS);
    if ((unsigned)network->activation > ODL_RELU || (unsigned)network->precision > ODL_F32)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "unknown activation or precision");
    for (size_t l = 0; l < network->layer_count; l++) {
        if (network->layers[l] == 0)
            return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a layer needs at least one unit");
        if (network->layers[l] > ODL_MAX_PARAMETERS)
            return too_many_weights(error);
    }
    return ODL_OK;
}

odl_status odl_layout_init(odl_layout *layout, const odl_network *network, size_t states,
                           size_t inputs, odl_error *error) {
    ODL_TRY(check(network, states, inputs, error));
    *layout = (odl_layout){
        .network = *network, .states = states, .inputs = inputs, .depth = network->layer_count + 1};
    size_t in = states + inputs;
    for (size_t l = 0; l < layout->depth; l++) {
        const size_t out = l < network->layer_count ? network->layers[l] : states;
        layout->layers[l] = append_matrix(layout, in, out);
        layout->parameters += out;
        in = out;
    }
    if (network->linear_term)
        layout->linear = append_matrix(layout, states + inputs, states);
    return layout->parameters > ODL_MAX_PARAMETERS ? too_many_weights(error) : ODL_OK;
}
