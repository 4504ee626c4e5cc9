/* The unknowns are the stages' states Y, with Y_r - base_r - h sum_c a_rc f(Y_c) = 0. Each lane
 * iterates until its own test is met, and then keeps still while the others finish. */
#include "solver/newton.h"

enum { FIXED_STEP_ITERATIONS = 60, ADAPTIVE_ITERATIONS = 12, MOST_HALVINGS = 5 };

typedef struct newton_lane {
    double *jacobians; /* [block size][states][states] */
    odl_lu lu;
    double *update; /* [block size][states], the latest change of Y */

    bool iterating;
    bool refresh; /* the Jacobians, before the next update */
    size_t halvings;
    double residual_size, update_size;
} newton_lane;

struct odl_newton {
    newton_lane *lanes;
    odl_bank points, slopes; /* Y and f(Y), an array for each stage of the block */
    double *vector;          /* [block size][states] */
};

/* One lane's part in one block's equations. */
typedef struct equations {
    odl_tile *tile;
    const odl_block *block;
    void *const *memos;
    size_t l;
    double step;
    newton_lane *lane;
} equations;

odl_newton *odl_newton_create(const odl_tile *tile, odl_arena *arena) {
    const size_t stages = tile->scheme->largest_block, n = tile->field->states, size = stages * n;
    odl_newton *newton = ODL_NEW(arena, odl_newton, 1);
    newton_lane *lanes = ODL_NEW(arena, newton_lane, tile->lane_count);
    if (arena->failed)
        return NULL;
    *newton = (odl_newton){lanes, tile->bank, tile->bank, ODL_NEW(arena, double, size)};
    newton->points.values = ODL_NEW(arena, double, (stages * tile->bank.stride));
    newton->slopes.values = ODL_NEW(arena, double, (stages * tile->bank.stride));
    for (size_t l = 0; l < tile->lane_count; l++)
        lanes[l] = (newton_lane){.jacobians = ODL_NEW(arena, double, (size * n)),
                                 .lu = {.matrix = ODL_NEW(arena, double, (size * size)),
                                        .pivots = ODL_NEW(arena, size_t, size)},
                                 .update = ODL_NEW(arena, double, size)};
    return newton;
}

static double *cell(const odl_bank *bank, size_t array, size_t row, size_t lane) {
    return odl_bank_array(bank, array) + row * bank->lanes + lane;
}

static void find_jacobians(const equations *e) {
    odl_tile *tile = e->tile;
    const size_t n = tile->field->states;
    for (size_t r = 0; r < e->block->size && !tile->callback_failed; r++)
        tile->callback_failed = !tile->field->methods->linearise(
            tile->field, tile->field_work, tile->lane_count, e->memos[r], e->l,
            &(odl_jacobians){.by_state = e->lane->jacobians + r * n * n});
}

/* Factors the matrix of blocks delta_rc I - h a_rc J. For equations in the states, J is that of
 * stage c; for equations in the slopes, that of stage r. */
static bool factor(const equations *e, bool in_slopes) {
    const size_t n = e->tile->field->states, stages = e->block->size, size = stages * n;
    odl_lu *lu = &e->lane->lu;
    lu->size = size;
    for (size_t r = 0; r < stages; r++) {
        for (size_t c = 0; c < stages; c++) {
            const double *jacobian = e->lane->jacobians + (in_slopes ? r : c) * n * n;
            const double weight = e->step * e->block->coupling[r][c];
            for (size_t i = 0; i < n; i++)
                for (size_t j = 0; j < n; j++)
                    lu->matrix[(r * n + i) * size + c * n + j] =
                        (r == c && i == j) - weight * jacobian[i * n + j];
        }
    }
    return odl_lu_factor(lu);
}

/* Writes minus the residual, and returns its largest magnitude, or infinity. */
static double find_residual(const equations *e, double *residual) {
    const odl_newton *newton = e->tile->newton;
    const size_t n = e->tile->field->states;
    double largest = 0;
    for (size_t r = 0; r < e->block->size; r++) {
        for (size_t i = 0; i < n; i++) {
            double sum = 0;
            for (size_t c = 0; c < e->block->size; c++)
                sum += e->block->coupling[r][c] * *cell(&newton->slopes, c, i, e->l);
            const double value = *cell(&e->tile->bank, e->block->bases[r], i, e->l) -
                                 *cell(&newton->points, r, i, e->l) + e->step * sum;
            residual[r * n + i] = value;
            largest = isnan(value) ? INFINITY : odl_larger(largest, fabs(value));
        }
    }
    return largest;
}

static void move_points(const equations *e, double factor) {
    const size_t n = e->tile->field->states;
    for (size_t r = 0; r < e->block->size; r++)
        for (size_t i = 0; i < n; i++)
            *cell(&e->tile->newton->points, r, i, e->l) += factor * e->lane->update[r * n + i];
}

/* An update's size, by measures that no change of units affects. */
typedef struct update_size {
    double excess;   /* the largest ratio of a state's update to what it may be left with */
    double relative; /* the largest update over the largest state */
} update_size;

static update_size measure(const equations *e, const double *update) {
    const odl_tile *tile = e->tile;
    const odl_solver *solver = &tile->scheme->solver;
    /* Stages need only be well within an adaptive solver's tolerance, unless a gradient is to be
     * exact. At a fixed step the tolerances are zero. */
    const double share = tile->field->parameters > 0 ? 0 : 0.01;
    const size_t n = tile->field->states;
    double excess = 0, largest_update = 0, largest_state = tile->field->typical_size;
    for (size_t r = 0; r < e->block->size; r++) {
        for (size_t i = 0; i < n; i++) {
            const double state = odl_larger(fabs(*cell(&tile->newton->points, r, i, e->l)),
                                            fabs(*cell(&tile->bank, ODL_STATE, i, e->l)));
            const double allowed = (4 * tile->field->rounding + share * solver->rtol) * state +
                                   share * solver->atol + DBL_MIN;
            excess = odl_larger(excess, fabs(update[r * n + i]) / allowed);
            largest_update = odl_larger(largest_update, fabs(update[r * n + i]));
            largest_state = odl_larger(largest_state, state);
        }
    }
    return (update_size){excess, largest_update / (largest_state + DBL_MIN)};
}

/* k = f(Y) + J update satisfies the equations at the updated Y. Evaluating f there afresh would
 * multiply what is left of the error by a stiff Jacobian. */
static void finish(const equations *e, const double *update) {
    const size_t n = e->tile->field->states;
    for (size_t r = 0; r < e->block->size; r++)
        for (size_t i = 0; i < n; i++)
            *cell(&e->tile->bank, e->block->slopes[r], i, e->l) =
                *cell(&e->tile->newton->slopes, r, i, e->l) +
                (update ? odl_dot(e->lane->jacobians + (r * n + i) * n, update + r * n, n) : 0);
    e->lane->iterating = false;
}

/* Takes back half of an update that overshot. Returns false if it is to stand. */
static bool backtrack(const equations *e, double residual_size) {
    newton_lane *lane = e->lane;
    if (residual_size <= lane->residual_size || lane->halvings == MOST_HALVINGS ||
        measure(e, lane->update).relative < 1e-3)
        return false;
    move_points(e, -0.5);
    for (size_t i = 0; i < lane->lu.size; i++)
        lane->update[i] /= 2;
    lane->halvings++;
    lane->refresh = true;
    return true;
}

/* Returns false if the iteration has broken down. */
static bool iterate(const equations *e) {
    newton_lane *lane = e->lane;
    double *update = e->tile->newton->vector;
    const double residual_size = find_residual(e, update);
    if (backtrack(e, residual_size))
        return true;
    const bool fresh = lane->refresh;
    if (fresh)
        find_jacobians(e);
    if (isinf(residual_size) || (fresh && !factor(e, false)))
        return false;
    odl_lu_solve(&lane->lu, update);

    const update_size size = measure(e, update);
    const double contraction = size.relative / lane->update_size;
    const bool lost_in_rounding =
        fresh && contraction > 0.5 && size.relative < sqrt(e->tile->field->rounding) / 16;
    if (size.excess <= 1 || lost_in_rounding) {
        finish(e, update);
        return true;
    }
    odl_copy(lane->update, update, lane->lu.size);
    move_points(e, 1);
    lane->refresh = contraction > 0.03;
    lane->halvings = 0;
    lane->residual_size = residual_size;
    lane->update_size = size.relative;
    return true;
}

/* One iteration of every lane that needs it. Returns whether any needs another. */
static bool iterate_lanes(equations e, const double *step, bool last_chance) {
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
            finish(&e, NULL);
        any_left |= e.lane->iterating;
    }
    return any_left;
}

void odl_newton_solve(odl_tile *tile, const odl_block *block, const odl_steps *steps,
                      const double *step) {
    odl_newton *newton = tile->newton;
    void *memos[ODL_MAX_BLOCK];
    for (size_t r = 0; r < block->size; r++) {
        memos[r] = odl_tape_take(&tile->tape, tile->memo_bytes);
        /* The base would be a better guess for a mild field, but a wild one for a stiff field. */
        odl_copy(odl_bank_array(&newton->points, r), odl_tile_array(tile, ODL_STATE),
                 tile->bank.stride);
    }
    for (size_t l = 0; l < tile->lane_count; l++) {
        newton_lane *lane = &newton->lanes[l];
        lane->iterating = lane->refresh = true;
        lane->halvings = MOST_HALVINGS;
        lane->residual_size = lane->update_size = INFINITY;
    }
    size_t left = tile->scheme->adaptive ? ADAPTIVE_ITERATIONS : FIXED_STEP_ITERATIONS;
    do {
        for (size_t r = 0; r < block->size; r++) {
            odl_tile_move_to(tile, steps, block->nodes[r]);
            odl_tile_probe(tile, odl_bank_array(&newton->points, r), memos[r],
                           odl_bank_array(&newton->slopes, r));
        }
    } while (iterate_lanes((equations){.tile = tile, .block = block, .memos = memos}, step,
                           --left == 0));

    for (size_t r = 0; r < block->size; r++)
        odl_tape_record(&tile->tape, (odl_operation){.kind = ODL_EVALUATE,
                                                     .result = block->slopes[r],
                                                     .source = block->bases[r],
                                                     .memo = memos[r]});
    odl_tape_record(&tile->tape, (odl_operation){.kind = ODL_COUPLE, .step = step, .block = block});
}

void odl_newton_filter(odl_tile *tile, size_t lane, double step, double *values) {
    const odl_block single = {.size = 1, .coupling = {{1}}};
    const equations e = {
        .tile = tile, .block = &single, .step = step, .lane = &tile->newton->lanes[lane]};
    if (!factor(&e, false))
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
    void *memos[ODL_MAX_BLOCK];
    const odl_operation *evaluation = couple;
    for (size_t r = couple->block->size; r-- > 0;) {
        evaluation = evaluation->previous;
        memos[r] = (void *)evaluation->memo;
    }
    const equations e = {tile, couple->block,      memos,
                         lane, couple->step[lane], &tile->newton->lanes[lane]};
    find_jacobians(&e);
    /* Newton's method has just converged with all but this matrix, so it is regular. */
    (void)factor(&e, true);
    *vector = tile->newton->vector;
    return &e.lane->lu;
}
