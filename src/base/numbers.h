/* Small arithmetic on counts and arrays. */
#ifndef ODL_BASE_NUMBERS_H
#define ODL_BASE_NUMBERS_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define ODL_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t odl_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t odl_max(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t odl_divide_up(size_t count, size_t divisor) {
    return count / divisor + (count % divisor != 0);
}

static inline size_t odl_round_up(size_t count, size_t multiple) {
    return odl_divide_up(count, multiple) * multiple;
}

/* Unlike fmax and fmin, these compile to one instruction. If either is NaN they give `b`. */
static inline double odl_larger(double a, double b) {
    return a > b ? a : b;
}

static inline double odl_smaller(double a, double b) {
    return a < b ? a : b;
}

static inline double odl_clamp(double x, double low, double high) {
    return odl_smaller(high, odl_larger(low, x));
}

static inline double odl_square(double x) {
    return x * x;
}

static inline void odl_copy(double *to, const double *from, size_t count) {
    memcpy(to, from, count * sizeof *to);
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
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (size_t part = 0; part < 4; part++)
            sums[part] += a[i + part] * b[i + part];
    for (; i < count; i++)
        sums[0] += a[i] * b[i];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static inline bool odl_all_finite(const double *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

/* Sorts values [count > 0] in place, and returns the one that `fraction` of them lie below. */
double odl_quantile(double *values, size_t count, double fraction);

/* The number of entries of sorted [count] that are at most `value`. */
size_t odl_count_up_to(const double *sorted, size_t count, double value);

#endif
