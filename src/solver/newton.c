/* Each lane iterates until its own test is met, and then keeps still while the others finish. */
#include "solver/newton.h"

#include "solver/equations.h"
#include "solver/predictor.h"

/* Factoring a matrix of this size takes about a millisecond, so a step is soon over. */
enum { LARGEST_QUICK_LU = 128 };

struct odl_newton {
    void *last_saved; /* of the last stage that was solved */
    odl_newton_lane *lanes;
    odl_bank points, slopes; /* Y and f(Y), an array for each stage of the block */
    double *vector;          /* [block size][states], which the lanes use in turn */
};

odl_newton *odl_newton_create(const odl_tile *tile, odl_arena *arena) {
    const size_t stages = tile->scheme->largest_block, n = tile->field->states, size = stages * n;
    odl_newton *newton = ODL_NEW(arena, odl_newton, 1);
    odl_newton_lane *lanes = ODL_NEW(arena, odl_newton_lane, tile->lane_count);
    if (arena->failed)
        return NULL;
    *newton = (odl_newton){NULL, lanes, tile->bank, tile->bank, ODL_NEW(arena, double, size)};
    newton->points.values = ODL_NEW(arena, double, (stages * tile->bank.stride));
    newton->slopes.values = ODL_NEW(arena, double, (stages * tile->bank.stride));
    for (size_t l = 0; l < tile->lane_count; l++) {
        lanes[l].iteration =
            (odl_iteration){.jacobians = ODL_NEW(arena, double, (size * n)),
                            .lu = {.matrix = ODL_NEW(arena, double, (size * size)),
                                   .pivots = ODL_NEW(arena, size_t, size)},
                            .correction = newton->vector,
                            .update = ODL_NEW(arena, double, size),
                            .must_stop = size > LARGEST_QUICK_LU ? odl_must_stop : NULL};
        lanes[l].kept = ODL_NEW(arena, double, (n * n));
    }
    return newton;
}

/* Enough of one lane's equations to linearise and factor them. */
static odl_equations linear_part(odl_tile *tile, const odl_block *block, void *const *saved,
                                 size_t lane, double step) {
    return (odl_equations){tile,
                           saved,
                           &tile->newton->lanes[lane],
                           {.stages = block->size,
                            .states = tile->field->states,
                            .lanes = tile->lane_count,
                            .lane = lane,
                            .step = step,
                            .coupling = (const double *)block->coupling,
                            .coupling_stride = ODL_MAX_BLOCK}};
}

/* A method of higher order than its estimate errs by less than the tolerance, and by less and less
 * as that tightens. The modified method must not undo this. */
static double share_of_tolerance(const odl_scheme *scheme) {
    const bool beats_estimate = scheme->method->order > scheme->method->tableau->error_order;
    return odl_smaller(beats_estimate ? 0.1 * sqrt(scheme->solver.rtol) : 1, 0.03);
}

static void add_unknowns(const odl_tile *tile, const double *const *bases, odl_stage_equations *e) {
    const double share = odl_uses_modified_newton(tile) ? share_of_tolerance(tile->scheme) : 0;
    e->start = odl_tile_array(tile, ODL_STATE);
    e->bases = bases;
    e->points = tile->newton->points.values;
    e->slopes = tile->newton->slopes.values;
    e->stage_stride = tile->bank.stride;
    e->rounding = tile->field->rounding;
    e->typical_size = tile->field->typical_size;
    e->rtol = share * tile->scheme->solver.rtol;
    e->atol = share * tile->scheme->solver.atol;
}

/* Ends a lane's iteration, and writes its slopes. Those of an idle or failed lane are f(Y). */
static void finish(const odl_equations *e, const odl_block *block, bool converged) {
    const odl_stage_equations *stages = &e->stages;
    for (size_t r = 0; r < block->size; r++) {
        double *slopes = odl_tile_array(e->tile, block->slopes[r]);
        for (size_t i = 0; i < stages->states; i++)
            slopes[odl_stage_cell(stages, 0, i)] =
                converged ? odl_iteration_slope(stages, &e->lane->iteration, r, i)
                          : stages->slopes[odl_stage_cell(stages, r, i)];
    }
    e->lane->iterating = false;
}

/* One iteration of every lane that needs it. Returns whether any needs another. */
static bool iterate_lanes(odl_equations *e, const odl_block *block, const double *step,
                          bool last_chance) {
    bool any_left = false;
    for (size_t l = 0; l < e->tile->lane_count; l++) {
        e->lane = &e->tile->newton->lanes[l];
        if (!e->lane->iterating)
            continue;
        e->stages.lane = l;
        e->stages.step = step[l];
        odl_status *fault = &e->tile->lanes[l].fault;
        const bool idle = step[l] == 0 || *fault != ODL_OK;
        const odl_convergence outcome = idle ? ODL_BROKEN_DOWN : odl_equations_iterate(e);
        if (outcome == ODL_ITERATING && !last_chance) {
            any_left = true;
            continue;
        }
        finish(e, block, outcome == ODL_CONVERGED);
        if (!idle && outcome != ODL_CONVERGED)
            *fault = ODL_ERROR_NEWTON;
    }
    return any_left;
}

void odl_newton_solve(odl_tile *tile, const odl_block *block, const odl_steps *steps,
                      const double *step) {
    odl_newton *newton = tile->newton;
    void *saved[ODL_MAX_BLOCK];
    const double *bases[ODL_MAX_BLOCK];
    for (size_t r = 0; r < block->size; r++) {
        newton->last_saved = saved[r] = odl_tape_save(&tile->tape, tile->saved_bytes);
        bases[r] = odl_tile_array(tile, block->bases[r]);
        odl_predictor_guess(tile, steps, block->nodes[r], odl_bank_array(&newton->points, r));
    }
    for (size_t l = 0; l < tile->lane_count; l++) {
        newton->lanes[l].iterating = true;
        odl_iteration_begin(&newton->lanes[l].iteration);
    }
    odl_equations e = linear_part(tile, block, saved, 0, 0);
    add_unknowns(tile, bases, &e.stages);
    size_t left = tile->scheme->adaptive ? ODL_ADAPTIVE_ITERATIONS : ODL_FIXED_STEP_ITERATIONS;
    do {
        for (size_t r = 0; r < block->size; r++) {
            odl_tile_move_to(tile, steps, block->nodes[r]);
            odl_tile_probe(tile, odl_bank_array(&newton->points, r), saved[r],
                           odl_bank_array(&newton->slopes, r));
        }
    } while (iterate_lanes(&e, block, step, --left == 0));

    for (size_t r = 0; r < block->size; r++)
        odl_tape_record(&tile->tape, ODL_EVALUATE, block->slopes[r], block->bases[r], NULL,
                        saved[r]);
    odl_tape_record(&tile->tape, ODL_COUPLE, ODL_NO_ARRAY, ODL_NO_ARRAY, step, block);
}

/* A lane's Jacobian from the last stage of a step. */
static const double *last_jacobian(const odl_tile *tile, size_t lane) {
    const odl_stages *step = &tile->scheme->step;
    const size_t n = tile->field->states, stage = step->blocks[step->block_count - 1].size - 1;
    return tile->newton->lanes[lane].iteration.jacobians + stage * n * n;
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
    static const odl_block single = {.size = 1, .coupling = {{1}}};
    const odl_equations e = linear_part(tile, &single, &tile->newton->last_saved, lane, step);
    odl_iteration *it = &e.lane->iteration;
    const size_t n = tile->field->states;
    /* Taken at the solution, it makes a network's steps independent of the iteration's path. */
    if (!odl_uses_modified_newton(tile))
        odl_equations_linearise(&e);
    else
        memmove(it->jacobians, last_jacobian(tile, lane), n * n * sizeof(double));
    if (!odl_iteration_factor(&e.stages, it, false))
        return;
    double *vector = tile->newton->vector;
    for (size_t i = 0; i < n; i++)
        vector[i] = values[i * tile->lane_count + lane];
    odl_lu_solve(&it->lu, vector);
    for (size_t i = 0; i < n; i++)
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
    const odl_equations e = linear_part(tile, couple->block, saved, lane, couple->step[lane]);
    odl_equations_linearise(&e);
    /* Newton's method has just converged with all but this matrix, so it is regular. */
    (void)odl_iteration_factor(&e.stages, &e.lane->iteration, true);
    *vector = tile->newton->vector;
    return &e.lane->iteration.lu;
}
