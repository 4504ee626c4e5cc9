/* The exponential, and the two activations that kernels fuse into their loops.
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

/* The same in x^2, with pairs of terms as its coefficients. That takes one more operation, and
 * about halves the chain. */
INLINE vector polynomial_in_pairs(const real *coefficients, size_t terms, vector x) {
    const size_t last = (terms - 1) / 2 * 2;
    vector sum = splat(coefficients[terms - 1]);
    sum = last + 1 < terms ? madd(sum, x, splat(coefficients[last])) : sum;
    UNROLLED for (size_t k = last; k > 0; k -= 2) {
        sum = madd(sum, x * x, madd(splat(coefficients[k - 1]), x, splat(coefficients[k - 2])));
    }
    return sum;
}

/* Adding this rounds a number to an integer k, and leaves k's biased exponent in the lowest bits.
 */
static const real SHIFTER = BY_PRECISION(0x1.8p23F + 127, 0x1.8p52 + 1023);

/* 2^k, from k + SHIFTER. */
INLINE vector power_of_two(vector shifted) {
    typedef BY_PRECISION(uint32_t, uint64_t) bits __attribute__((vector_size(sizeof shifted)));
    return (vector)((bits)shifted << BY_PRECISION(23, 52));
}

/* The first part of log 2 is short enough for its product with k to be exact. */
static const real LOG2_HIGH = BY_PRECISION(0x1.62e4p-1F, 0x1.62e42feep-1);
static const real LOG2_LOW = BY_PRECISION(0x1.7f7d1cp-20F, 0x1.a39ef35793c76p-33);

/* Below this, e^x is about to be subnormal, and counts as 0. */
static const real LOWEST_EXPONENT = BY_PRECISION(-87, -708);

/* e^x = power (1 + excess), where power is 2^k and |excess| < 1/2. */
typedef struct exponential {
    vector power, excess;
} exponential;

/* x must be small enough for 2^k to be a normal number. */
INLINE void split_exponentials(const vector *x, size_t count, exponential *e) {
#if ODL_BITS == 32
    /* Of (e^r - 1 - r) / r^2: minimax for the relative error of e^r - 1, which is 1.3e-8. */
    static const real series[] = {0.49999997F, 0.166665435F, 0.0416672006F, 0.00836652052F,
                                  0.00138825213F};
#else
    static const real series[] = {1 / 2.,       1 / 6.,        1 / 24.,        1 / 120.,
                                  1 / 720.,     1 / 5040.,     1 / 40320.,     1 / 362880.,
                                  1 / 3628800., 1 / 39916800., 1 / 479001600., 1 / 6227020800.};
#endif
    vector shifted[GROUP], r[GROUP], tails[GROUP];
    UNROLLED for (size_t v = 0; v < count; v++) {
        shifted[v] = madd(x[v], splat((real)M_LOG2E), splat(SHIFTER));
    }
    UNROLLED for (size_t v = 0; v < count; v++) {
        const vector k = shifted[v] - SHIFTER;
        r[v] = madd(k, splat(-LOG2_LOW), madd(k, splat(-LOG2_HIGH), x[v]));
    }
    polynomials(series, ODL_COUNT(series), r, count, tails);
    UNROLLED for (size_t v = 0; v < count; v++) {
        e[v].excess = madd(r[v] * r[v], tails[v], r[v]);
        e[v].power = power_of_two(shifted[v]);
    }
}

/* Of z coth z in z^2: minimax for |z| < log(2) / 4, with an error of 2e-9 or 9e-19. */
#if ODL_BITS == 32
static const real COTANGENT_SERIES[] = {1, 0.333332512F, -0.0221338694F};
#else
static const real COTANGENT_SERIES[] = {1,
                                        0.33333333333333204,
                                        -0.02222222222160778,
                                        0.002116402022341438,
                                        -0.00021163392546274525,
                                        2.1186917028099463e-05};
#endif

/* In place. With |x| = k log(2) / 2 + z and c = z coth z, e^2|x| = 2^k (c + z) / (c - z). So
 *
 *     tanh |x| = (m + z) / (m + c),  where m = (2^k - 1) (c + z) / 2.
 *
 * c is even in z, so its polynomial is less than half as long as the exponential's. */
INLINE void hyperbolic_tangents(vector *x, size_t count) {
    const real saturated = 20; /* from where tanh rounds to 1 */
    vector shifted[GROUP], z[GROUP], squares[GROUP], c[GROUP];
    UNROLLED for (size_t v = 0; v < count; v++) {
        z[v] = at_most(saturated, magnitude(x[v]));
        shifted[v] = madd(z[v], splat((real)(2 * M_LOG2E)), splat(SHIFTER - 1));
    }
    UNROLLED for (size_t v = 0; v < count; v++) {
        z[v] = madd(shifted[v] - (SHIFTER - 1), splat((real)(-M_LN2 / 2)), z[v]);
        squares[v] = z[v] * z[v];
    }
    polynomials(COTANGENT_SERIES, ODL_COUNT(COTANGENT_SERIES), squares, count, c);
    UNROLLED for (size_t v = 0; v < count; v++) {
        const vector excess = power_of_two(shifted[v]) - (real)0.5, sum = c[v] + z[v];
        x[v] = signed_like(x[v], madd(excess, sum, z[v]) / madd(excess, sum, c[v]));
    }
}

INLINE vector hyperbolic_tangent(vector x) {
    hyperbolic_tangents(&x, 1);
    return x;
}

/* In place: max(0, x) + log(1 + e), with e = e^-|x|. The logarithm is 2 atanh(s), with
 * s = e / (2 + e). With -|x| = k log(2) + 2z and c as above, one division gives
 *
 *     s = 2^k (c + z) / ((2 + 2^k) c - (2 - 2^k) z). */
INLINE void softplus(vector *x, size_t count) {
    /* Of 2 atanh(s) / s in s^2: minimax for s < 1/3, with a relative error of 5e-9 or 5e-17. */
#if ODL_BITS == 32
    static const real series[] = {2, 0.666664131F, 0.40021699F, 0.279991423F, 0.280244531F};
#else
    static const real series[] = {2,
                                  0.6666666666667788,
                                  0.3999999999599771,
                                  0.2857142906317947,
                                  0.22222192654867198,
                                  0.18182820732851604,
                                  0.1536419204151757,
                                  0.13587246873084333,
                                  0.09898302196140328,
                                  0.17748862891198783};
#endif
    /* Too little to change a sum, but it keeps s^4 from being subnormal, and slow. */
    const vector trace = splat(BY_PRECISION(0x1p-30F, 0x1p-100));
    vector power[GROUP], z[GROUP], s[GROUP];
    UNROLLED for (size_t v = 0; v < count; v++) {
        const vector size = magnitude(x[v]), bounded = at_most(-LOWEST_EXPONENT, size);
        const vector shifted = madd(bounded, splat((real)-M_LOG2E), splat(SHIFTER));
        const vector k = shifted - SHIFTER;
        z[v] = madd(k, splat(-LOG2_LOW / 2), madd(k, splat(-LOG2_HIGH / 2), bounded / -2));
        power[v] = choose(size > -LOWEST_EXPONENT, splat(0), power_of_two(shifted));
    }
    UNROLLED for (size_t v = 0; v < count; v++) {
        const vector c =
            polynomial_in_pairs(COTANGENT_SERIES, ODL_COUNT(COTANGENT_SERIES), z[v] * z[v]);
        s[v] = power[v] * (c + z[v]) / madd(power[v] + 2, c, (power[v] - 2) * z[v]);
    }
    UNROLLED for (size_t v = 0; v < count; v++) {
        const vector ratio =
            polynomial_in_pairs(series, ODL_COUNT(series), madd(s[v], s[v], trace));
        x[v] = madd(s[v], ratio, at_least(0, x[v]));
    }
}

#endif
