/* Vector-Jacobian products of a thin network: for its gradient, and for a ledger. */
#include "kernel/simd/thin.h"

/* The adjoints of one vector of lanes. */
typedef struct adjoints {
    vector results[MOST_RESULTS], arguments[THIN_SIDE];
} adjoints;

/* From the results' adjoints [out][stride], through the linear term. */
INLINE void begin(sizes size, const odl_packed *packed, const double *from, size_t stride,
                  adjoints *a) {
    const packed_layer *linear = packed->linear;
    UNROLLED for (size_t o = 0; o < size.out; o++) {
        a->results[o] = load_doubles(from + o * stride) * packed->factor;
    }
    UNROLLED for (size_t i = 0; i < size.in; i++) {
        a->arguments[i] = splat(0);
        UNROLLED for (size_t o = 0; o < size.out; o++) {
            if (linear)
                a->arguments[i] = madd(splat(linear->by_input[i * whole_vectors(size.out) + o]),
                                       a->results[o], a->arguments[i]);
        }
    }
}

/* Returns the adjoint of what the unit activates. */
INLINE vector through_unit(sizes size, const packed_layer *layers, size_t unit, vector slope,
                           adjoints *a) {
    const size_t stride = layers[0].out_padded;
    vector adjoint = layers[1].by_output[unit] * a->results[0];
    UNROLLED for (size_t o = 1; o < size.out; o++) {
        adjoint = madd(splat(layers[1].by_output[o * stride + unit]), a->results[o], adjoint);
    }
    adjoint *= slope;
    UNROLLED for (size_t i = 0; i < size.in; i++) {
        a->arguments[i] =
            madd(splat(layers[0].by_input[i * stride + unit]), adjoint, a->arguments[i]);
    }
    return adjoint;
}

/* Adds to the varying arguments' adjoints [varying][stride]. */
INLINE void finish(sizes size, const odl_packed *packed, const adjoints *a, double *to,
                   size_t stride) {
    UNROLLED for (size_t i = 0; i < size.in; i++) {
        if (i < packed->varying)
            add_to_doubles(to + i * stride, a->arguments[i]);
    }
}

/* sum [WIDTH] += a[v] b[v], over `count` vectors. A NULL b is all ones. */
INLINE void add_products(real *sum, size_t count, const vector *a, const vector *b) {
    vector total = load(sum);
    UNROLLED for (size_t v = 0; v < count; v++) {
        total = b ? madd(a[v], b[v], total) : total + a[v];
    }
    store(sum, total);
}

/* The first `count` vectors of lanes. Each layer's gradient is [short side][long side][WIDTH], then
 * its biases: see backward.c. */
INLINE void backward_vectors(sizes size, const odl_packed *packed, size_t lanes, size_t count,
                             const real *saved, const double *result_adjoints, real *gradient,
                             double *varying_adjoints) {
    const packed_layer *layers = packed->layers;
    const size_t width = layers[0].shape.out, row = width * WIDTH;
    const real *units = saved + layers[1].saved_row * lanes;
    real *first = gradient + layers[0].gradient_at, *last = gradient + layers[1].gradient_at;
    adjoints a[PAIR];
    vector arguments[THIN_SIDE][PAIR], results[MOST_RESULTS][PAIR];
    UNROLLED for (size_t v = 0; v < count; v++) {
        begin(size, packed, result_adjoints + v * WIDTH, lanes, &a[v]);
        UNROLLED for (size_t i = 0; i < size.in; i++) {
            arguments[i][v] = load(saved + i * lanes + v * WIDTH);
        }
        UNROLLED for (size_t o = 0; o < size.out; o++) {
            results[o][v] = a[v].results[o];
        }
    }
    UNROLLED for (size_t o = 0; o < size.out; o++) {
        add_products(last + size.out * row + o * WIDTH, count, results[o], NULL);
        UNROLLED for (size_t i = 0; i < size.in; i++) {
            if (packed->linear)
                add_products(gradient + packed->linear->gradient_at + (o * size.in + i) * WIDTH,
                             count, results[o], arguments[i]);
        }
    }
    for (size_t unit = 0; unit < width; unit++, first += WIDTH, last += WIDTH) {
        vector values[PAIR], own[PAIR];
        UNROLLED for (size_t v = 0; v < count; v++) {
            values[v] = load(units + unit * lanes + v * WIDTH);
            own[v] = through_unit(size, layers, unit, madd(values[v], -values[v], splat(1)), &a[v]);
        }
        UNROLLED for (size_t o = 0; o < size.out; o++) {
            add_products(last + o * row, count, results[o], values);
        }
        UNROLLED for (size_t i = 0; i < size.in; i++) {
            add_products(first + i * row, count, own, arguments[i]);
        }
        add_products(first + size.in * row, count, own, NULL);
    }
    UNROLLED for (size_t v = 0; v < count; v++) {
        finish(size, packed, &a[v], varying_adjoints + v * WIDTH, lanes);
    }
}

INLINE void backward_tile(sizes size, const odl_packed *packed, size_t lanes, const real *saved,
                          const double *result_adjoints, real *gradient, double *varying_adjoints) {
    size_t lane = 0;
    for (; lane + (size_t)PAIR * WIDTH <= lanes; lane += (size_t)PAIR * WIDTH)
        backward_vectors(size, packed, lanes, PAIR, saved + lane, result_adjoints + lane, gradient,
                         varying_adjoints + lane);
    if (lane < lanes)
        backward_vectors(size, packed, lanes, 1, saved + lane, result_adjoints + lane, gradient,
                         varying_adjoints + lane);
}

#define DEFINE_BACKWARD(in, out)                                                                   \
    static void backward_##in##_##out(const odl_packed *packed, size_t lanes, const real *saved,   \
                                      const double *from, real *gradient, double *to) {            \
        backward_tile((sizes){in, out}, packed, lanes, saved, from, gradient, to);                 \
    }
#define LIST_BACKWARD(in, out) [in][out] = backward_##in##_##out,
EACH_SIZE(DEFINE_BACKWARD)

void thin_backward(const odl_packed *packed, size_t lanes, const real *saved,
                   const double *result_adjoints, real *gradient, double *varying_adjoints) {
    static __typeof__(thin_backward) *const table[THIN_SIDE + 1][MOST_RESULTS + 1] = {
        EACH_SIZE(LIST_BACKWARD)};
    table[packed->in][packed->out](packed, lanes, saved, result_adjoints, gradient,
                                   varying_adjoints);
}

#if ODL_BITS == 64

/* Fills the ledger's adjoints; see pull.c. */
INLINE void pull_seeds(sizes size, const odl_packed *packed, const odl_pull *pull) {
    const packed_layer *layers = packed->layers;
    const size_t width = layers[0].shape.out, columns = pull->seeds * WIDTH;
    const real *values = pull->ledger.arguments + layers[1].saved_row * WIDTH;
    real *units = pull->ledger.adjoints + layers[1].saved_row * columns;
    real *slopes = units + columns - WIDTH; /* until the last seed takes their place */
    find_slopes(packed->activation, values, slopes, width, columns);
    for (size_t seed = 0; seed < columns; seed += WIDTH) {
        adjoints a;
        begin(size, packed, pull->result_adjoints + seed, columns, &a);
        for (size_t unit = 0; unit < width; unit++)
            store(units + unit * columns + seed,
                  through_unit(size, layers, unit, load(slopes + unit * columns), &a));
        finish(size, packed, &a, pull->varying_adjoints + seed, columns);
    }
}

#define DEFINE_PULL(in, out)                                                                       \
    static void pull_##in##_##out(const odl_packed *packed, const odl_pull *pull) {                \
        pull_seeds((sizes){in, out}, packed, pull);                                                \
    }
#define LIST_PULL(in, out) [in][out] = pull_##in##_##out,
EACH_SIZE(DEFINE_PULL)

void thin_pull(const odl_packed *packed, const odl_pull *pull) {
    static __typeof__(thin_pull) *const table[THIN_SIDE + 1][MOST_RESULTS + 1] = {
        EACH_SIZE(LIST_PULL)};
    table[packed->in][packed->out](packed, pull);
}

#endif
