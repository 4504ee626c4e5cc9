#include "optim/gram.h"

enum {
    DEPTH = 96, /* rows at a time, so that a strip of them stays in the first-level cache */
    PANEL = 8,  /* rows that are factored together */
};

static void add_in_slices(const odl_array_kernels *kernels, double *gram, double sign,
                          const double *rows, size_t count, size_t stride) {
    for (size_t first = 0; first < count; first += DEPTH)
        kernels->add_gram(gram, sign, rows + first * stride, odl_min(DEPTH, count - first), stride);
}

void odl_gram_add(const odl_array_kernels *kernels, double *gram, const double *rows, size_t count,
                  size_t stride) {
    add_in_slices(kernels, gram, 1, rows, count, stride);
}

void odl_gram_subtract(const odl_array_kernels *kernels, double *gram, const double *rows,
                       size_t count, size_t stride) {
    add_in_slices(kernels, gram, -1, rows, count, stride);
}

/* Takes from rows [first, end) what the factored rows [from, first) account for. */
static void subtract_factored(const odl_array_kernels *kernels, double *gram, size_t stride,
                              size_t from, size_t first, size_t end, double *scratch) {
    const size_t rows = end - first, column = first / PANEL * PANEL;
    for (size_t k = from; k < first; k++)
        for (size_t r = 0; r < rows; r++)
            scratch[(k - from) * rows + r] = -gram[k * stride + first + r];
    kernels->multiply_add(&(odl_matrix_product){.rows = rows,
                                                .columns = stride - column,
                                                .depth = first - from,
                                                .a = scratch,
                                                .a_row_stride = 1,
                                                .a_depth_stride = rows,
                                                .b = gram + from * stride + column,
                                                .b_stride = stride,
                                                .c = gram + first * stride + column,
                                                .c_stride = stride});
}

bool odl_gram_factor(const odl_array_kernels *kernels, double *gram, size_t size, size_t stride,
                     double *scratch) {
    for (size_t panel = 0; panel < size; panel += PANEL) {
        const size_t end = odl_min(panel + PANEL, size);
        subtract_factored(kernels, gram, stride, 0, panel, end, scratch);
        for (size_t r = panel; r < end; r++) {
            subtract_factored(kernels, gram, stride, panel, r, r + 1, scratch);
            double *row = gram + r * stride;
            if (!(row[r] > 0) || isinf(row[r]))
                return false;
            kernels->add_scaled(row + panel, NULL, 1 / sqrt(row[r]), row + panel, stride - panel);
        }
    }
    return true;
}

/* Row r of W = inverse(U) is (e_r - sum over k > r of U[r][k] W[k]) / U[r][r]. */
void odl_gram_inverse_diagonal(const odl_array_kernels *kernels, double *factor, size_t size,
                               size_t stride, double *scratch, double *diagonal) {
    for (size_t r = size; r-- > 0;) {
        double *row = factor + r * stride;
        const double inverse = 1 / row[r];
        const size_t later = size - r - 1, column = r / PANEL * PANEL;
        for (size_t k = 0; k < later; k++)
            scratch[k] = -inverse * row[r + 1 + k];
        odl_fill(row, 0, stride);
        row[r] = inverse;
        kernels->multiply_add(&(odl_matrix_product){.rows = 1,
                                                    .columns = stride - column,
                                                    .depth = later,
                                                    .a = scratch,
                                                    .a_depth_stride = 1,
                                                    .b = row + stride + column,
                                                    .b_stride = stride,
                                                    .c = row + column,
                                                    .c_stride = stride});
        diagonal[r] = kernels->dot(row + r, row + r, size - r);
    }
}
