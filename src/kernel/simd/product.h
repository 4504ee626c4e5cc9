/* The one matrix product behind layers, their gradients, Jacobians and factorisations. */
#ifndef ODL_KERNEL_SIMD_PRODUCT_H
#define ODL_KERNEL_SIMD_PRODUCT_H

#include "kernel/simd/vector.h"

#define multiply VARIANT(odl_multiply)

/* c [rows][columns] = start + a [rows][depth] b [depth][columns]. Elements of `a` are broadcast,
 * and vectors run along the columns, whose number is a multiple of WIDTH. */
typedef struct product {
    size_t rows, columns, depth;
    const real *a;
    size_t a_row_stride, a_depth_stride;
    const real *b;
    size_t b_stride;
    real *c;
    size_t c_stride;

    /* The start is one of these, or zero. */
    const real *addend;     /* shaped like c, which it may be */
    const real *row_biases; /* [rows] */

    /* Sums in four interleaved parts, for results too small to hide the latency of one chain. */
    bool interleaved;
} product;

/* A long sum into so few outputs is better interleaved. */
INLINE bool is_narrow(size_t outputs, size_t depth) {
    return outputs <= 4 && depth >= 8;
}

void multiply(const product *p);

#endif
