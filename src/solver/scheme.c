#include "solver/scheme.h"

static odl_array new_array(odl_scheme *scheme) {
    return (odl_array)scheme->array_count++;
}

static odl_sum sum_of(const double *weights, const odl_array *arrays, size_t count) {
    odl_sum sum = {0};
    for (size_t j = 0; j < count; j++) {
        if (weights[j] != 0) {
            sum.weights[sum.terms] = weights[j];
            sum.arrays[sum.terms++] = arrays[j];
        }
    }
    return sum;
}

/* The fewest stages from `first` on that need no later one. */
static size_t block_size(const odl_tableau *tableau, size_t first) {
    size_t end = first + 1;
    for (size_t row = first; row < end; row++)
        for (size_t column = end; column < tableau->stages; column++)
            if (tableau->a[row][column] != 0)
                end = column + 1;
    return end - first;
}

static odl_block compile_block(odl_scheme *scheme, const odl_array *slopes, size_t first) {
    const odl_tableau *tableau = scheme->method->tableau;
    odl_block block = {.size = block_size(tableau, first)};
    block.implicit = block.size > 1 || tableau->a[first][first] != 0;
    for (size_t r = 0; r < block.size; r++) {
        block.nodes[r] = tableau->c[first + r];
        block.known[r] = sum_of(tableau->a[first + r], slopes, first);
        odl_copy(block.coupling[r], &tableau->a[first + r][first], block.size);
        block.bases[r] = block.known[r].terms == 0 ? ODL_STATE
                         : r == 0                  ? ODL_STAGE
                                                   : new_array(scheme);
        block.slopes[r] = slopes[first + r];
    }
    if (block.implicit)
        scheme->largest_block = odl_max(scheme->largest_block, block.size);
    return block;
}

static void compile_stages(odl_scheme *scheme, odl_stages *stages) {
    const odl_tableau *tableau = scheme->method->tableau;
    stages->block_count = 0;
    for (size_t stage = scheme->starts_explicitly; stage < tableau->stages;) {
        const odl_block block = compile_block(scheme, stages->slopes, stage);
        stages->blocks[stages->block_count++] = block;
        stage += block.size;
    }
    stages->advance = sum_of(tableau->b, stages->slopes, tableau->stages);
}

static void compile_outputs(odl_scheme *scheme) {
    const odl_tableau *tableau = scheme->method->tableau;
    scheme->dense_degree = tableau->dense_degree;
    scheme->first_coefficient = (odl_array)scheme->array_count;
    scheme->array_count += scheme->dense_degree;
    for (size_t m = 0; m < scheme->dense_degree; m++)
        scheme->dense[m] = sum_of(tableau->dense[m], scheme->step.slopes, tableau->stages);
    if (scheme->dense_degree > 0)
        return;
    scheme->side_step = scheme->step;
    if (scheme->fsal) {
        scheme->side_step.slopes[tableau->stages - 1] = new_array(scheme);
        compile_stages(scheme, &scheme->side_step);
    }
}

/* Up to order 4 the formula is fixed. Above that, it ramps up from three past slopes as
 * torchdiffeq's does, whose corrector keeps all of the predictor's. */
static void compile_adams(odl_scheme *scheme) {
    odl_adams *adams = &scheme->adams;
    const size_t order = (size_t)scheme->solver.adams_order;
    const bool moulton = scheme->method->family == ODL_ADAMS_MOULTON, ramps = order > 4;
    const size_t past = moulton && !ramps ? order - 1 : order;
    adams->most = odl_max(past, 1);
    adams->fewest = ramps ? 3 : adams->most;
    for (size_t j = 0; j < adams->most; j++)
        adams->history[j] = j == 0 ? ODL_FIRST_SLOPE : new_array(scheme);
    for (size_t known = adams->fewest; known <= adams->most; known++) {
        double weights[ODL_MAX_ADAMS_STEPS + 1];
        const size_t used = odl_min(known, past);
        (moulton ? odl_adams_moulton_weights : odl_adams_bashforth_weights)(used, weights);
        adams->past[known] = sum_of(weights + moulton, adams->history, used);
        adams->corrector_weights[known] = moulton ? weights[0] : 0;
    }
    if (!moulton)
        return;
    const odl_array slope = scheme->step.slopes[1];
    adams->corrector = (odl_block){.size = 1,
                                   .implicit = true,
                                   .nodes = {1},
                                   .coupling = {{1}},
                                   .bases = {ODL_NEXT},
                                   .slopes = {slope}};
    adams->new_slope = sum_of((const double[]){1}, &slope, 1);
    scheme->largest_block = 1;
}

void odl_scheme_init(odl_scheme *scheme, const odl_solver *resolved) {
    const odl_method *method = odl_method_find(resolved->method);
    const odl_tableau *tableau = method->tableau;
    *scheme = (odl_scheme){.solver = *resolved,
                           .method = method,
                           .adaptive = resolved->step == 0,
                           .starts_explicitly = odl_tableau_starts_explicitly(tableau),
                           .fsal = odl_tableau_is_fsal(tableau),
                           .neighbour_offset = ODL_NO_ARRAY,
                           .array_count = ODL_FIXED_ARRAYS};
    for (size_t stage = 0; stage < tableau->stages; stage++)
        scheme->step.slopes[stage] =
            stage == 0 && scheme->starts_explicitly ? ODL_FIRST_SLOPE : new_array(scheme);
    compile_stages(scheme, &scheme->step);
    scheme->error = sum_of(tableau->error, scheme->step.slopes, tableau->stages);
    compile_outputs(scheme);
    scheme->first_past_stage = (odl_array)scheme->array_count;
    scheme->array_count += scheme->adaptive && scheme->largest_block > 0 ? tableau->stages : 0;
    if (method->family != ODL_RUNGE_KUTTA)
        compile_adams(scheme);
}

void odl_scheme_add_neighbours(odl_scheme *scheme) {
    if (scheme->adaptive)
        scheme->neighbour_offset = new_array(scheme);
}
