/* Evaluating a thin network.
 *
 * A result is summed in WIDTH parts, in a tile and for a lone trajectory alike. Part k takes the
 * units k, k + WIDTH, ..., and the first begins with the bias and the linear term. Neighbours are
 * then added in pairs, until one is left. So a lone trajectory has all parts in one vector. */
#include "kernel/simd/exponential.h"
#include "kernel/simd/thin.h"

/* The parts that a tile has in registers at a time. */
enum { MOST_PARTS = 8 };

INLINE size_t parts_of(sizes size) {
    return odl_min(WIDTH, size.out * MOST_PARTS < REGISTERS ? MOST_PARTS : MOST_PARTS / 2);
}

/* The numbers of argument i, which are [lanes]. */
INLINE const double *row_of(const odl_packed *packed, size_t lanes, const double *varying,
                            const double *fixed, size_t i) {
    return i < packed->varying ? varying + i * lanes : fixed + (i - packed->varying) * lanes;
}

/* `count` is a power of two, up to MOST_PARTS. */
INLINE vector sum_in_pairs(const vector *parts, size_t count) {
    const vector two = count > 1 ? parts[0] + parts[1] : parts[0];
    const vector four = count > 2 ? two + (parts[2] + parts[3]) : two;
    return count > 4 ? four + ((parts[4] + parts[5]) + (parts[6] + parts[7])) : four;
}

/* The same sum of a vector's places, in each of them. */
INLINE vector sum_places_in_pairs(vector x) {
#define PARTNER(i, apart) (((i) ^ (apart)) % WIDTH)
    x += SHUFFLE(x, x, PARTNER, 1);
    x = WIDTH > 2 ? x + SHUFFLE(x, x, PARTNER, 2) : x;
    x = WIDTH > 4 ? x + SHUFFLE(x, x, PARTNER, 4) : x;
    return WIDTH > 8 ? x + SHUFFLE(x, x, PARTNER, 8) : x;
}

/* What result `o` has beside the units. */
INLINE vector direct_share(sizes size, const odl_packed *packed, const vector *arguments,
                           size_t o) {
    vector sum = splat(packed->layers[1].biases[o]);
    UNROLLED for (size_t i = 0; i < size.in; i++) {
        if (packed->linear)
            sum = madd(splat(packed->linear->by_input[i * whole_vectors(size.out) + o]),
                       arguments[i], sum);
    }
    return sum;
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
#pragma GCC unroll 2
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

/* Adds a unit, whose value is `value`, to one part of the sums. */
INLINE void add_unit(sizes size, const packed_layer *layer, size_t unit, vector value, size_t part,
                     result_sums sums) {
    const real *weights = layer->by_input + unit * whole_vectors(size.out);
    UNROLLED for (size_t o = 0; o < size.out; o++) {
        sums[o][part] = madd(splat(weights[o]), value, sums[o][part]);
    }
}

/* Adds their units to the parts from `first` on. */
INLINE void add_units(sizes size, const packed_layer *layer, size_t lanes, const real *units,
                      size_t first, result_sums sums) {
    const size_t parts = parts_of(size), width = layer->shape.in;
    size_t unit = first;
    for (; unit + parts <= width; unit += WIDTH) {
        UNROLLED for (size_t k = 0; k < parts; k++) {
            add_unit(size, layer, unit + k, load(units + (unit + k) * lanes), k, sums);
        }
    }
    UNROLLED for (size_t k = 0; k + 1 < parts; k++) {
        if (unit + k < width)
            add_unit(size, layer, unit + k, load(units + (unit + k) * lanes), k, sums);
    }
}

/* For the first vector of lanes. */
INLINE void last_layer(sizes size, const odl_packed *packed, size_t lanes, const real *saved,
                       double *results) {
    const packed_layer *layer = &packed->layers[1];
    const size_t parts = parts_of(size), groups = WIDTH / parts;
    vector arguments[THIN_SIDE];
    result_sums by_group;
    UNROLLED for (size_t i = 0; i < size.in; i++) {
        arguments[i] = load(saved + i * lanes);
    }
    UNROLLED for (size_t g = 0; g < groups; g++) {
        result_sums sums;
        UNROLLED for (size_t o = 0; o < size.out; o++) {
            UNROLLED for (size_t k = 0; k < parts; k++) {
                sums[o][k] = g + k == 0 ? direct_share(size, packed, arguments, o) : splat(0);
            }
        }
        add_units(size, layer, lanes, saved + layer->saved_row * lanes, g * parts, sums);
        UNROLLED for (size_t o = 0; o < size.out; o++) {
            by_group[o][g] = sum_in_pairs(sums[o], parts);
        }
    }
    UNROLLED for (size_t o = 0; o < size.out; o++) {
        store_doubles(results + o * lanes, sum_in_pairs(by_group[o], groups) * packed->factor);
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
    activate(packed->activation, saved + last->saved_row * lanes, saved, last->shape.in * lanes);
    for (lane = 0; lane < lanes; lane += WIDTH)
        last_layer(size, packed, lanes, saved + lane, results + lane);
}

/* As whole vectors, since the solver's next load would stall on smaller stores. */
INLINE void store_lone_results(sizes size, const vector *parts, real factor, double *results) {
    const vector_bits places = {EACH_PLACE(IN_ORDER, 0)};
    UNROLLED for (size_t first = 0; first < size.out; first += WIDTH) {
        vector sums = splat(0);
        UNROLLED for (size_t o = first; o < odl_min(size.out, first + WIDTH); o++) {
            sums = choose(places == (real_bits)(o - first), sum_places_in_pairs(parts[o]), sums);
        }
        store_doubles(results + first, sums * factor);
    }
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
    vector parts[MOST_RESULTS];
    UNROLLED for (size_t o = 0; o < size.out; o++) {
        parts[o] = (vector){direct_share(size, packed, argument, o)[0]};
    }
    for (size_t unit = 0; unit < stride; unit += WIDTH) {
        vector value = load(layers[0].biases + unit);
        UNROLLED for (size_t i = 0; i < size.in; i++) {
            value = madd(argument[i], load(layers[0].by_input + i * stride + unit), value);
        }
        if (packed->activation == ODL_TANH)
            hyperbolic_tangents(&value, 1);
        else
            softplus(&value, 1);
        store(units + unit, value);
        UNROLLED for (size_t o = 0; o < size.out; o++) {
            parts[o] = madd(load(layers[1].by_output + o * stride + unit), value, parts[o]);
        }
    }
    store_lone_results(size, parts, packed->factor, results);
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
