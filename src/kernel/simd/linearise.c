/* The Jacobians of one lane's evaluation, with vectors running along the units.
 *
 * A chain is d results / d (a layer's output before its activation): a row for each result. */
#include "kernel/simd/network.h"

/* A few rows of the Jacobians, those of the results from `first` on. */
typedef struct pass {
    const odl_packed *packed;
    const real *saved; /* of the one lane */
    size_t first, rows;
    real *chains;
} pass;

/* [rows][in_padded] for the argument of layer `l`. At l = depth, that of the network's output. */
INLINE real *chain_into(const pass *p, size_t l) {
    const size_t row =
        l < p->packed->depth ? p->packed->layers[l].saved_row : p->packed->saved_rows;
    return p->chains + row * RESULTS_PER_PASS;
}

static const real *gather_lane(const odl_packed *packed, const real *saved, size_t lanes,
                               size_t lane, real *gathered) {
    if (lanes == 1)
        return saved;
    for (size_t l = 0; l < packed->depth; l++) {
        const packed_layer *layer = &packed->layers[l];
        const size_t end = l + 1 < packed->depth ? layer[1].saved_row : packed->saved_rows;
        for (size_t block = layer->saved_row; block < end; block += layer->in_padded)
            for (size_t row = block; row < block + layer->shape.in; row++)
                gathered[row] = saved[row * lanes + lane];
    }
    return gathered;
}

INLINE void chain_through(const pass *p, const packed_layer *layer, const real *chain,
                          const real *addend, real *result) {
    multiply(&(product){.rows = p->rows,
                        .columns = layer->in_padded,
                        .depth = layer->shape.out,
                        .a = chain,
                        .a_row_stride = layer->out_padded,
                        .a_depth_stride = 1,
                        .b = layer->by_output,
                        .b_stride = layer->in_padded,
                        .c = result,
                        .c_stride = layer->in_padded,
                        .addend = addend,
                        .interleaved = is_narrow(p->rows, layer->shape.out)});
}

static void find_chains(const pass *p) {
    const odl_packed *packed = p->packed;
    const size_t output_stride = whole_vectors(packed->out);
    real *output_chain = chain_into(p, packed->depth);
    for (size_t i = 0; i < p->rows * output_stride; i += WIDTH)
        store(output_chain + i, splat(0));
    for (size_t r = 0; r < p->rows; r++)
        output_chain[r * output_stride + p->first + r] = packed->factor;

    for (size_t l = packed->depth; l-- > 0;) {
        const packed_layer *layer = &packed->layers[l];
        real *chain = chain_into(p, l);
        chain_through(p, layer, chain_into(p, l + 1), NULL, chain);
        for (size_t r = 0; l > 0 && r < p->rows; r++)
            scale_by_slope(packed->activation, kept_for_slopes(packed, layer, p->saved, 1),
                           chain + r * layer->in_padded, layer->shape.in);
    }
    if (packed->linear)
        chain_through(p, packed->linear, output_chain, chain_into(p, 0), chain_into(p, 0));
}

static void write_by_varying(const pass *p, double *by_varying) {
    const size_t varying = p->packed->varying, stride = p->packed->layers[0].in_padded;
    const real *chain = chain_into(p, 0);
    for (size_t r = 0; r < p->rows; r++)
        for (size_t j = 0; j < varying; j++)
            by_varying[(p->first + r) * varying + j] = chain[r * stride + j];
}

/* Whole vectors overrun `count`, so the pieces of a row are written in ascending order. */
INLINE void write_scaled(double *to, real factor, const real *from, size_t count) {
    for (size_t i = 0; i < count; i += WIDTH)
        store_doubles(to + i, factor * load(from + i));
}

INLINE void write_layer(const packed_layer *layer, const real *argument, const real *chain,
                        double *row) {
    const odl_layer *shape = &layer->shape;
    if (shape->out > shape->in)
        for (size_t in = 0; in < shape->in; in++)
            write_scaled(row + odl_weight_at(shape, 0, in), argument[in], chain, shape->out);
    else
        for (size_t out = 0; out < shape->out; out++)
            write_scaled(row + odl_weight_at(shape, out, 0), chain[out], argument, shape->in);
    if (layer->biases)
        write_scaled(row + shape->biases, 1, chain, shape->out);
}

static void write_by_parameter(const pass *p, size_t r, double *row) {
    const odl_packed *packed = p->packed;
    for (size_t l = 0; l < packed->depth; l++) {
        const packed_layer *layer = &packed->layers[l];
        write_layer(layer, p->saved + layer->saved_row,
                    chain_into(p, l + 1) + r * layer->out_padded, row);
    }
    if (packed->linear)
        write_layer(packed->linear, p->saved,
                    chain_into(p, packed->depth) + r * packed->linear->out_padded, row);
}

void network_linearise(const odl_packed *packed, odl_scratch *scratch, size_t lanes,
                       const void *saved, size_t lane, double *by_varying, double *by_parameter,
                       size_t stride) {
    pass p = {.packed = packed,
              .saved = gather_lane(packed, saved, lanes, lane, scratch->lane_saved),
              .chains = scratch->chain_rows};
    for (; p.first < packed->out; p.first += RESULTS_PER_PASS) {
        p.rows = odl_min(RESULTS_PER_PASS, packed->out - p.first);
        find_chains(&p);
        write_by_varying(&p, by_varying);
        for (size_t r = 0; by_parameter && r < p.rows; r++)
            write_by_parameter(&p, r, by_parameter + (p.first + r) * stride);
    }
}
