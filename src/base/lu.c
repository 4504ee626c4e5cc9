#include "base/lu.h"

#include "base/numbers.h"

static void swap(double *a, double *b) {
    const double first = *a;
    *a = *b;
    *b = first;
}

bool odl_lu_factor(const odl_lu *lu) {
    const size_t n = lu->size;
    double *a = lu->matrix;
    for (size_t k = 0; k < n; k++) {
        size_t pivot = k;
        for (size_t i = k + 1; i < n; i++)
            if (fabs(a[i * n + k]) > fabs(a[pivot * n + k]))
                pivot = i;
        lu->pivots[k] = pivot;
        for (size_t j = 0; pivot != k && j < n; j++)
            swap(&a[k * n + j], &a[pivot * n + j]);
        if (a[k * n + k] == 0 || !isfinite(a[k * n + k]))
            return false;
        for (size_t i = k + 1; i < n; i++) {
            a[i * n + k] /= a[k * n + k];
            odl_add_scaled(&a[i * n + k + 1], -a[i * n + k], &a[k * n + k + 1], n - k - 1);
        }
    }
    return true;
}

void odl_lu_solve(const odl_lu *lu, double *x) {
    const size_t n = lu->size;
    const double *a = lu->matrix;
    for (size_t i = 0; i < n; i++) {
        swap(&x[i], &x[lu->pivots[i]]);
        x[i] -= odl_dot(&a[i * n], x, i);
    }
    for (size_t i = n; i-- > 0;)
        x[i] = (x[i] - odl_dot(&a[i * n + i + 1], &x[i + 1], n - i - 1)) / a[i * n + i];
}

void odl_lu_solve_transposed(const odl_lu *lu, double *x) {
    const size_t n = lu->size;
    const double *a = lu->matrix;
    for (size_t i = 0; i < n; i++) {
        x[i] /= a[i * n + i];
        odl_add_scaled(&x[i + 1], -x[i], &a[i * n + i + 1], n - i - 1);
    }
    for (size_t i = n; i-- > 0;)
        odl_add_scaled(x, -x[i], &a[i * n], i);
    for (size_t i = n; i-- > 0;)
        swap(&x[i], &x[lu->pivots[i]]);
}
