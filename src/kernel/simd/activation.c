#include "kernel/simd/activation.h"

#include "kernel/simd/exponential.h"

INLINE exponential split_exponential(vector x) {
    exponential e;
    split_exponentials(&x, 1, true, &e);
    return e;
}

INLINE vector exp_minus_one(vector x) {
    const exponential e = split_exponential(at_least(-40, at_most(40, x)));
    return madd(e.power, e.excess, e.power - 1);
}

/* e^-|x|, or 0 where that is about to be subnormal. */
INLINE vector exp_of_minus_magnitude(vector x) {
    const real lowest = BY_PRECISION(-87, -708);
    const vector exponent = choose(x > 0, -x, x);
    const exponential e = split_exponential(at_least(lowest, exponent));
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
    vector tail;
    polynomials(series, BY_PRECISION(7, 16), &square, 1, &tail);
    return madd(s * square, tail, s + s);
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

INLINE vector slope_of(odl_activation activation, vector kept) {
    return activation == ODL_TANH       ? madd(kept, -kept, splat(1))
           : activation == ODL_SOFTPLUS ? -exp_minus_one(-kept)
           : activation == ODL_SILU     ? kept
           : activation == ODL_ELU      ? at_most(1, kept + 1)
                                        : choose(kept > 0, splat(1), splat(0));
}

INLINE void scale_all(odl_activation activation, const real *kept, real *adjoints, size_t count) {
    for (size_t i = 0; i < count; i += WIDTH)
        store(adjoints + i, load(adjoints + i) * slope_of(activation, load(kept + i)));
}

/* The usual activation gets loops of its own, free of branches. */
void activate(odl_activation activation, real *values, real *slopes, size_t count) {
    size_t done = 0;
    for (; activation == ODL_TANH && done + (size_t)GROUP * WIDTH <= count;
         done += (size_t)GROUP * WIDTH) {
        vector group[GROUP];
        UNROLLED for (size_t v = 0; v < GROUP; v++) {
            group[v] = load(values + done + v * WIDTH);
        }
        hyperbolic_tangents(group, GROUP);
        UNROLLED for (size_t v = 0; v < GROUP; v++) {
            store(values + done + v * WIDTH, group[v]);
        }
    }
    activate_all(activation, values + done, slopes + done, count - done);
}

void scale_by_slope(odl_activation activation, const real *kept, real *adjoints, size_t count) {
    if (activation == ODL_TANH)
        scale_all(ODL_TANH, kept, adjoints, count);
    else
        scale_all(activation, kept, adjoints, count);
}

void scale_rows_by_slope(odl_activation activation, const real *kept, size_t lanes, real *adjoints,
                         size_t rows, size_t columns) {
    for (size_t row = 0; row < rows; row++) {
        const vector slope = slope_of(activation, load(kept + row * lanes));
        for (size_t i = row * columns; i < (row + 1) * columns; i += WIDTH)
            store(adjoints + i, load(adjoints + i) * slope);
    }
}
