/* The solver's own arithmetic, which is always in double precision. */
#include "kernel/simd/carry.h"
#include "kernel/simd/exponential.h"
#include "kernel/simd/product.h"
#include "kernel/simd/rows.h"

#if ODL_BITS == 64

/* The steps of the vector at `lane`, which then moves on. */
INLINE vector next_steps(const double *step, size_t lanes, size_t *lane) {
    if (lanes == 1)
        return splat(*step);
    const vector steps = load(step + *lane);
    *lane = *lane + WIDTH == lanes ? 0 : *lane + WIDTH;
    return steps;
}

/* The number of terms is a constant wherever it is small, which keeps them all in registers. */
INLINE void combine_terms(const odl_bank *bank, const odl_sum *sum, size_t terms,
                          const double *step, const double *base, double *result) {
    const double *arrays[ODL_MAX_TERMS];
    vector weights[ODL_MAX_TERMS];
    for (size_t j = 0; j < terms; j++) {
        arrays[j] = odl_bank_array(bank, sum->arrays[j]);
        weights[j] = splat(sum->weights[j]);
    }
    const size_t lanes = bank->lanes, count = bank->rows * lanes;
    for (size_t i = 0, lane = 0; i < count; i += WIDTH) {
        vector steps = next_steps(step, lanes, &lane), total = splat(0);
        for (size_t j = 0; j < terms; j++)
            total = madd(weights[j], load(arrays[j] + i), total);
        if (terms == 1) { /* a lone trajectory waits for the slope, and not for the step */
            steps *= weights[0];
            total = load(arrays[0] + i);
        }
        store(result + i, madd(steps, total, base ? load(base + i) : splat(0)));
    }
}

static void combine(const odl_bank *bank, const odl_sum *sum, const double *step,
                    const double *base, double *result) {
    switch (sum->terms) {
    case 1:
        combine_terms(bank, sum, 1, step, base, result);
        break;
    case 2:
        combine_terms(bank, sum, 2, step, base, result);
        break;
    case 3:
        combine_terms(bank, sum, 3, step, base, result);
        break;
    case 4:
        combine_terms(bank, sum, 4, step, base, result);
        break;
    default:
        combine_terms(bank, sum, sum->terms, step, base, result);
    }
}

static void spread(const odl_bank *bank, const odl_sum *sum, const double *step, double *base,
                   double *result) {
    const size_t lanes = bank->lanes, count = bank->rows * lanes;
    for (size_t i = 0, lane = 0; i < count; i += WIDTH) {
        const vector adjoint = load(result + i), scaled = next_steps(step, lanes, &lane) * adjoint;
        store(result + i, splat(0));
        if (base)
            store(base + i, load(base + i) + adjoint);
        for (size_t j = 0; j < sum->terms; j++) {
            double *term = odl_bank_array(bank, sum->arrays[j]) + i;
            store(term, madd(splat(sum->weights[j]), scaled, load(term)));
        }
    }
}

/* Zero times a number is zero only if the number is finite. */
static bool all_finite(const double *values, size_t padded_count) {
    vector zeros = splat(0);
    for (size_t i = 0; i < padded_count; i += WIDTH)
        zeros += load(values + i) * 0;
    return !any_nan(zeros);
}

static void multiply_add(const odl_matrix_product *m) {
    multiply(&(product){.rows = m->rows,
                        .columns = whole_vectors(m->columns),
                        .depth = m->depth,
                        .a = m->a,
                        .a_row_stride = m->a_row_stride,
                        .a_depth_stride = m->a_depth_stride,
                        .b = m->b,
                        .b_stride = m->b_stride,
                        .c = m->c,
                        .c_stride = m->c_stride,
                        .addend = m->c});
}

static void add_scaled(double *to, const double *base, double factor, const double *from,
                       size_t count) {
    size_t i = 0;
    for (; i + WIDTH <= count; i += WIDTH)
        store(to + i, madd(splat(factor), load(from + i), base ? load(base + i) : splat(0)));
    for (; i < count; i++)
        to[i] = factor * from[i] + (base ? base[i] : 0);
}

static double dot(const double *a, const double *b, size_t count) {
    vector even = splat(0), odd = splat(0);
    size_t i = 0;
    for (; i + WIDTH <= count; i += WIDTH) {
        const vector sum = madd(load(a + i), load(b + i), even);
        even = odd;
        odd = sum;
    }
    double total = 0;
    for (; i < count; i++)
        total += a[i] * b[i];
    UNROLLED for (size_t place = 0; place < WIDTH; place++) {
        total += (even + odd)[place];
    }
    return total;
}

static void chain(double *to, const double *adjoints, const double *partials, size_t count) {
    for (size_t i = 0; i < count; i += WIDTH) {
        const vector adjoint = load(adjoints + i), partial = load(partials + i);
        store(to + i,
              load(to + i) + choose((adjoint == 0) | (partial == 0), splat(0), adjoint * partial));
    }
}

static void tanh_of_all(const double *values, double *results, size_t count) {
    for (size_t i = 0; i < count; i += WIDTH)
        store(results + i, hyperbolic_tangent(load(values + i)));
}

const odl_array_kernels VARIANT(odl_arrays) = {combine,    spread,      all_finite, multiply_add,
                                               add_scaled, dot,         chain,      tanh_of_all,
                                               carry,      split_lanes, add_gram,   add_rows};

#endif
