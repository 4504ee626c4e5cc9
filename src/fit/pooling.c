#include "fit/pooling.h"

#include "fit/tuning.h"

struct odl_pools {
    odl_schur *schur;
    const odl_array_kernels *kernels;
    size_t rows, outputs, stride;
    double *sums;   /* [windows][outputs][stride], of rows times the roots of their weights */
    size_t *counts; /* [windows][outputs] */
};

static size_t rows_in_pool(const odl_candidate *candidate) {
    const odl_training *training = candidate->training;
    const size_t size = candidate->scaled.measured * candidate->model->graph.parameters;
    if (training->is_driven || training->spans_decades || size < ODL_LEAST_POOLED_SIZE)
        return 1;
    return (size_t)odl_clamp(training->rows_per_change * ODL_CHANGES_IN_POOL, 1,
                             ODL_MOST_POOLED_ROWS);
}

odl_pools *odl_pools_create(const odl_candidate *candidate, size_t windows, size_t stride,
                            odl_schur *schur, odl_arena *arena) {
    const size_t rows = rows_in_pool(candidate), outputs = candidate->scaled.measured;
    if (rows == 1)
        return NULL;
    const odl_pools made = {.schur = schur,
                            .kernels = odl_kernels_in_use()->arrays,
                            .rows = rows,
                            .outputs = outputs,
                            .stride = stride,
                            .sums = ODL_NEW(arena, double, (windows * outputs * stride)),
                            .counts = ODL_NEW(arena, size_t, (windows * outputs))};
    return odl_arena_copy(arena, &made, 1, sizeof made);
}

void odl_pools_add(odl_pools *pools, const odl_tangent *tangent, size_t output,
                   const double *derivatives, double residual, double weight) {
    const size_t pool = tangent->index * pools->outputs + output;
    double *sum = pools->sums + pool * pools->stride;
    pools->kernels->add_scaled(sum, pools->counts[pool]++ > 0 ? sum : NULL, sqrt(weight),
                               derivatives, pools->stride);
    odl_schur_add_gradient(pools->schur, tangent->chunk, tangent->index, derivatives, residual,
                           weight);
}

/* The first row is alone in its pool: whitening makes it unlike the next, and it pins the node. */
void odl_pools_pass(odl_pools *pools, const odl_tangent *tangent, size_t times) {
    if (tangent->output % pools->rows != 0 && tangent->output + 1 < times)
        return;
    for (size_t i = 0; i < pools->outputs; i++) {
        const size_t pool = tangent->index * pools->outputs + i;
        if (pools->counts[pool] > 0)
            odl_schur_add(pools->schur, tangent->chunk, tangent->index,
                          pools->sums + pool * pools->stride, 0, 1 / (double)pools->counts[pool]);
        pools->counts[pool] = 0;
    }
}
