/* Gaussian elimination for the solver's matrices, which are too small and too many for LAPACK. */
#ifndef ODL_PORTABLE_LU_H
#define ODL_PORTABLE_LU_H

#include "portable/arithmetic.h"

typedef struct odl_lu {
    size_t size;
    double *matrix; /* [size][size], replaced by its factors */
    size_t *pivots; /* [size] */
} odl_lu;

static inline void odl_swap(double *a, double *b) {
    const double first = *a;
    *a = *b;
    *b = first;
}

/* P A = L U, with partial pivoting. Returns false if the matrix is singular or not finite, or if
 * `must_stop`, which may be NULL, says so before some column. */
static inline bool odl_lu_factor_unless(const odl_lu *lu, bool (*must_stop)(void)) {
    const size_t n = lu->size;
    double *a = lu->matrix;
    for (size_t k = 0; k < n; k++) {
        if (must_stop && must_stop())
            return false;
        size_t pivot = k;
        for (size_t i = k + 1; i < n; i++)
            if (fabs(a[i * n + k]) > fabs(a[pivot * n + k]))
                pivot = i;
        lu->pivots[k] = pivot;
        for (size_t j = 0; pivot != k && j < n; j++)
            odl_swap(&a[k * n + j], &a[pivot * n + j]);
        if (a[k * n + k] == 0 || !isfinite(a[k * n + k]))
            return false;
        for (size_t i = k + 1; i < n; i++) {
            a[i * n + k] /= a[k * n + k];
            odl_add_scaled(&a[i * n + k + 1], -a[i * n + k], &a[k * n + k + 1], n - k - 1);
        }
    }
    return true;
}

/* Replaces x [size] by the solution of matrix * solution = x. */
static inline void odl_lu_solve(const odl_lu *lu, double *x) {
    const size_t n = lu->size;
    const double *a = lu->matrix;
    for (size_t i = 0; i < n; i++) {
        odl_swap(&x[i], &x[lu->pivots[i]]);
        x[i] -= odl_dot(&a[i * n], x, i);
    }
    for (size_t i = n; i-- > 0;)
        x[i] = (x[i] - odl_dot(&a[i * n + i + 1], &x[i + 1], n - i - 1)) / a[i * n + i];
}

#endif
