/* Symmetric matrices of sums of outer products, and their Cholesky factors.
 *
 * A matrix is [stride][stride], with `stride` a multiple of eight. Only its upper triangle means
 * anything. */
#ifndef ODL_OPTIM_GRAM_H
#define ODL_OPTIM_GRAM_H

#include "kernel/kernels.h"

/* gram += transpose(rows) rows, for rows [count][stride], and its opposite. */
void odl_gram_add(const odl_array_kernels *kernels, double *gram, const double *rows, size_t count,
                  size_t stride);
void odl_gram_subtract(const odl_array_kernels *kernels, double *gram, const double *rows,
                       size_t count, size_t stride);

/* Replaces the leading `size` rows by U, where transpose(U) U is the leading square. Their later
 * columns are solved by transpose(U) on the way. `scratch` is [8][size]. Returns false if the
 * square is not positive definite. */
bool odl_gram_factor(const odl_array_kernels *kernels, double *gram, size_t size, size_t stride,
                     double *scratch);

/* The diagonal [size] of the inverse of transpose(U) U. Replaces U by its own inverse. `scratch` is
 * [8][size]. */
void odl_gram_inverse_diagonal(const odl_array_kernels *kernels, double *factor, size_t size,
                               size_t stride, double *scratch, double *diagonal);

#endif
