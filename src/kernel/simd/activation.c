#include "kernel/simd/activation.h"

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

INLINE vector exp_minus_one(vector x) {
    const exponential e = split_exponential(at_least(-40, at_most(40, x)), true);
    return madd(e.power, e.excess, e.power - 1);
}

/* e^-|x|, or 0 where that is about to be subnormal. */
INLINE vector exp_of_minus_magnitude(vector x) {
    const real lowest = BY_PRECISION(-87, -708);
    const vector exponent = choose(x > 0, -x, x);
    const exponential e = split_exponential(at_least(lowest, exponent), true);
    return choose(exponent < lowest, splat(0), madd(e.power, e.excess, e.power));
}

/* For x in [0, 1], as 2 atanh(s) with s = x / (2 + x). */
INLINE vector log_one_plus(vector x) {
    static const real series[] = {
        (real)(2 / 3.),  (real)(2 / 5.),  (real)(2 / 7.),  (real)(2 / 9.),
        (real)(2 / 11.), (real)(2 / 13.), (real)(2 / 15.), (real)(2 / 17.),
        (real)(2 / 19.), (real)(2 / 21.), (real)(2 / 23.), (real)(2 / 25.),
        (real)(2 / 27.), (real)(2 / 29.), (real)(2 / 31.), (real)(2 / 33.)};
    const vector s = x / (2 + x), square = s * s;
    return madd(s * square, polynomial(series, BY_PRECISION(7, 16), square), s + s);
}

/* (e^2x - 1) / (e^2x + 1), which forgives errors in a large exponent. */
INLINE vector hyperbolic_tangent(vector x) {
    const exponential e = split_exponential(at_least(-40, at_most(40, x + x)), false);
    return madd(e.power, e.excess, e.power - 1) / madd(e.power, e.excess, e.power + 1);
}

INLINE vector softplus(vector x) {
    return at_least(0, x) + log_one_plus(exp_of_minus_magnitude(x));
}

INLINE vector silu(vector x, real *slope) {
    const vector e = exp_of_minus_magnitude(x), larger = 1 / (1 + e), smaller = e * larger;
    const vector sigmoid = choose(x > 0, larger, smaller);
    store(slope, madd(x, larger * smaller, sigmoid));
    return x * sigmoid;
}

INLINE void activate_all(odl_activation activation, real *values, real *slopes, size_t count) {
    for (size_t i = 0; i < count; i += WIDTH) {
        const vector x = load(values + i);
        store(values + i, activation == ODL_TANH       ? hyperbolic_tangent(x)
                          : activation == ODL_SOFTPLUS ? softplus(x)
                          : activation == ODL_SILU     ? silu(x, slopes + i)
                          : activation == ODL_ELU      ? choose(x > 0, x, exp_minus_one(x))
                                                       : at_least(0, x));
    }
}

INLINE void scale_all(odl_activation activation, const real *kept, real *adjoints, size_t count) {
    for (size_t i = 0; i < count; i += WIDTH) {
        const vector a = load(kept + i);
        const vector slope = activation == ODL_TANH       ? madd(a, -a, splat(1))
                             : activation == ODL_SOFTPLUS ? -exp_minus_one(-a)
                             : activation == ODL_SILU     ? a
                             : activation == ODL_ELU      ? at_most(1, a + 1)
                                                          : choose(a > 0, splat(1), splat(0));
        store(adjoints + i, load(adjoints + i) * slope);
    }
}

/* Naming the usual activation as a constant gives it a loop of its own, free of branches. */
void activate(odl_activation activation, real *values, real *slopes, size_t count) {
    if (activation == ODL_TANH)
        activate_all(ODL_TANH, values, slopes, count);
    else
        activate_all(activation, values, slopes, count);
}

void scale_by_slope(odl_activation activation, const real *kept, real *adjoints, size_t count) {
    if (activation == ODL_TANH)
        scale_all(ODL_TANH, kept, adjoints, count);
    else
        scale_all(activation, kept, adjoints, count);
}
