#include "optim/chain.h"

#include "base/parallel.h"
#include "optim/gram.h"

enum { WAITING_ROWS = 96 };

typedef struct chunk {
    double *gram;    /* [stride][stride] */
    double *waiting; /* [WAITING_ROWS][stride]: rows not yet in `gram` */
    size_t count;    /* of those */
    size_t folded;   /* of those, the rows that are already in their block's border */
    size_t block;    /* of the other rows */
    /* [block_size][stride]: what the links of `block` add to the next block's border. That one may
     * be another thread's, so it waits here. */
    double *handover;
    bool has_handover;
} chunk;

struct odl_chain {
    odl_chain_shape shape;
    const odl_array_kernels *kernels;
    size_t residual_column;
    chunk **chunks;
    double *gram;   /* [stride][stride] */
    double *factor; /* likewise */
    /* [blocks][block_size][stride]: a block's rows of the normal equations. Elimination turns them
     * into rows of the Cholesky factor, with the next block in place of their own. */
    double *borders;
    /* [blocks][block_size][block_size]: the coupling to the next block, then the own factor. */
    double *squares;
    double *scratch;
    bool eliminated;
    double block_damping, shared_damping;
};

odl_chain *odl_chain_create(odl_chain_shape shape, odl_arena *arena) {
    const size_t stride = shape.stride, n = shape.block_size;
    odl_chain *chain = ODL_NEW(arena, odl_chain, 1);
    const odl_chain made = {.shape = shape,
                            .kernels = odl_kernels_in_use()->arrays,
                            .residual_column = shape.shared + n,
                            .chunks = ODL_NEW(arena, chunk *, shape.chunks),
                            .gram = ODL_NEW(arena, double, (stride * stride)),
                            .factor = ODL_NEW(arena, double, (stride * stride)),
                            .borders = ODL_NEW(arena, double, (shape.blocks * n * stride)),
                            .squares = ODL_NEW(arena, double, (shape.blocks * n * n)),
                            .scratch = ODL_NEW(arena, double, 8 * stride + n * n)};
    for (size_t c = 0; !arena->failed && c < shape.chunks; c++) {
        made.chunks[c] = ODL_NEW(arena, chunk, 1);
        const chunk empty = {.gram = ODL_NEW(arena, double, (stride * stride)),
                             .waiting = ODL_NEW(arena, double, (WAITING_ROWS * stride)),
                             .handover = ODL_NEW(arena, double, (n * stride))};
        if (!arena->failed)
            *made.chunks[c] = empty;
    }
    if (arena->failed)
        return NULL;
    *chain = made;
    return chain;
}

static double *border_of(const odl_chain *chain, size_t block) {
    return chain->borders + block * chain->shape.block_size * chain->shape.stride;
}

static double *square_of(const odl_chain *chain, size_t block) {
    return chain->squares + block * chain->shape.block_size * chain->shape.block_size;
}

/* The first block of an even share, for work that does not care who added the rows. */
static size_t share_start(const odl_chain *chain, size_t c) {
    return c * chain->shape.blocks / chain->shape.chunks;
}

static void for_each_chunk(odl_chain *chain, odl_job *job) {
    odl_parallel_for(chain->shape.chunks, odl_worker_count(chain->shape.threads), job, chain);
}

static void clear_chunk(void *context, size_t c, size_t worker) {
    (void)worker;
    odl_chain *chain = context;
    const size_t stride = chain->shape.stride, n = chain->shape.block_size;
    const size_t first = share_start(chain, c), blocks = share_start(chain, c + 1) - first;
    chunk *part = chain->chunks[c];
    odl_fill(part->gram, 0, stride * stride);
    odl_fill(part->handover, 0, n * stride);
    odl_fill(border_of(chain, first), 0, blocks * n * stride);
    odl_fill(square_of(chain, first), 0, blocks * n * n);
    part->count = part->folded = 0;
    part->has_handover = false;
}

void odl_chain_clear(odl_chain *chain) {
    for_each_chunk(chain, clear_chunk);
}

/* to [block_size][stride] += transpose(a) b, for a [depth][block_size] and b [depth][stride]. */
static void add_to_border(const odl_chain *chain, double *to, const double *a, size_t a_stride,
                          const double *b, size_t depth) {
    chain->kernels->multiply_add(&(odl_matrix_product){.rows = chain->shape.block_size,
                                                       .columns = chain->shape.stride,
                                                       .depth = depth,
                                                       .a = a,
                                                       .a_row_stride = 1,
                                                       .a_depth_stride = a_stride,
                                                       .b = b,
                                                       .b_stride = chain->shape.stride,
                                                       .c = to,
                                                       .c_stride = chain->shape.stride});
}

static void fold_into_border(const odl_chain *chain, chunk *part) {
    const size_t stride = chain->shape.stride;
    const double *rows = part->waiting + part->folded * stride;
    if (part->count > part->folded)
        add_to_border(chain, border_of(chain, part->block), rows + chain->shape.shared, stride,
                      rows, part->count - part->folded);
    part->folded = part->count;
}

static void flush(const odl_chain *chain, chunk *part) {
    fold_into_border(chain, part);
    odl_gram_add(chain->kernels, part->gram, part->waiting, part->count, chain->shape.stride);
    part->count = part->folded = 0;
}

static void hand_over(const odl_chain *chain, chunk *part) {
    const size_t size = chain->shape.block_size * chain->shape.stride;
    if (!part->has_handover)
        return;
    odl_add_scaled(border_of(chain, part->block + 1), 1, part->handover, size);
    odl_fill(part->handover, 0, size);
    part->has_handover = false;
}

/* Returns the row, weighted. */
static const double *append_row(odl_chain *chain, chunk *part, size_t block,
                                const double *restrict derivatives, double residual,
                                double weight) {
    if (block != part->block) {
        fold_into_border(chain, part);
        hand_over(chain, part);
        part->block = block;
    }
    if (part->count == WAITING_ROWS)
        flush(chain, part);
    const size_t stride = chain->shape.stride;
    double *restrict row = part->waiting + part->count++ * stride;
    const double root = sqrt(weight);
    for (size_t column = 0; column < stride; column++)
        row[column] = root * derivatives[column];
    row[chain->residual_column] = root * residual;
    return row;
}

void odl_chain_add(odl_chain *chain, size_t c, size_t block, const double *derivatives,
                   double residual, double weight) {
    append_row(chain, chain->chunks[c], block, derivatives, residual, weight);
}

void odl_chain_add_link(odl_chain *chain, size_t c, size_t block, size_t index,
                        const double *derivatives, double residual, double weight) {
    const size_t shared = chain->shape.shared, n = chain->shape.block_size;
    chunk *part = chain->chunks[c];
    const double *row = append_row(chain, part, block, derivatives, residual, weight);
    double *next = part->handover + index * chain->shape.stride;
    odl_add_scaled(next, -sqrt(weight), row, shared);
    next[shared + index] += weight;
    next[chain->residual_column] -= weight * residual;
    for (size_t j = 0; j < n; j++)
        square_of(chain, block)[j * n + index] -= weight * derivatives[shared + j];
    part->has_handover = true;
}

static void flush_chunk(void *context, size_t c, size_t worker) {
    (void)worker;
    const odl_chain *chain = context;
    flush(chain, chain->chunks[c]);
}

/* Adds the upper triangles of the chunks' sums, in order. */
static void gather_grams(odl_chain *chain, double sign) {
    const size_t stride = chain->shape.stride;
    for (size_t c = 0; c < chain->shape.chunks; c++)
        for (size_t r = 0; r < chain->shape.shared; r++)
            odl_add_scaled(chain->gram + r * stride + r, sign,
                           chain->chunks[c]->gram + r * stride + r, stride - r);
}

void odl_chain_close(odl_chain *chain) {
    for_each_chunk(chain, flush_chunk);
    for (size_t c = 0; c < chain->shape.chunks; c++)
        hand_over(chain, chain->chunks[c]);
    odl_fill(chain->gram, 0, chain->shape.stride * chain->shape.stride);
    gather_grams(chain, 1);
}

void odl_chain_add_penalty(odl_chain *chain, size_t unknown, double value, double weight) {
    const size_t shared = chain->shape.shared, stride = chain->shape.stride;
    const bool is_shared = unknown < shared;
    double *row =
        is_shared ? chain->gram + unknown * stride : chain->borders + (unknown - shared) * stride;
    row[is_shared ? unknown : shared + (unknown - shared) % chain->shape.block_size] += weight;
    row[chain->residual_column] += weight * value;
}

/* Taking the previous block's rows out of this one's also updates its diagonal block, since that
 * lies in the columns where the previous rows hold their coupling to it. */
static bool eliminate_block(const odl_chain *chain, size_t block, double damping) {
    const size_t shared = chain->shape.shared, stride = chain->shape.stride;
    const size_t n = chain->shape.block_size;
    double *rows = border_of(chain, block), *u = square_of(chain, block);
    if (block > 0) {
        const double *previous = border_of(chain, block - 1);
        for (size_t k = 0; k < n * n; k++)
            chain->scratch[k] = -previous[k / n * stride + shared + k % n];
        add_to_border(chain, rows, chain->scratch, n, previous, n);
    }
    for (size_t i = 0; i < n; i++) {
        double *row = rows + i * stride;
        for (size_t j = 0; j < n; j++) {
            const double coupling = u[i * n + j];
            u[i * n + j] = row[shared + j] + (i == j) * damping;
            row[shared + j] = coupling;
        }
        for (size_t k = 0; k < i; k++) {
            odl_add_scaled(row, -u[k * n + i], rows + k * stride, stride);
            odl_add_scaled(u + i * n + i, -u[k * n + i], u + k * n + i, n - i);
        }
        if (!(u[i * n + i] > 0))
            return false;
        const double inverse = 1 / sqrt(u[i * n + i]);
        for (size_t j = i; j < n; j++)
            u[i * n + j] *= inverse;
        for (size_t column = 0; column < stride; column++)
            row[column] *= inverse;
    }
    return true;
}

static void square_borders(void *context, size_t c, size_t worker) {
    (void)worker;
    const odl_chain *chain = context;
    const size_t stride = chain->shape.stride, first = share_start(chain, c);
    odl_fill(chain->chunks[c]->gram, 0, stride * stride);
    odl_gram_add(chain->kernels, chain->chunks[c]->gram, border_of(chain, first),
                 (share_start(chain, c + 1) - first) * chain->shape.block_size, stride);
}

void odl_chain_eliminate(odl_chain *chain, double damping) {
    chain->block_damping = damping;
    chain->eliminated = true;
    for (size_t block = 0; chain->eliminated && block < chain->shape.blocks; block++)
        chain->eliminated = eliminate_block(chain, block, damping);
    for_each_chunk(chain, square_borders);
    gather_grams(chain, -1);
}

/* Both solve by transpose(U) and by U in place, where U is the whole system's Cholesky factor. */
static void substitute_forward(const odl_chain *chain, double *x) {
    const size_t shared = chain->shape.shared, n = chain->shape.block_size;
    const size_t stride = chain->shape.stride;
    for (size_t block = 0; block < chain->shape.blocks; block++) {
        const double *u = square_of(chain, block), *row = border_of(chain, block);
        double *own = x + shared + block * n;
        for (size_t i = 0; i < n; i++, row += stride) {
            own[i] /= u[i * n + i];
            odl_add_scaled(own + i + 1, -own[i], u + i * n + i + 1, n - i - 1);
            odl_add_scaled(own + n, -own[i], row + shared, block + 1 < chain->shape.blocks ? n : 0);
            odl_add_scaled(x, -own[i], row, shared);
        }
    }
    for (size_t r = 0; r < shared; r++) {
        const double *row = chain->factor + r * stride;
        x[r] /= row[r];
        odl_add_scaled(x + r + 1, -x[r], row + r + 1, shared - r - 1);
    }
}

static void substitute_backward(const odl_chain *chain, double *x) {
    const size_t shared = chain->shape.shared, n = chain->shape.block_size;
    const size_t stride = chain->shape.stride;
    for (size_t r = shared; r-- > 0;) {
        const double *row = chain->factor + r * stride;
        x[r] = (x[r] - odl_dot(row + r + 1, x + r + 1, shared - r - 1)) / row[r];
    }
    for (size_t block = chain->shape.blocks; block-- > 0;) {
        const double *u = square_of(chain, block);
        double *own = x + shared + block * n;
        for (size_t i = n; i-- > 0;) {
            const double *row = border_of(chain, block) + i * stride;
            own[i] -= odl_dot(row, x, shared) +
                      odl_dot(row + shared, own + n, block + 1 < chain->shape.blocks ? n : 0) +
                      odl_dot(u + i * n + i + 1, own + i + 1, n - i - 1);
            own[i] /= u[i * n + i];
        }
    }
}

static size_t unknowns(const odl_chain *chain) {
    return chain->shape.shared + chain->shape.blocks * chain->shape.block_size;
}

static double damping_of(const odl_chain *chain, size_t unknown) {
    return unknown < chain->shape.shared ? chain->shared_damping : chain->block_damping;
}

double odl_chain_solve(odl_chain *chain, double damping, double *step) {
    const size_t shared = chain->shape.shared, stride = chain->shape.stride, size = unknowns(chain);
    chain->shared_damping = damping;
    odl_copy(chain->factor, chain->gram, shared * stride);
    for (size_t r = 0; r < shared; r++)
        chain->factor[r * stride + r] += damping;
    if (!chain->eliminated ||
        !odl_gram_factor(chain->kernels, chain->factor, shared, stride, chain->scratch))
        return 0;
    /* The residuals' column has been through the forward substitution along with the others. */
    for (size_t k = 0; k < size; k++)
        step[k] = -(k < shared ? chain->factor + k * stride
                               : chain->borders + (k - shared) * stride)[chain->residual_column];
    double fall = odl_dot(step, step, size);
    substitute_backward(chain, step);
    for (size_t k = 0; k < size; k++)
        fall += damping_of(chain, k) * step[k] * step[k];
    return isfinite(fall) ? fall : 0;
}

void odl_chain_correct(const odl_chain *chain, double *gradient, double *step) {
    const size_t size = unknowns(chain);
    for (size_t k = 0; k < size; k++)
        gradient[k] = gradient[k] / 2 + damping_of(chain, k) * step[k];
    substitute_forward(chain, gradient);
    substitute_backward(chain, gradient);
    odl_add_scaled(step, -1, gradient, size);
}
