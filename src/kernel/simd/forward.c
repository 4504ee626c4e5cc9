/* Evaluating a network. */
#include "kernel/simd/network.h"

/* result [out][lanes] = W argument + biases. The linear term, which has none, adds to `result`. */
INLINE void apply_layer(const packed_layer *layer, size_t lanes, const real *argument,
                        real *result) {
    product p = {.depth = layer->shape.in,
                 .a_depth_stride = 1,
                 .c = result,
                 .addend = layer->biases ? NULL : result,
                 .interleaved = is_narrow(layer->shape.out, layer->shape.in)};
    if (lanes == 1) {
        p.rows = 1;
        p.columns = p.b_stride = layer->out_padded;
        p.a = argument;
        p.b = layer->by_input;
        p.addend = layer->biases ? layer->biases : result;
    } else {
        p.rows = layer->shape.out;
        p.columns = p.b_stride = p.c_stride = lanes;
        p.a = layer->by_output;
        p.a_row_stride = layer->in_padded;
        p.b = argument;
        p.row_biases = layer->biases;
    }
    multiply(&p);
}

/* The first layer's argument: the states, cubed if the network asks for that, then the inputs. */
INLINE void take_argument(const odl_packed *packed, size_t lanes, const double *states,
                          const double *inputs, real *argument) {
    const size_t state_cells = packed->states * lanes;
    real *cube_slopes = argument + packed->layers[0].in_padded * lanes;
    for (size_t i = 0; i < state_cells; i += WIDTH) {
        const vector y = load_doubles(states + i);
        store(argument + i, packed->cubed_states ? y * y * y : y);
        if (packed->cubed_states)
            store(cube_slopes + i, 3 * y * y);
    }
    for (size_t i = 0; i < packed->inputs * lanes; i++)
        argument[state_cells + i] = (real)inputs[i];
}

static void apply_layers(const odl_packed *packed, size_t lanes, real *saved, real *output) {
    const real *argument = saved;
    for (size_t l = 0; l + 1 < packed->depth; l++) {
        const packed_layer *layer = &packed->layers[l];
        real *next = saved + layer[1].saved_row * lanes;
        apply_layer(layer, lanes, argument, next);
        activate(packed->activation, next, next + layer->out_padded * lanes,
                 layer->shape.out * lanes);
        argument = next;
    }
    apply_layer(&packed->layers[packed->depth - 1], lanes, argument, output);
}

void network_forward(const odl_packed *packed, odl_scratch *scratch, size_t lanes,
                     const double *states, const double *inputs, void *saved, double *slopes) {
    real *output = scratch->tiles[0];
    take_argument(packed, lanes, states, inputs, saved);
    if (packed->thin)
        packed->thin->forward(packed->layers, lanes, saved, output);
    else
        apply_layers(packed, lanes, saved, output);
    if (packed->linear)
        apply_layer(packed->linear, lanes, saved, output);
    for (size_t i = 0; i < packed->states * lanes; i += WIDTH)
        store_doubles(slopes + i, load(output + i) * packed->rate);
}
