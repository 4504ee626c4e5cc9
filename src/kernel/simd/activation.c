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

INLINE vector sigmoid(vector x, real *slope) {
    const vector e = exp_of_minus_magnitude(x), larger = 1 / (1 + e), smaller = e * larger;
    store(slope, larger * smaller);
    return choose(x > 0, larger, smaller);
}

/* x g(x), whose slope replaces that of the gate g. */
INLINE vector gated(vector x, vector gate, real *slope) {
    store(slope, madd(x, load(slope), gate));
    return x * gate;
}

/* The normal distribution function. Its tail beyond a = |x| is e^(-a^2 / 2) P(s) / (a + 4), where P
 * is the Chebyshev fit in s = (a - 4) / (a + 4) up to the a at which that underflows. */
INLINE vector normal_distribution(vector x, real *slope) {
#if ODL_BITS == 32
    static const real series[] = {0.755285138F,   -0.607896618F,   0.387136684F,   -0.186522685F,
                                  0.0604066887F,  -0.0075292507F,  -0.0035261837F, 0.00157231788F,
                                  0.00020126173F, -0.000120184401F};
#else
    static const real series[] = {
        0.7552851304157515,      -0.6078966419718917,     0.38713740074221936,
        -0.1865218579596934,     0.06039657489067665,     -0.007540188965625017,
        -0.0034796923618040597,  0.0016308184424805887,   0.00013334424978358428,
        -0.00023109482414997105, -1.9078434059248706e-06, 3.51442149682578e-05,
        7.149308325478401e-07,   -5.919013186154044e-06,  -6.249906995369785e-07,
        1.0200713392568465e-06,  2.6354310560684456e-07,  -1.546196819122192e-07,
        -7.634712843441086e-08,  1.4842390072751344e-08,  1.3976528155950821e-08,
        -1.015295717649618e-11,  -9.990624160023276e-10};
#endif
    const real density_at_zero = (real)(M_2_SQRTPI * M_SQRT1_2 / 2);
    const vector a = at_most(BY_PRECISION(14, 40), choose(x > 0, x, -x));
    const vector bell = exp_of_minus_magnitude(a * a / 2), inverse = 1 / (a + 4);
    const vector s = (a - 4) * inverse;
    vector polynomial;
    polynomials(series, ODL_COUNT(series), &s, 1, &polynomial);
    const vector tail = bell * inverse * polynomial;
    store(slope, density_at_zero * bell);
    return choose(x > 0, 1 - tail, tail);
}

/* The slope of leaky ReLU below 0. */
static const real LEAK = (real)0.01;

INLINE vector value_of(odl_activation activation, vector x, real *slope) {
    switch (activation) {
    case ODL_TANH:
        return hyperbolic_tangent(x);
    case ODL_SOFTPLUS:
        return softplus(x);
    case ODL_SILU:
        return gated(x, sigmoid(x, slope), slope);
    case ODL_ELU:
        return choose(x > 0, x, exp_minus_one(x));
    case ODL_SIGMOID:
        return sigmoid(x, slope);
    case ODL_GELU:
        return gated(x, normal_distribution(x, slope), slope);
    case ODL_LEAKY_RELU:
        return choose(x > 0, x, LEAK * x);
    default:
        return at_least(0, x);
    }
}

INLINE void activate_all(odl_activation activation, real *values, real *slopes, size_t count) {
    for (size_t i = 0; i < count; i += WIDTH)
        store(values + i, value_of(activation, load(values + i), slopes + i));
}

INLINE vector slope_of(odl_activation activation, vector kept) {
    return activation == ODL_TANH       ? madd(kept, -kept, splat(1))
           : activation == ODL_SOFTPLUS ? -exp_minus_one(-kept)
           : keeps_slopes(activation)   ? kept
           : activation == ODL_ELU
               ? at_most(1, kept + 1)
               : choose(kept > 0, splat(1), splat(activation == ODL_LEAKY_RELU ? LEAK : 0));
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
