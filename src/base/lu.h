/* Gaussian elimination for the solver's matrices, which are too small and too many for LAPACK. */
#ifndef ODL_BASE_LU_H
#define ODL_BASE_LU_H

#include <stdbool.h>
#include <stddef.h>

typedef struct odl_lu {
    size_t size;
    double *matrix; /* [size][size], replaced by its factors */
    size_t *pivots; /* [size] */
} odl_lu;

/* Returns false if the matrix is singular or not finite. */
bool odl_lu_factor(const odl_lu *lu);

/* Replaces x [size] by the solution of matrix * solution = x, or of the transposed system. */
void odl_lu_solve(const odl_lu *lu, double *x);
void odl_lu_solve_transposed(const odl_lu *lu, double *x);

#endif
