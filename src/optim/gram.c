#include "optim/gram.h"

enum {
    DEPTH = 96, /* rows at a time, so that a strip of them stays in the first-level cache */
    PANEL = 8,  /* rows that are factored together */
    STRIP = 32, /* columns, which fill the widest kernel's registers */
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

/* Adds factors [rows][depth] times the rows of W from `from` on to `to` [rows][stride]. A strip of
 * W's columns is zero below its own last one. */
static void add_inverted(const odl_array_kernels *kernels, const double *inverse, size_t stride,
                         size_t from, const double *factors, size_t rows, size_t depth,
                         size_t apart, double *to) {
    for (size_t column = from / PANEL * PANEL; depth > 0 && column < stride; column += STRIP)
        kernels->multiply_add(&(odl_matrix_product){.rows = rows,
                                                    .columns = odl_min(STRIP, stride - column),
                                                    .depth = odl_min(depth, column + STRIP - from),
                                                    .a = factors,
                                                    .a_row_stride = apart,
                                                    .a_depth_stride = 1,
                                                    .b = inverse + from * stride + column,
                                                    .b_stride = stride,
                                                    .c = to + column,
                                                    .c_stride = stride});
}

/* Row r of W = inverse(U) is (e_r - sum over k > r of U[r][k] W[k]) / U[r][r]. The rows of a panel
 * share their pass over those below it. */
void odl_gram_inverse_diagonal(const odl_array_kernels *kernels, double *factor, size_t size,
                               size_t stride, double *scratch, double *diagonal) {
    for (size_t end = size, panel = 0; end > 0; end = panel) {
        panel = (end - 1) / PANEL * PANEL;
        for (size_t r = panel; r < end; r++) {
            double *row = factor + r * stride;
            const double inverse = 1 / row[r];
            for (size_t k = r + 1; k < size; k++)
                scratch[(r - panel) * size + k] = -inverse * row[k];
            odl_fill(row, 0, stride);
            row[r] = inverse;
        }
        add_inverted(kernels, factor, stride, end, scratch + end, end - panel, size - end, size,
                     factor + panel * stride);
        for (size_t r = end; r-- > panel;) {
            double *row = factor + r * stride;
            add_inverted(kernels, factor, stride, r + 1, scratch + (r - panel) * size + r + 1, 1,
                         end - r - 1, size, row);
            diagonal[r] = kernels->dot(row + r, row + r, size - r);
        }
    }
}
