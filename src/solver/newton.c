/* Each lane iterates until its own test is met, and then keeps still while the others finish. */
#include "solver/newton.h"

#include "solver/equations.h"
#include "solver/predictor.h"

enum { FIXED_STEP_ITERATIONS = 60, ADAPTIVE_ITERATIONS = 12, MOST_HALVINGS = 5 };

odl_newton *odl_newton_create(const odl_tile *tile, odl_arena *arena) {
    const size_t stages = tile->scheme->largest_block, n = tile->field->states, size = stages * n;
    odl_newton *newton = ODL_NEW(arena, odl_newton, 1);
    odl_newton_lane *lanes = ODL_NEW(arena, odl_newton_lane, tile->lane_count);
    if (arena->failed)
        return NULL;
    *newton = (odl_newton){NULL, lanes, tile->bank, tile->bank, ODL_NEW(arena, double, size)};
    newton->points.values = ODL_NEW(arena, double, (stages * tile->bank.stride));
    newton->slopes.values = ODL_NEW(arena, double, (stages * tile->bank.stride));
    for (size_t l = 0; l < tile->lane_count; l++)
        lanes[l] = (odl_newton_lane){.jacobians = ODL_NEW(arena, double, (size * n)),
                                     .kept = ODL_NEW(arena, double, (n * n)),
                                     .lu = {.matrix = ODL_NEW(arena, double, (size * size)),
                                            .pivots = ODL_NEW(arena, size_t, size)},
                                     .update = ODL_NEW(arena, double, size)};
    return newton;
}

/* Takes back half of an update that overshot. Returns false if it is to stand. */
static bool backtrack(const odl_equations *e, double residual_size) {
    odl_newton_lane *lane = e->lane;
    if (residual_size <= lane->residual_size || lane->halvings == MOST_HALVINGS ||
        odl_equations_measure(e, lane->update).relative < 1e-3)
        return false;
    odl_equations_move(e, -0.5);
    for (size_t i = 0; i < lane->lu.size; i++)
        lane->update[i] /= 2;
    lane->halvings++;
    lane->refresh = true;
    return true;
}

/* A Jacobian that is far stiffer than the field makes updates small while the error is large, so
 * unless the Jacobians are fresh, the updates must be seen to shrink. Those still to come then sum
 * to a geometric series. The last stage is watched apart, since stiffness may end within a step. */
static bool is_close_enough(odl_newton_lane *lane, odl_update_size size, bool fresh) {
    const bool first = isinf(lane->size.excess);
    const double ratio =
        first ? 0
              : fmax(size.excess / lane->size.excess, size.last_excess / lane->size.last_excess);
    lane->contraction = ratio;
    return size.excess == 0 || (fresh && size.excess <= 1) ||
           (!first && ratio < 0.5 && size.excess * ratio / (1 - ratio) <= 1);
}

/* A side step cannot be tried again shorter. It starts where the latest accepted step did. */
static bool is_side_step(const odl_equations *e) {
    const odl_lane *lane = &e->tile->lanes[e->l];
    return lane->past_step > 0 && lane->past_time == lane->clock.time;
}

/* Returns false if the iteration has broken down. */
static bool iterate(const odl_equations *e) {
    odl_newton_lane *lane = e->lane;
    double *update = e->tile->newton->vector;
    const double residual_size = odl_equations_residual(e, update);
    if (backtrack(e, residual_size))
        return true;
    const bool modified_newton = odl_uses_modified_newton(e->tile);
    bool fresh = lane->refresh;
    if (modified_newton && isinf(lane->size.excess))
        fresh = odl_equations_share_jacobian(e);
    else if (fresh)
        odl_equations_linearise(e);
    if (isinf(residual_size) || (lane->refresh && !odl_equations_factor(e, false)))
        return false;
    odl_lu_solve(&lane->lu, update);

    const odl_update_size size = odl_equations_measure(e, update);
    const double contraction = size.relative / lane->size.relative;
    const bool lost_in_rounding =
        fresh && contraction > 0.5 && size.relative < sqrt(e->tile->field->rounding) / 16;
    if ((modified_newton ? is_close_enough(lane, size, fresh) : size.excess <= 1) ||
        lost_in_rounding) {
        odl_equations_finish(e, update);
        return true;
    }
    /* A shorter step is cheaper than a search for this one's solution. */
    if (modified_newton && contraction > 1 && size.excess > 1 && !is_side_step(e))
        return false;
    odl_copy(lane->update, update, lane->lu.size);
    odl_equations_move(e, 1);
    lane->refresh = modified_newton ? lane->contraction > 0.3 : contraction > 0.03;
    lane->halvings = 0;
    lane->residual_size = residual_size;
    lane->size = size;
    return true;
}

/* One iteration of every lane that needs it. Returns whether any needs another. */
static bool iterate_lanes(odl_equations e, const double *step, bool last_chance) {
    bool any_left = false;
    for (e.l = 0; e.l < e.tile->lane_count; e.l++) {
        e.lane = &e.tile->newton->lanes[e.l];
        e.step = step[e.l];
        odl_status *fault = &e.tile->lanes[e.l].fault;
        if (!e.lane->iterating)
            continue;
        if (e.step != 0 && *fault == ODL_OK && (!iterate(&e) || (e.lane->iterating && last_chance)))
            *fault = ODL_ERROR_NEWTON;
        if (e.step == 0 || *fault != ODL_OK)
            odl_equations_finish(&e, NULL);
        any_left |= e.lane->iterating;
    }
    return any_left;
}

void odl_newton_solve(odl_tile *tile, const odl_block *block, const odl_steps *steps,
                      const double *step) {
    odl_newton *newton = tile->newton;
    void *saved[ODL_MAX_BLOCK];
    for (size_t r = 0; r < block->size; r++) {
        newton->last_saved = saved[r] = odl_tape_take(&tile->tape, tile->saved_bytes);
        odl_predictor_guess(tile, steps, block->nodes[r], odl_bank_array(&newton->points, r));
    }
    for (size_t l = 0; l < tile->lane_count; l++) {
        odl_newton_lane *lane = &newton->lanes[l];
        lane->iterating = lane->refresh = true;
        lane->halvings = MOST_HALVINGS;
        lane->residual_size = INFINITY;
        lane->size = (odl_update_size){INFINITY, INFINITY, INFINITY};
    }
    size_t left = tile->scheme->adaptive ? ADAPTIVE_ITERATIONS : FIXED_STEP_ITERATIONS;
    do {
        for (size_t r = 0; r < block->size; r++) {
            odl_tile_move_to(tile, steps, block->nodes[r]);
            odl_tile_probe(tile, odl_bank_array(&newton->points, r), saved[r],
                           odl_bank_array(&newton->slopes, r));
        }
    } while (iterate_lanes((odl_equations){.tile = tile, .block = block, .saved = saved}, step,
                           --left == 0));

    for (size_t r = 0; r < block->size; r++)
        odl_tape_record(&tile->tape, ODL_EVALUATE, block->slopes[r], block->bases[r], NULL,
                        saved[r]);
    odl_tape_record(&tile->tape, ODL_COUPLE, ODL_NO_ARRAY, ODL_NO_ARRAY, step, block);
}

/* A lane's Jacobian from the last stage of a step. */
static const double *last_jacobian(const odl_tile *tile, size_t lane) {
    const odl_stages *step = &tile->scheme->step;
    const size_t n = tile->field->states, stage = step->blocks[step->block_count - 1].size - 1;
    return tile->newton->lanes[lane].jacobians + stage * n * n;
}

void odl_newton_remember(odl_tile *tile, const odl_steps *steps) {
    odl_predictor_remember(tile, steps);
    for (size_t l = 0; odl_uses_modified_newton(tile) && l < tile->count; l++) {
        odl_lane *lane = &tile->lanes[l];
        const odl_newton_lane *solved = &tile->newton->lanes[l];
        if (!lane->accepted)
            continue;
        lane->keeps_jacobian = solved->contraction < 0.003 && lane->end != lane->clock.next_break;
        odl_copy(solved->kept, last_jacobian(tile, l), tile->field->states * tile->field->states);
    }
}

/* What was stiff early in the step and is not at its end has an error that will not die out. */
void odl_newton_filter(odl_tile *tile, size_t lane, double step, double *values) {
    const odl_block single = {.size = 1, .coupling = {{1}}};
    const odl_equations e = {.tile = tile,
                             .block = &single,
                             .saved = &tile->newton->last_saved,
                             .l = lane,
                             .step = step,
                             .lane = &tile->newton->lanes[lane]};
    const size_t n = tile->field->states;
    /* Taken at the solution, it makes a network's steps independent of the iteration's path. */
    if (!odl_uses_modified_newton(tile))
        odl_equations_linearise(&e);
    else
        memmove(odl_equations_jacobian(&e, 0), last_jacobian(tile, lane), n * n * sizeof(double));
    if (!odl_equations_factor(&e, false))
        return;
    double *vector = tile->newton->vector;
    for (size_t i = 0; i < tile->field->states; i++)
        vector[i] = values[i * tile->lane_count + lane];
    odl_lu_solve(&e.lane->lu, vector);
    for (size_t i = 0; i < tile->field->states; i++)
        values[i * tile->lane_count + lane] = vector[i];
}

const odl_lu *odl_newton_coupling(odl_tile *tile, const odl_operation *couple, size_t lane,
                                  double **vector) {
    void *saved[ODL_MAX_BLOCK];
    const odl_operation *evaluation = couple;
    for (size_t r = couple->block->size; r-- > 0;) {
        evaluation = evaluation->previous;
        saved[r] = (void *)evaluation->saved;
    }
    const odl_equations e = {tile, couple->block,      saved,
                             lane, couple->step[lane], &tile->newton->lanes[lane]};
    odl_equations_linearise(&e);
    /* Newton's method has just converged with all but this matrix, so it is regular. */
    (void)odl_equations_factor(&e, true);
    *vector = tile->newton->vector;
    return &e.lane->lu;
}
