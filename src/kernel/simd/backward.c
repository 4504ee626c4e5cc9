/* Vector-Jacobian products of a network, with the weights' gradient summed over the lanes.
 *
 * A layer's gradient is a [short side][long side] matrix, as its weights are, then its biases. */
#include "kernel/simd/thin.h"
#include "kernel/simd/transpose.h"

INLINE size_t short_side(const packed_layer *layer) {
    return odl_min(layer->shape.in, layer->shape.out);
}

INLINE size_t long_side(const packed_layer *layer) {
    return odl_max(layer->shape.in, layer->shape.out);
}

/* A thin matrix keeps a whole vector of sums for each weight, as biases do, and adds its lanes up
 * only when it is drained. For any other, it pays to transpose a tile and use the matrix product.
 */
INLINE bool sums_by_lane(const packed_layer *layer) {
    return short_side(layer) <= THIN_SIDE;
}

INLINE size_t matrix_size(const packed_layer *layer) {
    return short_side(layer) *
           (sums_by_lane(layer) ? long_side(layer) * WIDTH : whole_vectors(long_side(layer)));
}

size_t network_gradient_size(const packed_layer *layer) {
    return matrix_size(layer) + (layer->biases ? layer->shape.out * WIDTH : 0);
}

/* sums [count][WIDTH] += factors * rows [count][lanes], over the first `vectors` of the lanes. */
INLINE void add_lane_products(real *sums, const real *factors, const real *rows, size_t count,
                              size_t lanes, size_t vectors) {
    const vector first = load(factors), second = load(factors + (vectors - 1) * WIDTH);
    for (size_t r = 0; r < count; r++, sums += WIDTH, rows += lanes) {
        const vector sum = madd(first, load(rows), load(sums));
        store(sums, vectors == 1 ? sum : madd(second, load(rows + WIDTH), sum));
    }
}

static void add_row_products(real *sums, const real *factors, const real *rows, size_t count,
                             size_t lanes) {
    size_t lane = 0;
    for (; lane + 2 * (size_t)WIDTH <= lanes; lane += 2 * (size_t)WIDTH)
        add_lane_products(sums, factors + lane, rows + lane, count, lanes, 2);
    if (lane < lanes)
        add_lane_products(sums, factors + lane, rows + lane, count, lanes, 1);
}

static void add_rows(real *sums, const real *rows, size_t count, size_t lanes) {
    for (size_t r = 0; r < count; r++, sums += WIDTH, rows += lanes) {
        vector sum = load(sums) + load(rows);
        for (size_t lane = WIDTH; lane < lanes; lane += WIDTH)
            sum += load(rows + lane);
        store(sums, sum);
    }
}

/* from [rows][lanes] to [lanes][whole_vectors(rows)]. The padding holds whatever lay after the
 * rows, and its sums are never read. */
static void transpose_tile(const real *from, size_t rows, size_t lanes, real *to) {
    const size_t stride = whole_vectors(rows);
    for (size_t row = 0; row < rows; row += WIDTH) {
        for (size_t lane = 0; lane < lanes; lane += WIDTH) {
            vector square[WIDTH];
            const real *source = from + row * lanes + lane;
            UNROLLED for (size_t r = 0; r < WIDTH; r++, source += lanes) {
                square[r] = load(source);
            }
            transpose_square(square);
            UNROLLED for (size_t r = 0; r < WIDTH; r++) {
                store(to + (lane + r) * stride + row, square[r]);
            }
        }
    }
}

static void add_layer_gradient(const packed_layer *layer, odl_scratch *scratch, size_t lanes,
                               const real *argument, const real *adjoints) {
    const bool out_is_long = layer->shape.out > layer->shape.in;
    const real *few = out_is_long ? argument : adjoints, *many = out_is_long ? adjoints : argument;
    const size_t count = long_side(layer), padded = whole_vectors(count);
    real *sums = scratch->gradient + layer->gradient_at;
    if (sums_by_lane(layer)) {
        for (size_t r = 0; r < short_side(layer); r++)
            add_row_products(sums + r * count * WIDTH, few + r * lanes, many, count, lanes);
    } else {
        transpose_tile(many, count, lanes, scratch->tiles[2]);
        multiply(&(product){.rows = short_side(layer),
                            .columns = padded,
                            .depth = lanes,
                            .a = few,
                            .a_row_stride = lanes,
                            .a_depth_stride = 1,
                            .b = scratch->tiles[2],
                            .b_stride = padded,
                            .c = sums,
                            .c_stride = padded,
                            .addend = sums});
    }
    if (layer->biases)
        add_rows(sums + matrix_size(layer), adjoints, layer->shape.out, lanes);
}

INLINE void take_output_adjoints(const odl_packed *packed, size_t lanes, const double *from,
                                 real *to) {
    for (size_t i = 0; i < packed->out * lanes; i += WIDTH)
        store(to + i, load_doubles(from + i) * packed->factor);
}

/* Takes the output's adjoints from the scratch's first tile, and returns the tile of the
 * arguments'. */
static size_t pull_through_layers(const odl_packed *packed, odl_scratch *scratch, size_t lanes,
                                  const real *saved) {
    size_t tile = 0;
    for (size_t l = packed->depth; l-- > 0; tile = 1 - tile) {
        const packed_layer *layer = &packed->layers[l];
        real *adjoints = scratch->tiles[tile], *pulled = scratch->tiles[1 - tile];
        add_layer_gradient(layer, scratch, lanes, saved + layer->saved_row * lanes, adjoints);
        pull_through(layer, l > 0 ? layer->shape.in : packed->varying, lanes, adjoints, NULL,
                     pulled);
        if (l > 0)
            scale_by_slope(packed->activation, kept_for_slopes(packed, layer, saved, lanes), pulled,
                           layer->shape.in * lanes);
    }
    return tile;
}

void network_backward(const odl_packed *packed, odl_scratch *scratch, size_t lanes,
                      const void *saved, const double *result_adjoints, double *varying_adjoints) {
    const real *kept = saved;
    if (has_thin_gradient(packed)) {
        thin_backward(packed, lanes, kept, result_adjoints, scratch->gradient, varying_adjoints);
        return;
    }
    take_output_adjoints(packed, lanes, result_adjoints, scratch->tiles[0]);
    const size_t tile = pull_through_layers(packed, scratch, lanes, kept);
    real *adjoints = scratch->tiles[tile], *spare = scratch->tiles[1 - tile];
    if (packed->linear) {
        take_output_adjoints(packed, lanes, result_adjoints, spare);
        add_layer_gradient(packed->linear, scratch, lanes, kept, spare);
        pull_through(packed->linear, packed->varying, lanes, spare, adjoints, adjoints);
    }
    for (size_t i = 0; i < packed->varying * lanes; i += WIDTH)
        add_to_doubles(varying_adjoints + i, load(adjoints + i));
}

/* gradient [count] += the lanes of sums [count][WIDTH] */
static void drain_lanes(const real *sums, size_t count, double *gradient) {
    for (size_t first = 0; first < count; first += WIDTH) {
        vector square[WIDTH], total = splat(0);
        UNROLLED for (size_t r = 0; r < WIDTH; r++) {
            square[r] = first + r < count ? load(sums + (first + r) * WIDTH) : splat(0);
        }
        transpose_square(square);
        UNROLLED for (size_t r = 0; r < WIDTH; r++) {
            total += square[r];
        }
        for (size_t r = 0; r < WIDTH && first + r < count; r++)
            gradient[first + r] += total[r];
    }
}

static void drain_layer(const packed_layer *layer, const real *sums, double *gradient) {
    const size_t rows = short_side(layer), count = long_side(layer);
    double *weights = gradient + layer->shape.weights;
    if (sums_by_lane(layer))
        drain_lanes(sums, rows * count, weights);
    else
        for (size_t r = 0; r < rows; r++)
            for (size_t i = 0; i < count; i++)
                weights[r * count + i] += sums[r * whole_vectors(count) + i];
    if (layer->biases)
        drain_lanes(sums + matrix_size(layer), layer->shape.out, gradient + layer->shape.biases);
}

void network_drain_gradient(const odl_packed *packed, odl_scratch *scratch, double *gradient) {
    for (size_t l = 0; l < packed->depth + (packed->linear != NULL); l++)
        drain_layer(&packed->layers[l], scratch->gradient + packed->layers[l].gradient_at,
                    gradient);
    memset(scratch->gradient, 0, packed->gradient_size * sizeof(real));
}
