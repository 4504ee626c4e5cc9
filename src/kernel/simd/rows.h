/* Sums over the rows of a Jacobian: see odl_array_kernels. */
#ifndef ODL_KERNEL_SIMD_ROWS_H
#define ODL_KERNEL_SIMD_ROWS_H

#include "kernel/simd/vector.h"

#define add_gram VARIANT(odl_add_gram)
#define round_to_floats VARIANT(odl_round_to_floats)
#define add_float_rows VARIANT(odl_add_float_rows)

void add_gram(double *gram, double factor, const double *rows, size_t count, size_t stride);
void round_to_floats(float *to, const double *from, size_t count);
void add_float_rows(double *sum, const double *factors, size_t factors_apart, const float *rows,
                    size_t count, size_t stride);

#endif
