/* The functions here take a group of vectors in lockstep, as those of exponential.h do. */
#include "kernel/simd/activation.h"

#include "kernel/simd/exponential.h"

/* The slope of leaky ReLU below 0. */
static const real LEAK = (real)0.01;

INLINE void exp_minus_one(const vector *x, size_t count, vector *results) {
    vector bounded[GROUP];
    exponential e[GROUP];
    UNROLLED for (size_t v = 0; v < count; v++) {
        bounded[v] = at_least(-40, at_most(40, x[v]));
    }
    split_exponentials(bounded, count, e);
    UNROLLED for (size_t v = 0; v < count; v++) {
        results[v] = madd(e[v].power, e[v].excess, e[v].power - 1);
    }
}

/* e^-|x|, or 0 where that is about to be subnormal. */
INLINE void exp_of_minus_magnitude(const vector *x, size_t count, vector *results) {
    vector exponents[GROUP], bounded[GROUP];
    exponential e[GROUP];
    UNROLLED for (size_t v = 0; v < count; v++) {
        exponents[v] = -magnitude(x[v]);
        bounded[v] = at_least(LOWEST_EXPONENT, exponents[v]);
    }
    split_exponentials(bounded, count, e);
    UNROLLED for (size_t v = 0; v < count; v++) {
        results[v] = choose(exponents[v] < LOWEST_EXPONENT, splat(0),
                            madd(e[v].power, e[v].excess, e[v].power));
    }
}

INLINE void sigmoid(const vector *x, size_t count, vector *values, vector *slopes) {
    vector e[GROUP];
    exp_of_minus_magnitude(x, count, e);
    UNROLLED for (size_t v = 0; v < count; v++) {
        const vector larger = 1 / (1 + e[v]), smaller = e[v] * larger;
        slopes[v] = larger * smaller;
        values[v] = choose(x[v] > 0, larger, smaller);
    }
}

/* The normal distribution function. Its tail beyond a = |x| is e^(-a^2 / 2) P(s) / (a + 4), where P
 * is the Chebyshev fit in s = (a - 4) / (a + 4) up to the a at which that underflows. */
INLINE void normal_distribution(const vector *x, size_t count, vector *values, vector *slopes) {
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
    vector bells[GROUP], inverses[GROUP], s[GROUP], fits[GROUP];
    UNROLLED for (size_t v = 0; v < count; v++) {
        const vector a = at_most(BY_PRECISION(14, 40), magnitude(x[v]));
        bells[v] = a * a / 2;
        inverses[v] = 1 / (a + 4);
        s[v] = (a - 4) * inverses[v];
    }
    exp_of_minus_magnitude(bells, count, bells);
    polynomials(series, ODL_COUNT(series), s, count, fits);
    UNROLLED for (size_t v = 0; v < count; v++) {
        const vector tail = bells[v] * inverses[v] * fits[v];
        slopes[v] = density_at_zero * bells[v];
        values[v] = choose(x[v] > 0, 1 - tail, tail);
    }
}

/* SiLU, sigmoid and GELU. The first and the last are x times a gate. */
INLINE void activate_with_slopes(odl_activation activation, vector *x, size_t count, real *slopes) {
    vector gates[GROUP], gate_slopes[GROUP];
    if (activation == ODL_GELU)
        normal_distribution(x, count, gates, gate_slopes);
    else
        sigmoid(x, count, gates, gate_slopes);
    UNROLLED for (size_t v = 0; v < count; v++) {
        const bool is_gated = activation != ODL_SIGMOID;
        store(slopes + v * WIDTH, is_gated ? madd(x[v], gate_slopes[v], gates[v]) : gate_slopes[v]);
        x[v] = is_gated ? x[v] * gates[v] : gates[v];
    }
}

/* ELU, ReLU and leaky ReLU, which are x above 0. */
INLINE void rectify(odl_activation activation, vector *x, size_t count) {
    vector below[GROUP];
    if (activation == ODL_ELU)
        exp_minus_one(x, count, below);
    UNROLLED for (size_t v = 0; v < count; v++) {
        x[v] = activation == ODL_RELU
                   ? at_least(0, x[v])
                   : choose(x[v] > 0, x[v], activation == ODL_ELU ? below[v] : LEAK * x[v]);
    }
}

INLINE void activate_group(odl_activation activation, real *values, real *slopes, size_t count) {
    vector x[GROUP];
    UNROLLED for (size_t v = 0; v < count; v++) {
        x[v] = load(values + v * WIDTH);
    }
    if (activation == ODL_TANH)
        hyperbolic_tangents(x, count);
    else if (activation == ODL_SOFTPLUS)
        softplus(x, count);
    else if (keeps_slopes(activation))
        activate_with_slopes(activation, x, count, slopes);
    else
        rectify(activation, x, count);
    UNROLLED for (size_t v = 0; v < count; v++) {
        store(values + v * WIDTH, x[v]);
    }
}

INLINE vector slope_of(odl_activation activation, vector kept) {
    if (activation == ODL_SOFTPLUS) {
        kept = -kept;
        exp_minus_one(&kept, 1, &kept);
        return -kept;
    }
    return activation == ODL_TANH     ? madd(kept, -kept, splat(1))
           : keeps_slopes(activation) ? kept
           : activation == ODL_ELU
               ? at_most(1, kept + 1)
               : choose(kept > 0, splat(1), splat(activation == ODL_LEAKY_RELU ? LEAK : 0));
}

INLINE void scale_all(odl_activation activation, const real *kept, real *adjoints, size_t count) {
    for (size_t i = 0; i < count; i += WIDTH)
        store(adjoints + i, load(adjoints + i) * slope_of(activation, load(kept + i)));
}

INLINE void activate_all(odl_activation activation, real *values, real *slopes, size_t count) {
    size_t done = 0;
    for (; done + (size_t)GROUP * WIDTH <= count; done += (size_t)GROUP * WIDTH)
        activate_group(activation, values + done, slopes + done, GROUP);
    for (; done < count; done += WIDTH)
        activate_group(activation, values + done, slopes + done, 1);
}

/* Each activation gets loops of its own, free of branches. */
void activate(odl_activation activation, real *values, real *slopes, size_t count) {
#define CASE(name)                                                                                 \
    case name:                                                                                     \
        activate_all(name, values, slopes, count);                                                 \
        break
    switch (activation) {
        CASE(ODL_TANH);
        CASE(ODL_SOFTPLUS);
        CASE(ODL_SILU);
        CASE(ODL_ELU);
        CASE(ODL_RELU);
        CASE(ODL_SIGMOID);
        CASE(ODL_GELU);
        CASE(ODL_LEAKY_RELU);
    }
#undef CASE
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

void find_slopes(odl_activation activation, const real *kept, real *slopes, size_t count,
                 size_t apart) {
    for (size_t i = 0; i < count; i++)
        store(slopes + i * apart, slope_of(activation, load(kept + i * WIDTH)));
}
