/* The exponential, and the hyperbolic tangent that kernels fuse into their loops. */
#ifndef ODL_KERNEL_SIMD_EXPONENTIAL_H
#define ODL_KERNEL_SIMD_EXPONENTIAL_H

#include "kernel/simd/vector.h"

/* coefficients[0] + coefficients[1] x + ... */
INLINE vector polynomial(const real *coefficients, int count, vector x) {
    vector sum = splat(coefficients[count - 1]);
    UNROLLED for (int i = 2; i <= count; i++) {
        sum = madd(sum, x, splat(coefficients[count - i]));
    }
    return sum;
}

/* e^x = power (1 + excess), where power is 2^k and |excess| < 1/2. */
typedef struct exponential {
    vector power, excess;
} exponential;

/* x must be small enough for 2^k to be a normal number. */
INLINE exponential split_exponential(vector x, bool precise_when_large) {
    static const real inverse_factorials[] = {
        (real)(1 / 2.),        (real)(1 / 6.),         (real)(1 / 24.),
        (real)(1 / 120.),      (real)(1 / 720.),       (real)(1 / 5040.),
        (real)(1 / 40320.),    (real)(1 / 362880.),    (real)(1 / 3628800.),
        (real)(1 / 39916800.), (real)(1 / 479001600.), (real)(1 / 6227020800.)};
    /* Adding this rounds to an integer, and leaves k's biased exponent in the lowest bits. */
    const real shifter = BY_PRECISION(0x1.8p23F + 127, 0x1.8p52 + 1023);
    /* The first part of log 2 is short enough for its product with k to be exact. */
    const real log2_high = BY_PRECISION(0x1.62e4p-1F, 0x1.62e42feep-1);
    const real log2_low = BY_PRECISION(0x1.7f7d1cp-20F, 0x1.a39ef35793c76p-33);
    typedef BY_PRECISION(uint32_t, uint64_t) unsigned_bits __attribute__((vector_size(sizeof x)));

    const vector shifted = madd(x, splat((real)M_LOG2E), splat(shifter));
    const vector k = shifted - shifter;
    const vector r = precise_when_large ? madd(k, splat(-log2_low), madd(k, splat(-log2_high), x))
                                        : madd(k, splat((real)-M_LN2), x);
    return (exponential){
        .power = (vector)((unsigned_bits)shifted << BY_PRECISION(23, 52)),
        .excess = madd(r * r, polynomial(inverse_factorials, BY_PRECISION(6, 12), r), r)};
}

/* (e^2x - 1) / (e^2x + 1), which forgives errors in a large exponent. */
INLINE vector hyperbolic_tangent(vector x) {
    const exponential e = split_exponential(at_least(-40, at_most(40, x + x)), false);
    return madd(e.power, e.excess, e.power - 1) / madd(e.power, e.excess, e.power + 1);
}

#endif
