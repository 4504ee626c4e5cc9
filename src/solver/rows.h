/* Memory for what the driver writes at the times of many trajectories, a row for each time. */
#ifndef ODL_SOLVER_ROWS_H
#define ODL_SOLVER_ROWS_H

#include "solver/driver.h"

typedef struct odl_row_store {
    size_t state_count, output_stride;
    double *states, *state_adjoints;   /* [rows][state_count] */
    double *outputs, *output_adjoints; /* [rows][output_stride]: the same, without an output map */
} odl_row_store;

/* `mapped_outputs` is 0 without an output map. The adjoints are NULL unless they are asked for. */
static inline odl_row_store odl_row_store_create(size_t rows, size_t states, size_t mapped_outputs,
                                                 bool has_adjoints, odl_arena *arena) {
    odl_row_store store = {states, mapped_outputs > 0 ? mapped_outputs : states, NULL, NULL, NULL,
                           NULL};
    store.outputs = store.states = ODL_NEW(arena, double, (rows * states));
    if (has_adjoints)
        store.output_adjoints = store.state_adjoints = ODL_NEW(arena, double, (rows * states));
    if (mapped_outputs > 0)
        store.outputs = ODL_NEW(arena, double, (rows * mapped_outputs));
    if (mapped_outputs > 0 && has_adjoints)
        store.output_adjoints = ODL_NEW(arena, double, (rows * mapped_outputs));
    return store;
}

/* Points a trajectory at the rows from `first` on. */
static inline void odl_row_store_lend(const odl_row_store *store, size_t first,
                                      odl_trajectory *trajectory) {
    trajectory->states = store->states + first * store->state_count;
    trajectory->outputs = store->outputs + first * store->output_stride;
    trajectory->output_stride = store->output_stride;
    if (!store->state_adjoints)
        return;
    trajectory->state_adjoints = store->state_adjoints + first * store->state_count;
    trajectory->output_adjoints = store->output_adjoints + first * store->output_stride;
}

#endif
