/* Arithmetic on numbers and arrays. */
#ifndef ODL_PORTABLE_ARITHMETIC_H
#define ODL_PORTABLE_ARITHMETIC_H

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* Unlike fmax and fmin, these compile to one instruction. If either is NaN they give `b`. */
static inline double odl_larger(double a, double b) {
    return a > b ? a : b;
}

static inline double odl_smaller(double a, double b) {
    return a < b ? a : b;
}

static inline double odl_square(double x) {
    return x * x;
}

/* A host's compiler makes this memcpy(), which on a GPU would move a byte at a time. */
static inline void odl_copy(double *restrict to, const double *restrict from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = from[i];
}

static inline void odl_fill(double *to, double value, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = value;
}

/* to += factor * from */
static inline void odl_add_scaled(double *restrict to, double factor, const double *restrict from,
                                  size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] += factor * from[i];
}

/* In four interleaved sums, which the compiler may not introduce but can vectorise. */
static inline double odl_dot(const double *a, const double *b, size_t count) {
    double sums[4] = {0};
    const size_t whole = count - count % 4;
    for (size_t i = 0; i < whole; i += 4)
        for (size_t part = 0; part < 4; part++)
            sums[part] += a[i + part] * b[i + part];
    for (size_t i = whole; i < count; i++)
        sums[0] += a[i] * b[i];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* to = a b, all [n][n]. */
static inline void odl_multiply(double *restrict to, const double *a, const double *b, size_t n) {
    odl_fill(to, 0, n * n);
    for (size_t i = 0; i < n; i++)
        for (size_t k = 0; k < n; k++)
            odl_add_scaled(to + i * n, a[i * n + k], b + k * n, n);
}

static inline bool odl_all_finite(const double *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

#endif
