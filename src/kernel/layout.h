/* Where each weight of a network lies in its parameter vector. */
#ifndef ODL_KERNEL_LAYOUT_H
#define ODL_KERNEL_LAYOUT_H

#include <odelock/model.h>

/* An affine map. Its longer side is contiguous, so that kernels can run along it. */
typedef struct odl_layer {
    size_t in, out;
    size_t weights; /* offset of the matrix */
    size_t out_stride, in_stride;
    size_t biases; /* offset of [out]; the linear term has none */
} odl_layer;

typedef struct odl_layout {
    odl_network network;
    size_t in, out; /* arguments and results */
    size_t depth;   /* affine maps: the hidden layers, then the output layer */
    odl_layer layers[ODL_MAX_LAYERS + 1];
    odl_layer linear; /* if network.linear_term */
    size_t widest;    /* of all the layers' sides */
    size_t parameters;
} odl_layout;

/* Refuses a network that is malformed or past the limits. */
odl_status odl_layout_init(odl_layout *layout, const odl_network *network, size_t in, size_t out,
                           odl_error *error);

/* The offset of PyTorch's weight[out][in]. */
static inline size_t odl_weight_at(const odl_layer *layer, size_t out, size_t in) {
    return layer->weights + out * layer->out_stride + in * layer->in_stride;
}

#endif
