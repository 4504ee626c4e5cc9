#include "estimate/covariance.h"

#include "optim/gram.h"

enum { STRIP = 32 }; /* columns, which fill the widest kernel's registers */

/* Of a diagonal element: above what rounding leaves of a direction that has no information. */
static const double RIDGE = 1e-12;
/* Weights that the fit drew towards zero were not needed where the data are, and may be elsewhere.
 * Far less so those of an argument that it switched off, as a stage's friction ignores its
 * position. */
static const double LEAST_WEIGHT = 0.3, SWITCHED_OFF_WEIGHT = 0.06;

/* Replaces a matrix by the inverse of its Cholesky factor. */
static bool invert_factor(double *matrix, size_t varied, odl_arena *arena) {
    const odl_array_kernels *kernels = odl_kernels_in_use()->arrays;
    const size_t stride = odl_varied_stride(varied);
    double *scratch = ODL_NEW(arena, double, 9 * stride);
    if (!scratch || !odl_gram_factor(kernels, matrix, varied, stride, scratch))
        return false;
    odl_gram_inverse_diagonal(kernels, matrix, varied, stride, scratch, scratch + 8 * stride);
    return true;
}

double *odl_covariance_root(const double *information, const double *prior, size_t varied,
                            odl_arena *arena) {
    const size_t stride = odl_varied_stride(varied);
    double *root = ODL_NEW(arena, double, (stride * stride));
    for (size_t r = 0; root && r < varied; r++) {
        for (size_t c = r; isfinite(prior[r]) && c < varied; c++)
            root[r * stride + c] = isinf(prior[c]) ? 0 : information[r * stride + c];
        root[r * stride + r] += isinf(prior[r]) ? 1 : prior[r] + RIDGE * root[r * stride + r];
    }
    if (!root || !invert_factor(root, varied, arena))
        return NULL;
    for (size_t r = 0; r < varied; r++)
        root[r * stride + r] *= isfinite(prior[r]);
    return root;
}

double *odl_upper_product(const double *a, bool transposes_a, const double *b, size_t varied,
                          odl_arena *arena) {
    const size_t stride = odl_varied_stride(varied);
    double *product = a && b ? ODL_NEW(arena, double, (stride * stride)) : NULL;
    for (size_t first = 0; product && first < varied; first += STRIP) {
        const size_t end = odl_min(first + STRIP, varied);
        odl_kernels_in_use()->arrays->multiply_add(
            &(odl_matrix_product){.rows = end,
                                  .columns = odl_min(STRIP, stride - first),
                                  .depth = end,
                                  .a = a,
                                  .a_row_stride = transposes_a ? 1 : stride,
                                  .a_depth_stride = transposes_a ? stride : 1,
                                  .b = b + first,
                                  .b_stride = stride,
                                  .c = product + first,
                                  .c_stride = stride});
    }
    return product;
}

double *odl_whitened(const double *gram, const double *prior, const double *root, size_t varied,
                     odl_arena *arena) {
    const size_t stride = odl_varied_stride(varied);
    double *whole = ODL_NEW(arena, double, (stride * stride));
    for (size_t r = 0; whole && r < varied; r++) {
        for (size_t c = r; c < varied; c++)
            whole[r * stride + c] = whole[c * stride + r] = gram[r * stride + c];
        if (prior && isfinite(prior[r]))
            whole[r * stride + r] += prior[r] + RIDGE * whole[r * stride + r];
    }
    return odl_upper_product(root, true, odl_upper_product(whole, false, root, varied, arena),
                             varied, arena);
}

/* The middle, C = W'(M + prior) W, is near the identity however ill-conditioned W is. Its root is
 * to be upper triangular too, and so is that of the inverse of its inverse. */
double *odl_sandwich_root(const double *root, const double *spread, const double *prior,
                          size_t varied, odl_arena *arena) {
    const size_t stride = odl_varied_stride(varied);
    double *inverse = odl_whitened(spread, prior, root, varied, arena);
    for (size_t k = 0; inverse && k < varied; k++)
        inverse[k * stride + k] += isinf(prior[k]);
    double *middle = ODL_NEW(arena, double, (stride * stride));
    if (arena->failed || !invert_factor(inverse, varied, arena))
        return NULL;
    for (size_t r = 0; r < varied; r++)
        for (size_t c = r; c < varied; c++)
            middle[r * stride + c] =
                odl_dot(inverse + r * stride + c, inverse + c * stride + c, varied - c);
    return invert_factor(middle, varied, arena)
               ? odl_upper_product(root, false, middle, varied, arena)
               : NULL;
}

void odl_covariance_times(const double *root, size_t varied, const double *from, size_t stride,
                          double *scratch, double *to) {
    const size_t width = odl_varied_stride(varied);
    odl_fill(scratch, 0, varied);
    for (size_t r = 0; r < varied; r++)
        odl_add_scaled(scratch + r, from[r * stride], root + r * width + r, varied - r);
    for (size_t r = 0; r < varied; r++)
        to[r] = odl_dot(root + r * width + r, scratch + r, varied - r);
}

/* The variance of the weights in one of a block's columns. */
static double prior_variance(const odl_model *model, const odl_parameter_block *block,
                             size_t column) {
    const double *weights = model->parameters + block->first;
    const size_t size = odl_block_size(block);
    if (!odl_block_takes_arguments(block))
        return odl_dot(weights, weights, size) / (double)size + odl_square(LEAST_WEIGHT);
    double squares = 0;
    for (size_t r = 0; r < block->rows; r++)
        squares += odl_square(model->parameters[odl_block_at(block, r, column)]);
    return squares / (double)block->rows +
           odl_square(squares > 0 ? LEAST_WEIGHT : SWITCHED_OFF_WEIGHT);
}

double *odl_prior_of_weights(const odl_model *model, const odl_uncertainty *uncertainty,
                             odl_arena *arena) {
    const odl_graph *graph = &model->graph;
    double *prior = ODL_NEW(arena, double, graph->parameters);
    for (const odl_parameter_block *block = graph->blocks;
         prior && block < graph->blocks + graph->block_count; block++) {
        for (size_t c = 0; block->role != ODL_SCALAR && c < block->columns; c++) {
            const double precision = 1 / prior_variance(model, block, c);
            for (size_t r = 0; r < block->rows; r++)
                prior[odl_block_at(block, r, c)] = precision;
        }
    }
    return prior ? prior + uncertainty->first_varied : NULL;
}

/* A strip of the root's columns is zero below its own last one. */
void odl_variances_under(const odl_array_kernels *kernels, const double *root, size_t varied,
                         const double *derivatives, size_t count, double *scratch,
                         double *variances) {
    const size_t stride = odl_varied_stride(varied);
    odl_fill(scratch, 0, count * stride);
    for (size_t first = 0; first < stride; first += STRIP)
        kernels->multiply_add(&(odl_matrix_product){.rows = count,
                                                    .columns = odl_min(STRIP, stride - first),
                                                    .depth = odl_min(first + STRIP, varied),
                                                    .a = derivatives,
                                                    .a_row_stride = stride,
                                                    .a_depth_stride = 1,
                                                    .b = root + first,
                                                    .b_stride = stride,
                                                    .c = scratch + first,
                                                    .c_stride = stride});
    for (size_t k = 0; k < count; k++)
        variances[k] = odl_dot(scratch + k * stride, scratch + k * stride, varied);
}
