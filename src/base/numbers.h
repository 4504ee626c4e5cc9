/* Small arithmetic on counts and arrays. */
#ifndef ODL_BASE_NUMBERS_H
#define ODL_BASE_NUMBERS_H

#include "portable/arithmetic.h"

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

static inline double odl_clamp(double x, double low, double high) {
    return odl_smaller(high, odl_larger(low, x));
}

/* The largest magnitude; infinite if any is NaN. */
double odl_largest(const double *values, size_t count);

/* Sorts values [count > 0] in place, and returns the one that `fraction` of them lie below. */
double odl_quantile(double *values, size_t count, double fraction);

void odl_sort(double *values, size_t count);

/* The number of entries of sorted [count] that are at most `value`. */
size_t odl_count_up_to(const double *sorted, size_t count, double value);

#endif
