/* Sums over the rows of a Jacobian: see odl_array_kernels. */
#ifndef ODL_KERNEL_SIMD_ROWS_H
#define ODL_KERNEL_SIMD_ROWS_H

#include "kernel/simd/vector.h"

#define add_gram VARIANT(odl_add_gram)
#define add_rows VARIANT(odl_add_rows)

void add_gram(double *gram, double factor, const double *rows, size_t count, size_t stride);
void add_rows(double *sum, const double *factors, size_t factors_apart, const double *rows,
              size_t count, size_t stride);

#endif
