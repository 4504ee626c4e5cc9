/* Activations and their slopes, each within a few units in the last place. For GELU that is
 * the last place of its argument. */
#ifndef ODL_KERNEL_SIMD_ACTIVATION_H
#define ODL_KERNEL_SIMD_ACTIVATION_H

#include "kernel/simd/vector.h"

#define activate VARIANT(odl_activate)
#define find_slopes VARIANT(odl_find_slopes)
#define scale_by_slope VARIANT(odl_scale_by_slope)
#define scale_rows_by_slope VARIANT(odl_scale_rows_by_slope)

/* The slopes of these cannot be had from their values, so they are kept in an array of their own.
 */
INLINE bool keeps_slopes(odl_activation activation) {
    return activation == ODL_SILU || activation == ODL_SIGMOID || activation == ODL_GELU;
}

/* Replaces values [count] by their activations. `slopes` is written only if keeps_slopes(). */
void activate(odl_activation activation, real *values, real *slopes, size_t count);

/* Multiplies adjoints [count] by the activation's slope. `kept` is activate()'s `slopes` if it
 * keeps them, else its `values`. */
void scale_by_slope(odl_activation activation, const real *kept, real *adjoints, size_t count);

/* Likewise for adjoints [rows][columns], whose vectors in a row all share the slopes of the first
 * vector in that row of kept [rows][lanes]. */
void scale_rows_by_slope(odl_activation activation, const real *kept, size_t lanes, real *adjoints,
                         size_t rows, size_t columns);

/* The slopes of `count` vectors, written so many numbers apart. */
void find_slopes(odl_activation activation, const real *kept, real *slopes, size_t count,
                 size_t apart);

#endif
