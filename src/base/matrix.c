#include "base/matrix.h"

#include "base/numbers.h"

#include <lapacke.h>

/* Singular values below this share of the largest are rounding. */
static const double RANK_TOLERANCE = 1e-13;

static bool succeeded(lapack_int info, odl_arena *arena) {
    arena->failed |= info == LAPACK_WORK_MEMORY_ERROR || info == LAPACK_TRANSPOSE_MEMORY_ERROR;
    return info == 0;
}

/* LAPACK spoils its arguments, and may never return from one that is not finite. */
static double *finite_copy(const double *a, size_t count, odl_arena *arena) {
    return a && odl_all_finite(a, count) ? odl_arena_copy(arena, a, count, sizeof *a) : NULL;
}

double *odl_matrix_multiply(const double *a, const double *b, size_t rows, size_t depth,
                            size_t columns, odl_arena *arena) {
    double *product = a && b ? ODL_NEW(arena, double, rows *columns) : NULL;
    for (size_t r = 0; product && r < rows; r++)
        for (size_t i = 0; i < depth; i++)
            odl_add_scaled(product + r * columns, a[r * depth + i], b + i * columns, columns);
    return product;
}

double *odl_matrix_transpose(const double *a, size_t rows, size_t columns, odl_arena *arena) {
    double *transposed = a ? ODL_NEW(arena, double, rows *columns) : NULL;
    for (size_t r = 0; transposed && r < rows; r++)
        for (size_t c = 0; c < columns; c++)
            transposed[c * rows + r] = a[r * columns + c];
    return transposed;
}

double *odl_matrix_cholesky(const double *a, size_t size, odl_arena *arena) {
    double *root = finite_copy(a, size * size, arena);
    for (size_t r = 0; root && r < size; r++)
        odl_fill(root + r * size + r + 1, 0, size - r - 1);
    const lapack_int n = (lapack_int)size;
    return root && succeeded(LAPACKE_dpotrf(LAPACK_ROW_MAJOR, 'L', n, root, n), arena) ? root
                                                                                       : NULL;
}

odl_svd odl_matrix_svd(const double *a, size_t rows, size_t columns, odl_arena *arena) {
    double *copy = finite_copy(a, rows * columns, arena);
    const odl_svd svd = {.left = ODL_NEW(arena, double, rows *rows),
                         .values = ODL_NEW(arena, double, odl_min(rows, columns)),
                         .right = ODL_NEW(arena, double, columns *columns)};
    if (!copy || arena->failed)
        return (odl_svd){0};
    const lapack_int height = (lapack_int)rows, width = (lapack_int)columns;
    const lapack_int info = LAPACKE_dgesdd(LAPACK_ROW_MAJOR, 'A', height, width, copy, width,
                                           svd.values, svd.left, height, svd.right, width);
    return succeeded(info, arena) ? svd : (odl_svd){0};
}

odl_eigen odl_matrix_eigen(const double *a, size_t size, odl_arena *arena) {
    double *copy = finite_copy(a, size * size, arena);
    const odl_eigen eigen = {.re = ODL_NEW(arena, double, size),
                             .im = ODL_NEW(arena, double, size),
                             .vectors = ODL_NEW(arena, double, size *size)};
    if (!copy || arena->failed)
        return (odl_eigen){0};
    const lapack_int n = (lapack_int)size;
    const lapack_int info = LAPACKE_dgeev(LAPACK_ROW_MAJOR, 'N', 'V', n, copy, n, eigen.re,
                                          eigen.im, NULL, n, eigen.vectors, n);
    return succeeded(info, arena) ? eigen : (odl_eigen){0};
}

double *odl_matrix_least_squares(const double *a, const double *b, size_t rows, size_t columns,
                                 size_t sides, odl_arena *arena) {
    double *copy = finite_copy(a, rows * columns, arena);
    double *x = ODL_NEW(arena, double, odl_max(rows, columns) * sides);
    lapack_int *pivots = ODL_NEW(arena, lapack_int, columns), rank = 0;
    if (!copy || !b || arena->failed || !odl_all_finite(b, rows * sides))
        return NULL;
    odl_copy(x, b, rows * sides);
    const lapack_int info = LAPACKE_dgelsy(LAPACK_ROW_MAJOR, (lapack_int)rows, (lapack_int)columns,
                                           (lapack_int)sides, copy, (lapack_int)columns, x,
                                           (lapack_int)sides, pivots, RANK_TOLERANCE, &rank);
    return succeeded(info, arena) ? x : NULL;
}
