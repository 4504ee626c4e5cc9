#include "fit/kept_jacobian.h"

#include "base/parallel.h"
#include "fit/tuning.h"

/* A window has a row for each output at each of its times. A linked one has its end state's rows in
 * place of the last time's. */
struct odl_kept_jacobian {
    const odl_windows *windows;
    odl_jacobian_shape shape;
    const odl_array_kernels *kernels;
    double **rows; /* [windows]: the first of each */
    double *sums;  /* [windows][stride]: each window's share of the product */
};

static size_t rows_of(const odl_windows *windows, odl_jacobian_shape shape, size_t w) {
    const odl_window *window = &windows->items[w];
    return (window->rows.end - window->rows.first) * shape.outputs + window->linked * shape.states;
}

static size_t all_rows(const odl_windows *windows, odl_jacobian_shape shape) {
    size_t rows = 0;
    for (size_t w = 0; w < windows->count; w++)
        rows += rows_of(windows, shape, w);
    return rows;
}

bool odl_jacobian_can_be_kept(const odl_windows *windows, odl_jacobian_shape shape) {
    return all_rows(windows, shape) * shape.stride * sizeof(double) <= ODL_MOST_JACOBIAN_BYTES;
}

odl_kept_jacobian *odl_kept_jacobian_create(const odl_windows *windows, odl_jacobian_shape shape,
                                            odl_arena *arena) {
    const odl_kept_jacobian made = {windows, shape, odl_kernels_in_use()->arrays,
                                    ODL_NEW(arena, double *, windows->count),
                                    ODL_NEW(arena, double, (windows->count * shape.stride))};
    double *row = ODL_NEW(arena, double, (all_rows(windows, shape) * shape.stride));
    for (size_t w = 0; !arena->failed && w < windows->count; w++) {
        made.rows[w] = row;
        row += rows_of(windows, shape, w) * shape.stride;
    }
    return odl_arena_copy(arena, &made, 1, sizeof made);
}

void odl_kept_jacobian_add(const odl_kept_jacobian *jacobian, const odl_tangent *tangent) {
    const odl_jacobian_shape shape = jacobian->shape;
    const odl_row_range rows = jacobian->windows->items[tangent->index].rows;
    const bool is_end = tangent->output == rows.end - rows.first;
    odl_copy(jacobian->rows[tangent->index] + tangent->output * shape.outputs * shape.stride,
             is_end ? tangent->state_rows : tangent->output_rows,
             (is_end ? shape.states : shape.outputs) * shape.stride);
}

/* sum [stride] += adjoints . rows, for `count` of each, which lie so many numbers and rows apart.
 */
static void add_product(const odl_kept_jacobian *jacobian, const double *adjoints,
                        size_t adjoints_apart, const double *rows, size_t rows_apart, size_t count,
                        double *sum) {
    const size_t stride = jacobian->shape.stride;
    odl_matrix_product product = {.rows = 1,
                                  .columns = stride,
                                  .depth = count,
                                  .a = adjoints,
                                  .a_depth_stride = adjoints_apart,
                                  .b = rows,
                                  .b_stride = rows_apart * stride,
                                  .c_stride = stride};
    product.c = sum;
    jacobian->kernels->multiply_add(&product);
}

static void pull_window(void *context, size_t w, size_t worker) {
    (void)worker;
    const odl_kept_jacobian *jacobian = context;
    const odl_jacobian_shape shape = jacobian->shape;
    const odl_window *window = &jacobian->windows->items[w];
    const odl_trajectory *trajectory = &jacobian->windows->trajectories[w];
    const size_t times = window->rows.end - window->rows.first;
    double *sum = jacobian->sums + w * shape.stride;
    odl_fill(sum, 0, shape.stride);
    for (size_t i = 0; i < shape.outputs; i++)
        add_product(jacobian, trajectory->output_adjoints + i, trajectory->output_stride,
                    jacobian->rows[w] + i * shape.stride, shape.outputs, times, sum);
    if (window->linked)
        add_product(jacobian, trajectory->end_adjoint, 1,
                    jacobian->rows[w] + times * shape.outputs * shape.stride, 1, shape.states, sum);
}

void odl_kept_jacobian_pull_back(const odl_kept_jacobian *jacobian, double *gradient) {
    const odl_jacobian_shape shape = jacobian->shape;
    odl_parallel_for(jacobian->windows->count, odl_worker_count(shape.threads), pull_window,
                     (void *)jacobian);
    odl_fill(gradient, 0, shape.shared);
    for (size_t w = 0; w < jacobian->windows->count; w++) {
        const double *sum = jacobian->sums + w * shape.stride;
        odl_add_scaled(gradient, 1, sum, shape.shared);
        odl_copy(gradient + shape.shared + w * shape.states, sum + shape.shared, shape.states);
    }
}
