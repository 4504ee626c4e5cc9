/* Least squares from the Cholesky factors of optim/gram.h. */
#ifndef ODL_LINEAR_CHOLESKY_H
#define ODL_LINEAR_CHOLESKY_H

#include "base/arena.h"
#include "base/numbers.h"
#include "optim/gram.h"

enum { GRAM_BATCH = 96 }; /* rows that are summed together, and stay in the cache */

static inline size_t odl_gram_stride(size_t columns) {
    return odl_round_up(columns, 8);
}

/* odl_gram_factor, with scratch from `arena`. Also false if that fails. */
static inline bool odl_cholesky(double *gram, size_t size, size_t stride, odl_arena *arena) {
    double *scratch = ODL_NEW(arena, double, 8 * size);
    return scratch && odl_gram_factor(odl_kernels_in_use()->arrays, gram, size, stride, scratch);
}

/* Solves the first `rows` rows of U x = column `target`, where U has `columns` columns and the rest
 * of x [columns] is given. */
static inline void odl_back_substitute(const double *factor, size_t stride, size_t rows,
                                       size_t columns, size_t target, double *x) {
    for (size_t r = rows; r-- > 0;) {
        const double *row = factor + r * stride;
        x[r] = (row[target] - odl_dot(row + r + 1, x + r + 1, columns - r - 1)) / row[r];
    }
}

#endif
