#include "peak.h"

#include "base/error.h"
#include "base/parallel.h"
#include "kernel/kernels.h"

/* Whole register blocks of every instruction set, and 23 kB in all: the first-level cache. */
enum { ROWS = 6, COLUMNS = 32, DEPTH = 72, REPEATS = 20000 };

typedef struct operands {
    double b[DEPTH * COLUMNS], c[ROWS * COLUMNS], a[ROWS * DEPTH];
} operands;

static void multiply_repeatedly(void *context, size_t index, size_t worker) {
    (void)worker;
    operands *o = ((operands **)context)[index];
    const odl_array_kernels *kernels = odl_kernels_in_use()->arrays;
    const odl_matrix_product product = {.rows = ROWS,
                                        .columns = COLUMNS,
                                        .depth = DEPTH,
                                        .a = o->a,
                                        .a_row_stride = DEPTH,
                                        .a_depth_stride = 1,
                                        .b = o->b,
                                        .b_stride = COLUMNS,
                                        .c = o->c,
                                        .c_stride = COLUMNS};
    for (size_t i = 0; i < REPEATS; i++)
        kernels->multiply_add(&product);
}

odl_status measure_peak(int threads, double seconds, double *gflops, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t workers = odl_worker_count(threads);
    operands *each[ODL_MAX_THREADS];
    for (size_t w = 0; w < workers; w++) {
        each[w] = ODL_NEW(&arena, operands, 1);
        if (!each[w])
            return ODL_OUT_OF_MEMORY(error);
        odl_fill(each[w]->a, 0.1, ODL_COUNT(each[w]->a));
        odl_fill(each[w]->b, 0.3, ODL_COUNT(each[w]->b));
    }
    double shortest = INFINITY;
    const double end = odl_seconds() + seconds;
    do {
        const double start = odl_seconds();
        odl_parallel_for(workers, workers, multiply_repeatedly, (void *)each);
        shortest = fmin(shortest, odl_seconds() - start);
    } while (odl_seconds() < end);
    /* The product is in float64, and the same instructions take twice as many floats. */
    *gflops = 2 * (2.0 * ROWS * COLUMNS * DEPTH * REPEATS * (double)workers) / shortest / 1e9;
    return ODL_OK;
}
