#include "solver/tile.h"

void odl_tile_take_starts(odl_tile *tile) {
    /* An earlier failure may have left infinities, which even a zero step would spread. */
    odl_fill(tile->bank.values, 0, tile->scheme->array_count * tile->bank.stride);
    double *state = odl_tile_array(tile, ODL_STATE);
    for (size_t l = 0; l < tile->lane_count; l++)
        for (size_t i = 0; i < tile->bank.rows; i++)
            state[i * tile->lane_count + l] = tile->lanes[l].trajectory->start[i];
}

void odl_tile_copy(odl_tile *tile, odl_array result, odl_array source, const bool *mask) {
    const size_t lanes = tile->lane_count, rows = tile->bank.rows;
    double *to = odl_tile_array(tile, result);
    const double *from = odl_tile_array(tile, source);
    if (!mask)
        odl_copy(to, from, tile->bank.stride);
    for (size_t l = 0; mask && l < lanes; l++)
        for (size_t i = 0; mask[l] && i < rows; i++)
            to[i * lanes + l] = from[i * lanes + l];
    odl_tape_record(&tile->tape, ODL_COPY, result, source, NULL, mask);
}

void odl_tile_set_points(odl_tile *tile, const odl_steps *steps, double node) {
    const size_t lanes = tile->lane_count, inputs = tile->field->inputs;
    bool are_held = !tile->field->reads_time;
    for (size_t l = 0; l < lanes; l++) {
        const odl_clock *clock = &tile->lanes[l].clock;
        const double time = !steps      ? clock->time
                            : node == 1 ? steps->end[l]
                                        : clock->time + node * steps->size[l];
        tile->times[l] = time;
        /* The clock's piece is that of the step, so a stage on a break sees the step's side. */
        for (size_t i = 0; i < inputs; i++) {
            tile->inputs[i * lanes + l] = odl_signal_value(clock->signal, clock->piece, i, time);
            are_held &= clock->signal->slopes[clock->piece * clock->signal->inputs + i] == 0;
        }
    }
    tile->points_stand = are_held;
}

void odl_tile_probe(odl_tile *tile, const double *states, void *saved, double *slopes) {
    const odl_points points = {tile->lane_count, tile->times, states, tile->inputs};
    tile->callback_failed =
        tile->callback_failed ||
        !tile->field->methods->evaluate(tile->field, tile->field_work, &points, saved, slopes);
}

static const double *kept_inputs(odl_tile *tile) {
    const size_t bytes = tile->field->inputs * sizeof(double);
    return tile->tape.keeps_inputs
               ? memcpy(odl_tile_take(tile, bytes), tile->inputs, bytes * tile->lane_count)
               : NULL;
}

void odl_tile_evaluate(odl_tile *tile, odl_array result, odl_array source) {
    /* With the tape off, each saved block overwrites the last, and so stays in the cache. */
    void *saved = odl_tape_save(&tile->tape, tile->tape.on ? tile->saved_bytes : 0);
    odl_tape_prefetch(&tile->tape, saved, tile->saved_bytes, 1, ODL_ALIGNMENT);
    odl_tile_probe(tile, odl_tile_array(tile, source), saved, odl_tile_array(tile, result));
    odl_tape_record(&tile->tape, ODL_EVALUATE, result, source, kept_inputs(tile), saved);
}

void odl_tile_jump(odl_tile *tile, bool is_start, const bool *mask) {
    const odl_tile_field map = is_start ? tile->start : tile->jump;
    const odl_field_methods *methods = map.field->methods;
    void *saved = odl_tape_save(&tile->tape, methods->saved_bytes(map.field, tile->lane_count));
    odl_tile_move_to(tile, NULL, 0);
    const odl_points points = {tile->lane_count, tile->times, odl_tile_array(tile, ODL_STATE),
                               tile->inputs};
    methods->evaluate(map.field, map.work, &points, saved, odl_tile_array(tile, ODL_STAGE));
    odl_operation *recorded =
        odl_tape_record(&tile->tape, ODL_JUMP, ODL_STAGE, ODL_STATE, kept_inputs(tile), saved);
    if (recorded)
        recorded->is_start = is_start;
    odl_tile_copy(tile, ODL_STATE, ODL_STAGE, mask);
}

void odl_tile_check_finite(odl_tile *tile, odl_array array, const odl_steps *steps) {
    const double *values = odl_tile_array(tile, array);
    if (tile->kernels->all_finite(values, tile->bank.stride))
        return;
    for (size_t l = 0; l < tile->count; l++) {
        odl_lane *lane = &tile->lanes[l];
        for (size_t i = 0; steps->size[l] != 0 && lane->fault == ODL_OK && i < tile->bank.rows; i++)
            if (!isfinite(values[i * tile->lane_count + l]))
                lane->fault = ODL_ERROR_BLOW_UP;
    }
}
