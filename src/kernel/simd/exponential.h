/* The exponential, and the hyperbolic tangent that kernels fuse into their loops.
 *
 * Each is a long chain of dependent operations. They work on a group of vectors in lockstep, whose
 * size is a constant where they are inlined, so that the processor always has a ready one at hand.
 */
#ifndef ODL_KERNEL_SIMD_EXPONENTIAL_H
#define ODL_KERNEL_SIMD_EXPONENTIAL_H

#include "kernel/simd/vector.h"

enum { GROUP = 4 };

/* values = coefficients[0] + coefficients[1] x + ... */
INLINE void polynomials(const real *coefficients, size_t terms, const vector *x, size_t count,
                        vector *values) {
    UNROLLED for (size_t v = 0; v < count; v++) {
        values[v] = splat(coefficients[terms - 1]);
    }
    UNROLLED for (size_t k = 2; k <= terms; k++) {
        UNROLLED for (size_t v = 0; v < count; v++) {
            values[v] = madd(values[v], x[v], splat(coefficients[terms - k]));
        }
    }
}

/* e^x = power (1 + excess), where power is 2^k and |excess| < 1/2. */
typedef struct exponential {
    vector power, excess;
} exponential;

/* x must be small enough for 2^k to be a normal number. */
INLINE void split_exponentials(const vector *x, size_t count, bool precise_when_large,
                               exponential *e) {
#if ODL_BITS == 32
    /* Of (e^r - 1 - r) / r^2: minimax for the relative error of e^r - 1, which is 1.3e-8. */
    static const real series[] = {0.49999997F, 0.166665435F, 0.0416672006F, 0.00836652052F,
                                  0.00138825213F};
#else
    static const real series[] = {1 / 2.,       1 / 6.,        1 / 24.,        1 / 120.,
                                  1 / 720.,     1 / 5040.,     1 / 40320.,     1 / 362880.,
                                  1 / 3628800., 1 / 39916800., 1 / 479001600., 1 / 6227020800.};
#endif
    /* Adding this rounds to an integer, and leaves k's biased exponent in the lowest bits. */
    const real shifter = BY_PRECISION(0x1.8p23F + 127, 0x1.8p52 + 1023);
    /* The first part of log 2 is short enough for its product with k to be exact. */
    const real log2_high = BY_PRECISION(0x1.62e4p-1F, 0x1.62e42feep-1);
    const real log2_low = BY_PRECISION(0x1.7f7d1cp-20F, 0x1.a39ef35793c76p-33);
    typedef BY_PRECISION(uint32_t, uint64_t) unsigned_bits __attribute__((vector_size(sizeof *x)));

    vector shifted[GROUP], r[GROUP], tails[GROUP];
    UNROLLED for (size_t v = 0; v < count; v++) {
        shifted[v] = madd(x[v], splat((real)M_LOG2E), splat(shifter));
    }
    UNROLLED for (size_t v = 0; v < count; v++) {
        const vector k = shifted[v] - shifter;
        r[v] = precise_when_large ? madd(k, splat(-log2_low), madd(k, splat(-log2_high), x[v]))
                                  : madd(k, splat((real)-M_LN2), x[v]);
    }
    polynomials(series, ODL_COUNT(series), r, count, tails);
    UNROLLED for (size_t v = 0; v < count; v++) {
        e[v].excess = madd(r[v] * r[v], tails[v], r[v]);
        e[v].power = (vector)((unsigned_bits)shifted[v] << BY_PRECISION(23, 52));
    }
}

/* In place, as (e^2x - 1) / (e^2x + 1), which forgives errors in a large exponent. */
INLINE void hyperbolic_tangents(vector *x, size_t count) {
    exponential e[GROUP];
    UNROLLED for (size_t v = 0; v < count; v++) {
        x[v] = at_least(-40, at_most(40, x[v] + x[v]));
    }
    split_exponentials(x, count, false, e);
    UNROLLED for (size_t v = 0; v < count; v++) {
        x[v] = madd(e[v].power, e[v].excess, e[v].power - 1) /
               madd(e[v].power, e[v].excess, e[v].power + 1);
    }
}

INLINE vector hyperbolic_tangent(vector x) {
    hyperbolic_tangents(&x, 1);
    return x;
}

#endif
