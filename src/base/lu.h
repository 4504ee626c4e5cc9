/* LU factors, and the transposed solve that reverse derivatives need. */
#ifndef ODL_BASE_LU_H
#define ODL_BASE_LU_H

#include "portable/lu.h"

static inline bool odl_lu_factor(const odl_lu *lu) {
    return odl_lu_factor_unless(lu, NULL);
}

/* Replaces x [size] by the solution of transpose(matrix) * solution = x. */
void odl_lu_solve_transposed(const odl_lu *lu, double *x);

#endif
