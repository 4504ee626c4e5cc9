#include "solver/rerun.h"

#include "solver/output.h"

bool odl_rerun_is_possible(const odl_tile *tile) {
    return !tile->scheme->adaptive && tile->scheme->largest_block == 0 && !tile->field->reads_time;
}

static void evaluate(const odl_tile *tile, const odl_operation *operation) {
    const odl_tile_field function = odl_tile_field_of(tile, operation);
    const odl_points at = {tile->lane_count, tile->times, odl_tile_array(tile, operation->source),
                           operation->inputs};
    odl_tape_prefetch(&tile->tape, operation->saved, tile->saved_bytes, 1, ODL_ALIGNMENT);
    function.field->methods->evaluate(function.field, function.work, &at, (void *)operation->saved,
                                      odl_tile_array(tile, operation->result));
}

/* A solve checks the result of each step and side step, which is then copied or emitted. */
static bool reads_finite(const odl_tile *tile, const odl_operation *operation) {
    return tile->kernels->all_finite(odl_tile_array(tile, operation->source), tile->bank.stride);
}

static bool redo(odl_tile *tile, const odl_operation *operation) {
    switch (operation->kind) {
    case ODL_COMBINE:
        odl_tile_combine(tile, operation->result, operation->source, operation->step,
                         operation->sum);
        return true;
    case ODL_COPY:
        odl_tile_copy(tile, operation->result, operation->source, operation->mask);
        return reads_finite(tile, operation) && !odl_tile_must_stop(tile);
    case ODL_EMIT:
        odl_output_emit(tile, operation->source, operation->degree, operation->spans);
        return operation->source == ODL_STATE || reads_finite(tile, operation);
    default:
        evaluate(tile, operation);
        return true;
    }
}

bool odl_rerun(odl_tile *tile) {
    odl_tile_take_starts(tile);
    tile->tape.on = false;
    const odl_operation *operation = tile->tape.first;
    while (operation && redo(tile, operation))
        operation = operation->next;
    tile->tape.on = true;
    return !operation;
}
