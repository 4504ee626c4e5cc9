/* Most Neural ODEs have a few states and one hidden layer. Their matrices are too thin for a
 * blocked product to pay, but their arguments and results fit in registers, so that one loop over
 * the units can do everything. Each pair of sizes gets its own copy of the loops. */
#include "kernel/simd/exponential.h"
#include "kernel/simd/network.h"

enum { MOST_RESULTS = 4, PARTS = GROUP };

typedef struct sizes {
    size_t in, out;
} sizes;

INLINE vector sum_of_parts(const vector parts[PARTS]) {
    return (parts[0] + parts[1]) + (parts[2] + parts[3]);
}

/* `count` units from `first` on, for one vector of lanes. Unit k adds to part k of the sums. */
INLINE void forward_units(sizes size, const packed_layer *layers, size_t first, size_t count,
                          const vector *argument, real *units, size_t lanes,
                          vector sums[MOST_RESULTS][PARTS]) {
    const size_t stride = layers[0].out_padded;
    vector values[PARTS];
    UNROLLED for (size_t k = 0; k < count; k++) {
        values[k] = splat(layers[0].biases[first + k]);
        UNROLLED for (size_t i = 0; i < size.in; i++) {
            values[k] =
                madd(splat(layers[0].by_input[i * stride + first + k]), argument[i], values[k]);
        }
    }
    hyperbolic_tangents(values, count);
    UNROLLED for (size_t k = 0; k < count; k++) {
        UNROLLED for (size_t o = 0; o < size.out; o++) {
            sums[o][k] =
                madd(splat(layers[1].by_output[o * stride + first + k]), values[k], sums[o][k]);
        }
    }
    UNROLLED for (size_t k = 0; k < count; k++) {
        store(units + (first + k) * lanes, values[k]);
    }
}

INLINE void forward_tile(sizes size, const packed_layer *layers, size_t lanes, real *saved,
                         real *output) {
    const size_t width = layers[0].shape.out;
    for (size_t lane = 0; lane < lanes; lane += WIDTH) {
        real *units = saved + layers[1].saved_row * lanes + lane;
        vector argument[THIN_SIDE], sums[MOST_RESULTS][PARTS] = {0};
        UNROLLED for (size_t i = 0; i < size.in; i++) {
            argument[i] = load(saved + i * lanes + lane);
        }
        UNROLLED for (size_t o = 0; o < size.out; o++) {
            sums[o][0] = splat(layers[1].biases[o]);
        }
        size_t unit = 0;
        for (; unit + PARTS <= width; unit += PARTS)
            forward_units(size, layers, unit, PARTS, argument, units, lanes, sums);
        for (; unit < width; unit++)
            forward_units(size, layers, unit, 1, argument, units, lanes, sums);
        UNROLLED for (size_t o = 0; o < size.out; o++) {
            store(output + o * lanes + lane, sum_of_parts(sums[o]));
        }
    }
}

INLINE void forward_lone(sizes size, const packed_layer *layers, real *saved, real *output) {
    const size_t width = layers[0].shape.out, stride = layers[0].out_padded;
    real *units = saved + layers[1].saved_row;
    for (size_t unit = 0; unit < width; unit += WIDTH) {
        vector value = load(layers[0].biases + unit);
        UNROLLED for (size_t i = 0; i < size.in; i++) {
            value = madd(splat(saved[i]), load(layers[0].by_input + i * stride + unit), value);
        }
        store(units + unit, hyperbolic_tangent(value));
    }
    const size_t row = whole_vectors(size.out);
    UNROLLED for (size_t o = 0; o < size.out; o += WIDTH) {
        const real *weights = layers[1].by_input + o;
        vector sums[PARTS] = {load(layers[1].biases + o)};
        size_t unit = 0;
        for (; unit + PARTS <= width; unit += PARTS) {
            UNROLLED for (size_t k = 0; k < PARTS; k++) {
                sums[k] = madd(splat(units[unit + k]), load(weights + (unit + k) * row), sums[k]);
            }
        }
        for (; unit < width; unit++)
            sums[0] = madd(splat(units[unit]), load(weights + unit * row), sums[0]);
        store(output + o, sum_of_parts(sums));
    }
}

INLINE void add_product(real *sum, vector a, vector b) {
    store(sum, madd(a, b, load(sum)));
}

/* Each layer's gradient is [short side][width][WIDTH], then its biases: see backward.c. */
INLINE void backward_tile(sizes size, const packed_layer *layers, size_t lanes, const real *saved,
                          const real *adjoints, real *gradient, real *pulled) {
    const size_t width = layers[0].shape.out, stride = layers[0].out_padded, row = width * WIDTH;
    const real *first_weights = layers[0].by_input, *last_weights = layers[1].by_output;
    real *first_sums = gradient + layers[0].gradient_at,
         *last_sums = gradient + layers[1].gradient_at;
    for (size_t lane = 0; lane < lanes; lane += WIDTH) {
        const real *units = saved + layers[1].saved_row * lanes + lane;
        vector argument[THIN_SIDE], from_output[MOST_RESULTS], to_argument[THIN_SIDE] = {0};
        UNROLLED for (size_t i = 0; i < size.in; i++) {
            argument[i] = load(saved + i * lanes + lane);
        }
        UNROLLED for (size_t o = 0; o < size.out; o++) {
            from_output[o] = load(adjoints + o * lanes + lane);
            add_product(last_sums + size.out * row + o * WIDTH, from_output[o], splat(1));
        }
        for (size_t unit = 0; unit < width; unit++) {
            const vector value = load(units + unit * lanes);
            vector adjoint = splat(0);
            UNROLLED for (size_t o = 0; o < size.out; o++) {
                adjoint = madd(splat(last_weights[o * stride + unit]), from_output[o], adjoint);
                add_product(last_sums + o * row + unit * WIDTH, from_output[o], value);
            }
            adjoint *= madd(value, -value, splat(1));
            UNROLLED for (size_t i = 0; i < size.in; i++) {
                add_product(first_sums + i * row + unit * WIDTH, argument[i], adjoint);
            }
            real *bias_sum = first_sums + size.in * row + unit * WIDTH;
            store(bias_sum, load(bias_sum) + adjoint);
            UNROLLED for (size_t i = 0; i < size.in; i++) {
                to_argument[i] =
                    madd(splat(first_weights[i * stride + unit]), adjoint, to_argument[i]);
            }
        }
        UNROLLED for (size_t i = 0; i < size.in; i++) {
            store(pulled + i * lanes + lane, to_argument[i]);
        }
    }
}

INLINE void forward(sizes size, const packed_layer *layers, size_t lanes, real *saved,
                    real *output) {
    if (lanes == 1)
        forward_lone(size, layers, saved, output);
    else
        forward_tile(size, layers, lanes, saved, output);
}

/* (arguments, results) */
#define EACH_SIZE(X)                                                                               \
    X(1, 1)                                                                                        \
    X(2, 1)                                                                                        \
    X(3, 1) X(4, 1) X(5, 1) X(2, 2) X(3, 2) X(4, 2) X(5, 2) X(3, 3) X(4, 3) X(5, 3) X(4, 4) X(5, 4)

#define INSTANTIATE(in, out)                                                                       \
    static void forward_##in##_##out(const packed_layer *layers, size_t lanes, real *saved,        \
                                     real *output) {                                               \
        forward((sizes){in, out}, layers, lanes, saved, output);                                   \
    }                                                                                              \
    static void backward_##in##_##out(const packed_layer *layers, size_t lanes, const real *saved, \
                                      const real *adjoints, real *gradient, real *pulled) {        \
        backward_tile((sizes){in, out}, layers, lanes, saved, adjoints, gradient, pulled);         \
    }
EACH_SIZE(INSTANTIATE)

#define TABLE_ENTRY(in, out) [in][out] = {forward_##in##_##out, backward_##in##_##out},

const thin_passes *thin_passes_for(const odl_layout *layout) {
    static const thin_passes table[THIN_SIDE + 1][MOST_RESULTS + 1] = {EACH_SIZE(TABLE_ENTRY)};
    const size_t in = layout->layers[0].in;
    const bool thin = layout->depth == 2 && layout->network.activation == ODL_TANH &&
                      in <= THIN_SIDE && layout->out <= in &&
                      is_narrow(layout->out, layout->layers[0].out);
    return thin ? &table[in][layout->out] : NULL;
}
