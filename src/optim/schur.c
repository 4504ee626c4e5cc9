#include "optim/schur.h"

#include "base/parallel.h"
#include "optim/gram.h"

enum { WAITING_ROWS = 96 };

typedef struct chunk {
    double *gram;    /* [stride][stride] */
    double *waiting; /* [WAITING_ROWS][stride]: rows not yet in `gram` */
    double *slope;   /* [stride]: half a gradient by the shared unknowns, also not yet in it */
    size_t count;    /* of the waiting rows */
    size_t folded;   /* of those, the rows that are already in their block's coupling rows */
    size_t block;    /* of the other rows */
    /* [block_size][stride]: what the links of the last block so far add to the coupling rows of
     * `heir`, the next. That one may be another thread's, so it waits here. */
    double *handover;
    size_t heir; /* 0 if nothing waits */
} chunk;

struct odl_schur {
    odl_schur_shape shape;
    const odl_array_kernels *kernels;
    size_t residual_column;
    chunk **chunks;
    double *gram;   /* [stride][stride] */
    double *factor; /* likewise */
    /* [blocks][block_size][stride]: a block's rows of the normal equations. Elimination turns them
     * into rows of the Cholesky factor, with the next block in place of their own. */
    double *coupling_rows;
    /* [blocks][block_size][block_size]: the coupling to the next block, then the own factor. */
    double *squares;
    double *scratch;
    bool eliminated;
    double block_damping, shared_damping;
};

odl_schur *odl_schur_create(odl_schur_shape shape, odl_arena *arena) {
    const size_t stride = shape.stride, n = shape.block_size;
    odl_schur *schur = ODL_NEW(arena, odl_schur, 1);
    const odl_schur made = {.shape = shape,
                            .kernels = odl_kernels_in_use()->arrays,
                            .residual_column = shape.shared + n,
                            .chunks = ODL_NEW(arena, chunk *, shape.chunks),
                            .gram = ODL_NEW(arena, double, (stride * stride)),
                            .factor = ODL_NEW(arena, double, (stride * stride)),
                            .coupling_rows = ODL_NEW(arena, double, (shape.blocks * n * stride)),
                            .squares = ODL_NEW(arena, double, (shape.blocks * n * n)),
                            .scratch = ODL_NEW(arena, double, 8 * stride + n * n)};
    for (size_t c = 0; !arena->failed && c < shape.chunks; c++) {
        made.chunks[c] = ODL_NEW(arena, chunk, 1);
        const chunk empty = {.gram = ODL_NEW(arena, double, (stride * stride)),
                             .waiting = ODL_NEW(arena, double, (WAITING_ROWS * stride)),
                             .slope = ODL_NEW(arena, double, stride),
                             .handover = ODL_NEW(arena, double, (n * stride))};
        if (!arena->failed)
            *made.chunks[c] = empty;
    }
    if (arena->failed)
        return NULL;
    *schur = made;
    return schur;
}

static double *coupling_rows_of(const odl_schur *schur, size_t block) {
    return schur->coupling_rows + block * schur->shape.block_size * schur->shape.stride;
}

static double *square_of(const odl_schur *schur, size_t block) {
    return schur->squares + block * schur->shape.block_size * schur->shape.block_size;
}

/* odl_add_scaled(), for whole rows. */
static void add_row(const odl_schur *schur, double *to, double factor, const double *from,
                    size_t count) {
    schur->kernels->add_scaled(to, to, factor, from, count);
}

/* The first block of an even share, for work that does not care who added the rows. */
static size_t share_start(const odl_schur *schur, size_t c) {
    return c * schur->shape.blocks / schur->shape.chunks;
}

static void for_each_chunk(odl_schur *schur, odl_job *job) {
    odl_parallel_for(schur->shape.chunks, odl_worker_count(schur->shape.threads), job, schur);
}

/* Where the kernels begin row r of an upper triangle. */
static size_t first_column(size_t r) {
    return r / 8 * 8;
}

static void clear_triangle(double *gram, size_t stride) {
    for (size_t r = 0; r < stride; r++)
        odl_fill(gram + r * stride + first_column(r), 0, stride - first_column(r));
}

static void clear_chunk(void *context, size_t c, size_t worker) {
    (void)worker;
    odl_schur *schur = context;
    const size_t stride = schur->shape.stride, n = schur->shape.block_size;
    const size_t first = share_start(schur, c), blocks = share_start(schur, c + 1) - first;
    chunk *part = schur->chunks[c];
    clear_triangle(part->gram, stride);
    odl_fill(part->handover, 0, n * stride);
    odl_fill(part->slope, 0, stride);
    odl_fill(coupling_rows_of(schur, first), 0, blocks * n * stride);
    odl_fill(square_of(schur, first), 0, blocks * n * n);
    part->count = part->folded = 0;
    part->heir = 0;
}

void odl_schur_clear(odl_schur *schur) {
    for_each_chunk(schur, clear_chunk);
}

/* to [block_size][stride] += transpose(a) b, for a [depth][block_size] and b [depth][stride]. */
static void add_to_coupling_rows(const odl_schur *schur, double *to, const double *a,
                                 size_t a_stride, const double *b, size_t depth) {
    schur->kernels->multiply_add(&(odl_matrix_product){.rows = schur->shape.block_size,
                                                       .columns = schur->shape.stride,
                                                       .depth = depth,
                                                       .a = a,
                                                       .a_row_stride = 1,
                                                       .a_depth_stride = a_stride,
                                                       .b = b,
                                                       .b_stride = schur->shape.stride,
                                                       .c = to,
                                                       .c_stride = schur->shape.stride});
}

static void fold_into_coupling_rows(const odl_schur *schur, chunk *part) {
    const size_t stride = schur->shape.stride;
    const double *rows = part->waiting + part->folded * stride;
    if (part->count > part->folded)
        add_to_coupling_rows(schur, coupling_rows_of(schur, part->block),
                             rows + schur->shape.shared, stride, rows, part->count - part->folded);
    part->folded = part->count;
}

static void flush(const odl_schur *schur, chunk *part) {
    fold_into_coupling_rows(schur, part);
    odl_gram_add(schur->kernels, part->gram, part->waiting, part->count, schur->shape.stride);
    part->count = part->folded = 0;
}

static void hand_over(const odl_schur *schur, chunk *part) {
    const size_t size = schur->shape.block_size * schur->shape.stride;
    if (part->heir == 0)
        return;
    add_row(schur, coupling_rows_of(schur, part->heir), 1, part->handover, size);
    odl_fill(part->handover, 0, size);
    part->heir = 0;
}

/* Returns the row, weighted. */
static const double *append_row(odl_schur *schur, chunk *part, size_t block,
                                const double *restrict derivatives, double residual,
                                double weight) {
    if (block != part->block) {
        fold_into_coupling_rows(schur, part);
        part->block = block;
    }
    if (part->count == WAITING_ROWS)
        flush(schur, part);
    const size_t stride = schur->shape.stride;
    double *restrict row = part->waiting + part->count++ * stride;
    const double root = sqrt(weight);
    schur->kernels->add_scaled(row, NULL, root, derivatives, stride);
    row[schur->residual_column] = root * residual;
    return row;
}

void odl_schur_add(odl_schur *schur, size_t c, size_t block, const double *derivatives,
                   double residual, double weight) {
    append_row(schur, schur->chunks[c], block, derivatives, residual, weight);
}

void odl_schur_add_gradient(odl_schur *schur, size_t c, size_t block, const double *derivatives,
                            double residual, double weight) {
    const size_t shared = schur->shape.shared, stride = schur->shape.stride;
    add_row(schur, schur->chunks[c]->slope, weight * residual, derivatives, shared);
    for (size_t i = 0; i < schur->shape.block_size; i++)
        coupling_rows_of(schur, block)[i * stride + schur->residual_column] +=
            weight * residual * derivatives[shared + i];
}

void odl_schur_add_link(odl_schur *schur, size_t c, size_t block, size_t index,
                        const double *derivatives, double residual, double weight) {
    const size_t shared = schur->shape.shared, n = schur->shape.block_size;
    chunk *part = schur->chunks[c];
    const double *row = append_row(schur, part, block, derivatives, residual, weight);
    if (block >= part->heir) {
        hand_over(schur, part);
        part->heir = block + 1;
    }
    double *next = (block + 1 == part->heir ? part->handover : coupling_rows_of(schur, block + 1)) +
                   index * schur->shape.stride;
    add_row(schur, next, -sqrt(weight), row, shared);
    next[shared + index] += weight;
    next[schur->residual_column] -= weight * residual;
    for (size_t j = 0; j < n; j++)
        square_of(schur, block)[j * n + index] -= weight * derivatives[shared + j];
}

static void flush_chunk(void *context, size_t c, size_t worker) {
    (void)worker;
    const odl_schur *schur = context;
    chunk *part = schur->chunks[c];
    flush(schur, part);
    for (size_t k = 0; k < schur->shape.shared; k++)
        part->gram[k * schur->shape.stride + schur->residual_column] += part->slope[k];
}

void odl_schur_close(odl_schur *schur) {
    for_each_chunk(schur, flush_chunk);
    for (size_t c = 0; c < schur->shape.chunks; c++)
        hand_over(schur, schur->chunks[c]);
    odl_fill(schur->gram, 0, schur->shape.stride * schur->shape.stride);
}

void odl_schur_add_penalty(odl_schur *schur, size_t unknown, double value, double weight) {
    const size_t shared = schur->shape.shared, stride = schur->shape.stride;
    const bool is_shared = unknown < shared;
    double *row = is_shared ? schur->gram + unknown * stride
                            : schur->coupling_rows + (unknown - shared) * stride;
    row[is_shared ? unknown : shared + (unknown - shared) % schur->shape.block_size] += weight;
    row[schur->residual_column] += weight * value;
}

void odl_schur_add_shared(odl_schur *schur, const double *derivatives, double residual,
                          double weight) {
    for (size_t k = 0; k < schur->shape.shared; k++) {
        if (derivatives[k] == 0)
            continue;
        double *row = schur->gram + k * schur->shape.stride;
        add_row(schur, row, weight * derivatives[k], derivatives, schur->shape.shared);
        row[schur->residual_column] += weight * derivatives[k] * residual;
    }
}

/* Taking the previous block's rows out of this one's also updates its diagonal block, since that
 * lies in the columns where the previous rows hold their coupling to it. */
static bool eliminate_block(const odl_schur *schur, size_t block, double damping) {
    const size_t shared = schur->shape.shared, stride = schur->shape.stride;
    const size_t n = schur->shape.block_size;
    double *rows = coupling_rows_of(schur, block), *u = square_of(schur, block);
    if (block > 0) {
        const double *previous = coupling_rows_of(schur, block - 1);
        for (size_t k = 0; k < n * n; k++)
            schur->scratch[k] = -previous[k / n * stride + shared + k % n];
        add_to_coupling_rows(schur, rows, schur->scratch, n, previous, n);
    }
    for (size_t i = 0; i < n; i++) {
        double *row = rows + i * stride;
        for (size_t j = 0; j < n; j++) {
            const double coupling = u[i * n + j];
            u[i * n + j] = row[shared + j] + (i == j) * damping;
            row[shared + j] = coupling;
        }
        for (size_t k = 0; k < i; k++) {
            add_row(schur, row, -u[k * n + i], rows + k * stride, stride);
            odl_add_scaled(u + i * n + i, -u[k * n + i], u + k * n + i, n - i);
        }
        if (!(u[i * n + i] > 0))
            return false;
        const double inverse = 1 / sqrt(u[i * n + i]);
        for (size_t j = i; j < n; j++)
            u[i * n + j] *= inverse;
        schur->kernels->add_scaled(row, NULL, inverse, row, stride);
    }
    return true;
}

static void subtract_coupling_rows(void *context, size_t c, size_t worker) {
    (void)worker;
    const odl_schur *schur = context;
    const size_t stride = schur->shape.stride, first = share_start(schur, c);
    odl_gram_subtract(schur->kernels, schur->chunks[c]->gram, coupling_rows_of(schur, first),
                      (share_start(schur, c + 1) - first) * schur->shape.block_size, stride);
}

/* Adds the upper triangles of the chunks' sums, in order. */
static void gather_grams(odl_schur *schur) {
    const size_t stride = schur->shape.stride;
    for (size_t r = 0; r < schur->shape.shared; r++) {
        const size_t first = r * stride + first_column(r);
        for (size_t c = 0; c < schur->shape.chunks; c++)
            add_row(schur, schur->gram + first, 1, schur->chunks[c]->gram + first,
                    stride - first_column(r));
    }
}

void odl_schur_eliminate(odl_schur *schur, double damping) {
    schur->block_damping = damping;
    schur->eliminated = true;
    for (size_t block = 0; schur->eliminated && block < schur->shape.blocks; block++)
        schur->eliminated = eliminate_block(schur, block, damping);
    for_each_chunk(schur, subtract_coupling_rows);
    gather_grams(schur);
}

/* These solve by transpose(U) and by U in place, where U is the whole system's Cholesky factor. */
void odl_schur_reduce(const odl_schur *schur, double *x) {
    const size_t shared = schur->shape.shared, n = schur->shape.block_size;
    const size_t stride = schur->shape.stride;
    for (size_t block = 0; block < schur->shape.blocks; block++) {
        const double *u = square_of(schur, block), *row = coupling_rows_of(schur, block);
        double *own = x + shared + block * n;
        for (size_t i = 0; i < n; i++, row += stride) {
            own[i] /= u[i * n + i];
            odl_add_scaled(own + i + 1, -own[i], u + i * n + i + 1, n - i - 1);
            odl_add_scaled(own + n, -own[i], row + shared, block + 1 < schur->shape.blocks ? n : 0);
            add_row(schur, x, -own[i], row, shared);
        }
    }
}

static void substitute_forward(const odl_schur *schur, double *x) {
    const size_t shared = schur->shape.shared, stride = schur->shape.stride;
    odl_schur_reduce(schur, x);
    for (size_t r = 0; r < shared; r++) {
        const double *row = schur->factor + r * stride;
        x[r] /= row[r];
        add_row(schur, x + r + 1, -x[r], row + r + 1, shared - r - 1);
    }
}

void odl_schur_expand(const odl_schur *schur, double *x) {
    const size_t shared = schur->shape.shared, n = schur->shape.block_size;
    const size_t stride = schur->shape.stride;
    for (size_t block = schur->shape.blocks; block-- > 0;) {
        const double *u = square_of(schur, block);
        double *own = x + shared + block * n;
        for (size_t i = n; i-- > 0;) {
            const double *row = coupling_rows_of(schur, block) + i * stride;
            own[i] -= schur->kernels->dot(row, x, shared) +
                      odl_dot(row + shared, own + n, block + 1 < schur->shape.blocks ? n : 0) +
                      odl_dot(u + i * n + i + 1, own + i + 1, n - i - 1);
            own[i] /= u[i * n + i];
        }
    }
}

static void substitute_backward(const odl_schur *schur, double *x) {
    const size_t shared = schur->shape.shared, stride = schur->shape.stride;
    for (size_t r = shared; r-- > 0;) {
        const double *row = schur->factor + r * stride;
        x[r] = (x[r] - schur->kernels->dot(row + r + 1, x + r + 1, shared - r - 1)) / row[r];
    }
    odl_schur_expand(schur, x);
}

static size_t unknowns(const odl_schur *schur) {
    return schur->shape.shared + schur->shape.blocks * schur->shape.block_size;
}

static double damping_of(const odl_schur *schur, size_t unknown) {
    return unknown < schur->shape.shared ? schur->shared_damping : schur->block_damping;
}

double odl_schur_solve(odl_schur *schur, double damping, double *step) {
    const size_t shared = schur->shape.shared, stride = schur->shape.stride, size = unknowns(schur);
    schur->shared_damping = damping;
    odl_copy(schur->factor, schur->gram, shared * stride);
    for (size_t r = 0; r < shared; r++)
        schur->factor[r * stride + r] += damping;
    if (!schur->eliminated ||
        !odl_gram_factor(schur->kernels, schur->factor, shared, stride, schur->scratch))
        return 0;
    /* The residuals' column has been through the forward substitution along with the others. */
    for (size_t k = 0; k < size; k++)
        step[k] =
            -(k < shared ? schur->factor + k * stride
                         : schur->coupling_rows + (k - shared) * stride)[schur->residual_column];
    double fall = odl_dot(step, step, size);
    substitute_backward(schur, step);
    for (size_t k = 0; k < size; k++)
        fall += damping_of(schur, k) * step[k] * step[k];
    return isfinite(fall) ? fall : 0;
}

bool odl_schur_variances(odl_schur *schur, const double *penalties, double *variances) {
    const size_t shared = schur->shape.shared, stride = schur->shape.stride;
    odl_copy(schur->factor, schur->gram, shared * stride);
    for (size_t r = 0; r < shared; r++)
        schur->factor[r * stride + r] += penalties[r];
    if (!schur->eliminated ||
        !odl_gram_factor(schur->kernels, schur->factor, shared, stride, schur->scratch))
        return false;
    odl_gram_inverse_diagonal(schur->kernels, schur->factor, shared, stride, schur->scratch,
                              variances);
    return true;
}

const double *odl_schur_reduced(const odl_schur *schur) {
    return schur->eliminated ? schur->gram : NULL;
}

double odl_schur_complete(const odl_schur *schur, double *step) {
    const size_t shared = schur->shape.shared, count = unknowns(schur) - shared;
    double *own = step + shared;
    for (size_t k = 0; k < count; k++)
        own[k] = -schur->coupling_rows[k * schur->shape.stride + schur->residual_column];
    const double fall = odl_dot(own, own, count);
    odl_schur_expand(schur, step);
    return fall + schur->block_damping * odl_dot(own, own, count);
}

void odl_schur_correct(const odl_schur *schur, double *gradient, double *step) {
    const size_t size = unknowns(schur);
    for (size_t k = 0; k < size; k++)
        gradient[k] = gradient[k] / 2 + damping_of(schur, k) * step[k];
    substitute_forward(schur, gradient);
    substitute_backward(schur, gradient);
    odl_add_scaled(step, -1, gradient, size);
}
