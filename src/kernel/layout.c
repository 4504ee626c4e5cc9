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

static odl_status check(const odl_network *network, size_t in, size_t out, odl_error *error) {
    if (in == 0 || out == 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a network needs an argument and a result");
    if (in > ODL_MAX_PARAMETERS || out > ODL_MAX_PARAMETERS)
        return too_many_weights(error);
    if (network->layer_count > ODL_MAX_LAYERS)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "a network may have at most %d hidden layers",
                        ODL_MAX_LAYERS);
    if ((unsigned)network->activation > ODL_LEAKY_RELU || (unsigned)network->precision > ODL_F32)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "unknown activation or precision");
    for (size_t l = 0; l < network->layer_count; l++) {
        if (network->layers[l] == 0)
            return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a layer needs at least one unit");
        if (network->layers[l] > ODL_MAX_PARAMETERS)
            return too_many_weights(error);
    }
    return ODL_OK;
}

odl_status odl_layout_init(odl_layout *layout, const odl_network *network, size_t in, size_t out,
                           odl_error *error) {
    ODL_TRY(check(network, in, out, error));
    *layout =
        (odl_layout){.network = *network, .in = in, .out = out, .depth = network->layer_count + 1};
    for (size_t l = 0, from = in; l < layout->depth; l++) {
        const size_t to = l < network->layer_count ? network->layers[l] : out;
        layout->layers[l] = append_matrix(layout, from, to);
        layout->parameters += to;
        from = to;
    }
    if (network->linear_term)
        layout->linear = append_matrix(layout, in, out);
    return layout->parameters > ODL_MAX_PARAMETERS ? too_many_weights(error) : ODL_OK;
}
