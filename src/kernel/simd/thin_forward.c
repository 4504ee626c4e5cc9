/* Evaluating a thin network. A result is summed in interleaved parts, in a tile and for a
 * lone trajectory alike. */
#include "kernel/simd/exponential.h"
#include "kernel/simd/thin.h"

enum { MOST_PARTS = 8 };

/* A lone trajectory waits for the longest part, and a tile keeps them all in registers. */
INLINE size_t parts_of(sizes size) {
    return size.out * MOST_PARTS < REGISTERS ? MOST_PARTS : MOST_PARTS / 2;
}

/* The numbers of argument i, which are [lanes]. */
INLINE const double *row_of(const odl_packed *packed, size_t lanes, const double *varying,
                            const double *fixed, size_t i) {
    return i < packed->varying ? varying + i * lanes : fixed + (i - packed->varying) * lanes;
}

INLINE vector sum_of_parts(sizes size, const vector *parts) {
    const vector half = (parts[0] + parts[1]) + (parts[2] + parts[3]);
    return parts_of(size) < MOST_PARTS ? half
                                       : half + ((parts[4] + parts[5]) + (parts[6] + parts[7]));
}

/* Some of a tile's lanes: `vectors` of them, which is a constant where it is inlined. */
typedef struct stretch {
    size_t lanes, lane, vectors;
} stretch;

/* Saves the arguments, and what the units activate. */
INLINE void first_layer(sizes size, const odl_packed *packed, stretch s, const double *varying,
                        const double *fixed, real *saved) {
    const packed_layer layer = packed->layers[0];
    real *units = saved + packed->layers[1].saved_row * s.lanes + s.lane;
    vector arguments[PAIR][THIN_SIDE];
    UNROLLED for (size_t v = 0; v < s.vectors; v++) {
        const size_t lane = s.lane + v * WIDTH;
        UNROLLED for (size_t i = 0; i < size.in; i++) {
            arguments[v][i] = load_doubles(row_of(packed, s.lanes, varying, fixed, i) + lane);
            store(saved + i * s.lanes + lane, arguments[v][i]);
        }
    }
    for (size_t unit = 0; unit < layer.shape.out; unit++, units += s.lanes) {
        const real *weights = layer.by_output + unit * whole_vectors(size.in);
        vector sums[PAIR];
        UNROLLED for (size_t v = 0; v < s.vectors; v++) {
            sums[v] = splat(layer.biases[unit]);
            UNROLLED for (size_t i = 0; i < size.in; i++) {
                sums[v] = madd(splat(weights[i]), arguments[v][i], sums[v]);
            }
        }
        UNROLLED for (size_t v = 0; v < s.vectors; v++) {
            store(units + v * WIDTH, sums[v]);
        }
    }
}

typedef vector result_sums[MOST_RESULTS][MOST_PARTS];

/* Adds a layer's argument number `row`, whose value is `value`, to one part of the sums. */
INLINE void add_row(sizes size, const packed_layer *layer, size_t row, vector value, size_t part,
                    result_sums sums) {
    const real *weights = layer->by_input + row * whole_vectors(size.out);
    UNROLLED for (size_t o = 0; o < size.out; o++) {
        sums[o][part] = madd(splat(weights[o]), value, sums[o][part]);
    }
}

/* For the first vector of lanes. */
INLINE void last_layer(sizes size, const odl_packed *packed, size_t lanes, const real *saved,
                       double *results) {
    const packed_layer *layer = &packed->layers[1];
    const size_t parts = parts_of(size);
    const real *units = saved + layer->saved_row * lanes;
    result_sums sums = {0};
    UNROLLED for (size_t o = 0; o < size.out; o++) {
        sums[o][0] = splat(layer->biases[o]);
    }
    UNROLLED for (size_t i = 0; i < size.in; i++) {
        if (packed->linear)
            add_row(size, packed->linear, i, load(saved + i * lanes), 1, sums);
    }
    size_t unit = 0;
    for (; unit + parts <= layer->shape.in; unit += parts) {
        UNROLLED for (size_t k = 0; k < parts; k++) {
            add_row(size, layer, unit + k, load(units + (unit + k) * lanes), k, sums);
        }
    }
    for (; unit < layer->shape.in; unit++)
        add_row(size, layer, unit, load(units + unit * lanes), 0, sums);
    UNROLLED for (size_t o = 0; o < size.out; o++) {
        store_doubles(results + o * lanes, sum_of_parts(size, sums[o]) * packed->factor);
    }
}

/* Three passes are faster than one, whose long chain of operations would stall the processor. */
INLINE void forward_tile(sizes size, const odl_packed *packed, size_t lanes, const double *varying,
                         const double *fixed, real *saved, double *results) {
    const packed_layer *last = &packed->layers[1];
    size_t lane = 0;
    for (; lane + (size_t)PAIR * WIDTH <= lanes; lane += (size_t)PAIR * WIDTH)
        first_layer(size, packed, (stretch){lanes, lane, PAIR}, varying, fixed, saved);
    if (lane < lanes)
        first_layer(size, packed, (stretch){lanes, lane, 1}, varying, fixed, saved);
    activate(ODL_TANH, saved + last->saved_row * lanes, saved, last->shape.in * lanes);
    for (lane = 0; lane < lanes; lane += WIDTH)
        last_layer(size, packed, lanes, saved + lane, results + lane);
}

/* The vector of results from `first` on. */
INLINE vector sum_lone_results(sizes size, const odl_packed *packed, const vector *argument,
                               const real *units, size_t first) {
    const packed_layer *layer = &packed->layers[1], *linear = packed->linear;
    const size_t width = layer->shape.in, row = whole_vectors(size.out);
    const real *weights = layer->by_input + first;
    vector sums[MOST_PARTS] = {load(layer->biases + first)};
    UNROLLED for (size_t i = 0; i < size.in; i++) {
        if (linear)
            sums[1] = madd(load(linear->by_input + i * row + first), argument[i], sums[1]);
    }
    size_t unit = 0;
    for (const size_t parts = parts_of(size); unit + parts <= width; unit += parts) {
        UNROLLED for (size_t k = 0; k < parts; k++) {
            sums[k] = madd(splat(units[unit + k]), load(weights + (unit + k) * row), sums[k]);
        }
    }
    for (; unit < width; unit++)
        sums[0] = madd(splat(units[unit]), load(weights + unit * row), sums[0]);
    return sum_of_parts(size, sums);
}

INLINE void forward_lone(sizes size, const odl_packed *packed, const double *varying,
                         const double *fixed, real *saved, double *results) {
    const packed_layer *layers = packed->layers;
    const size_t stride = layers[0].out_padded;
    real *units = saved + layers[1].saved_row;
    vector argument[THIN_SIDE];
    UNROLLED for (size_t i = 0; i < size.in; i++) {
        if (i % WIDTH == 0)
            store(saved + i, splat(0));
        argument[i] = splat(saved[i] = (real)*row_of(packed, 1, varying, fixed, i));
    }
    for (size_t unit = 0; unit < stride; unit += WIDTH) {
        vector value = load(layers[0].biases + unit);
        UNROLLED for (size_t i = 0; i < size.in; i++) {
            value = madd(argument[i], load(layers[0].by_input + i * stride + unit), value);
        }
        store(units + unit, hyperbolic_tangent(value));
    }
    UNROLLED for (size_t o = 0; o < size.out; o += WIDTH) {
        store_doubles(results + o,
                      sum_lone_results(size, packed, argument, units, o) * packed->factor);
    }
}

#define DEFINE_FORWARD(in, out)                                                                    \
    static void tile_##in##_##out(const odl_packed *packed, size_t lanes, const double *varying,   \
                                  const double *fixed, real *saved, double *results) {             \
        forward_tile((sizes){in, out}, packed, lanes, varying, fixed, saved, results);             \
    }                                                                                              \
    static void lone_##in##_##out(const odl_packed *packed, size_t lanes, const double *varying,   \
                                  const double *fixed, real *saved, double *results) {             \
        (void)lanes;                                                                               \
        forward_lone((sizes){in, out}, packed, varying, fixed, saved, results);                    \
    }
#define LIST_FORWARD(in, out) [in][out] = {tile_##in##_##out, lone_##in##_##out},
EACH_SIZE(DEFINE_FORWARD)

void thin_forward(const odl_packed *packed, size_t lanes, const double *varying,
                  const double *fixed, real *saved, double *results) {
    static __typeof__(thin_forward) *const table[THIN_SIDE + 1][MOST_RESULTS + 1][2] = {
        EACH_SIZE(LIST_FORWARD)};
    table[packed->in][packed->out][lanes == 1](packed, lanes, varying, fixed, saved, results);
}
