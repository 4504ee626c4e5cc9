/* Dense matrices, stored by rows, and their factorisations by LAPACK.
 *
 * Results are new arrays in `arena`. They are NULL if the arena fails, if an argument is NULL, or
 * if LAPACK cannot factor the matrix, so a chain of calls needs one check at its end. */
#ifndef ODL_BASE_MATRIX_H
#define ODL_BASE_MATRIX_H

#include "base/arena.h"

/* a [rows][depth] times b [depth][columns]. */
double *odl_matrix_multiply(const double *a, const double *b, size_t rows, size_t depth,
                            size_t columns, odl_arena *arena);

/* Of a [rows][columns]. */
double *odl_matrix_transpose(const double *a, size_t rows, size_t columns, odl_arena *arena);

/* The lower triangular root of a = root transpose(root), from the lower triangle of a. */
double *odl_matrix_cholesky(const double *a, size_t size, odl_arena *arena);

/* a = left diag(values) right, where values fall. */
typedef struct odl_svd {
    double *left;   /* [rows][rows] */
    double *values; /* [min(rows, columns)]; NULL on failure */
    double *right;  /* [columns][columns] */
} odl_svd;

odl_svd odl_matrix_svd(const double *a, size_t rows, size_t columns, odl_arena *arena);

/* A complex pair is adjacent, with the positive imaginary part first. Its two columns of `vectors`
 * hold the real and the imaginary part of that first eigenvector. */
typedef struct odl_eigen {
    double *re, *im; /* [size]; NULL on failure */
    double *vectors; /* [size][size] */
} odl_eigen;

odl_eigen odl_matrix_eigen(const double *a, size_t size, odl_arena *arena);

/* The x [columns][sides] of least norm that minimises |a x - b|, for a [rows][columns] and
 * b [rows][sides]. */
double *odl_matrix_least_squares(const double *a, const double *b, size_t rows, size_t columns,
                                 size_t sides, odl_arena *arena);

#endif
