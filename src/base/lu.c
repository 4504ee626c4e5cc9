#include "base/lu.h"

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
        odl_swap(&x[i], &x[lu->pivots[i]]);
}
