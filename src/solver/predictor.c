/* A guess changes no converged stage, so none of this is recorded for derivatives. */
#include "solver/predictor.h"

#include "portable/newton.h"

static double *past_stage(const odl_tile *tile, size_t stage) {
    return odl_tile_array(tile, (odl_array)(tile->scheme->first_past_stage + stage));
}

void odl_predictor_remember(odl_tile *tile, const odl_steps *steps) {
    const odl_tableau *tableau = tile->scheme->method->tableau;
    const odl_array *slopes = tile->scheme->step.slopes;
    const double *state = odl_tile_array(tile, ODL_STATE);
    for (size_t l = 0; l < tile->count; l++) {
        odl_lane *lane = &tile->lanes[l];
        if (!lane->accepted)
            continue;
        lane->past_time = lane->clock.time;
        lane->past_step = steps->size[l];
        for (size_t i = l; i < tile->bank.rows * tile->lane_count; i += tile->lane_count) {
            for (size_t stage = 0; stage < tableau->stages; stage++) {
                double sum = 0;
                for (size_t j = 0; j < tableau->stages; j++)
                    sum += tableau->a[stage][j] * odl_tile_array(tile, slopes[j])[i];
                past_stage(tile, stage)[i] = state[i] + lane->past_step * sum;
            }
        }
    }
}

/* Without such a step since the latest break, the guess is the present state. An explicit step from
 * it would be better for a mild field, but wild for a stiff one. */
void odl_predictor_guess(const odl_tile *tile, const odl_steps *steps, double node,
                         double *states) {
    const odl_tableau *tableau = tile->scheme->method->tableau;
    const size_t lanes = tile->lane_count, cells = tile->bank.rows * lanes;
    const double *present = odl_tile_array(tile, ODL_STATE);
    odl_copy(states, present, tile->bank.stride);
    for (size_t l = 0; l < tile->count; l++) {
        const odl_lane *lane = &tile->lanes[l];
        if (steps->size[l] == 0 || lane->past_step == 0 || lane->past_time < lane->clock.anchor)
            continue;
        const double elapsed = lane->clock.time - lane->past_time + node * steps->size[l];
        for (size_t stage = 0; stage < tableau->stages; stage++) {
            const double weight =
                odl_lagrange_weight(tableau->c, tableau->stages, stage, elapsed / lane->past_step);
            for (size_t i = l; i < cells; i += lanes)
                states[i] += weight * (past_stage(tile, stage)[i] - present[i]);
        }
    }
}
