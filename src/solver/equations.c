#include "solver/equations.h"

static double *cell(const odl_bank *bank, size_t array, size_t row, size_t lane) {
    return odl_bank_array(bank, array) + row * bank->lanes + lane;
}

static void find_jacobian(const odl_equations *e, size_t stage) {
    odl_tile *tile = e->tile;
    tile->callback_failed =
        tile->callback_failed ||
        !tile->field->methods->linearise(
            tile->field, tile->field_work, tile->lane_count, e->saved[stage], e->l,
            &(odl_jacobians){.by_state = odl_equations_jacobian(e, stage)});
}

void odl_equations_linearise(const odl_equations *e) {
    for (size_t r = 0; r < e->block->size; r++)
        find_jacobian(e, r);
}

bool odl_equations_share_jacobian(const odl_equations *e) {
    const odl_lane *lane = &e->tile->lanes[e->l];
    const size_t n = e->tile->field->states, middle = e->block->size / 2;
    const bool serves = lane->keeps_jacobian && !lane->just_rejected;
    if (!serves)
        find_jacobian(e, middle);
    for (size_t r = 0; r < e->block->size; r++)
        memmove(odl_equations_jacobian(e, r),
                serves ? e->lane->kept : odl_equations_jacobian(e, middle), n * n * sizeof(double));
    return !serves && e->block->size == 1;
}

bool odl_equations_factor(const odl_equations *e, bool in_slopes) {
    const size_t n = e->tile->field->states, stages = e->block->size, size = stages * n;
    odl_lu *lu = &e->lane->lu;
    lu->size = size;
    for (size_t r = 0; r < stages; r++) {
        for (size_t c = 0; c < stages; c++) {
            const double *jacobian = odl_equations_jacobian(e, in_slopes ? r : c);
            const double weight = e->step * e->block->coupling[r][c];
            for (size_t i = 0; i < n; i++)
                for (size_t j = 0; j < n; j++)
                    lu->matrix[(r * n + i) * size + c * n + j] =
                        (r == c && i == j) - weight * jacobian[i * n + j];
        }
    }
    return odl_lu_factor(lu);
}

double odl_equations_residual(const odl_equations *e, double *residual) {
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

void odl_equations_move(const odl_equations *e, double factor) {
    const size_t n = e->tile->field->states;
    for (size_t r = 0; r < e->block->size; r++)
        for (size_t i = 0; i < n; i++)
            *cell(&e->tile->newton->points, r, i, e->l) += factor * e->lane->update[r * n + i];
}

/* A method of higher order than its estimate errs by less than the tolerance, and by less and less
 * as that tightens. Newton's method must not undo this. */
static double share_of_tolerance(const odl_scheme *scheme) {
    const bool beats_estimate = scheme->method->order > scheme->method->tableau->error_order;
    return odl_smaller(beats_estimate ? 0.1 * sqrt(scheme->solver.rtol) : 1, 0.03);
}

odl_update_size odl_equations_measure(const odl_equations *e, const double *update) {
    const odl_tile *tile = e->tile;
    const odl_solver *solver = &tile->scheme->solver;
    const double share = odl_uses_modified_newton(tile) ? share_of_tolerance(tile->scheme) : 0;
    const size_t n = tile->field->states;
    double excess = 0, stage_excess = 0, largest_update = 0,
           largest_state = tile->field->typical_size;
    for (size_t r = 0; r < e->block->size; r++) {
        stage_excess = 0;
        for (size_t i = 0; i < n; i++) {
            const double state = odl_larger(fabs(*cell(&tile->newton->points, r, i, e->l)),
                                            fabs(*cell(&tile->bank, ODL_STATE, i, e->l)));
            const double allowed = (4 * tile->field->rounding + share * solver->rtol) * state +
                                   share * solver->atol + DBL_MIN;
            stage_excess = odl_larger(stage_excess, fabs(update[r * n + i]) / allowed);
            largest_update = odl_larger(largest_update, fabs(update[r * n + i]));
            largest_state = odl_larger(largest_state, state);
        }
        excess = odl_larger(excess, stage_excess);
    }
    return (odl_update_size){excess, stage_excess, largest_update / (largest_state + DBL_MIN)};
}

void odl_equations_finish(const odl_equations *e, const double *update) {
    const size_t n = e->tile->field->states;
    for (size_t r = 0; r < e->block->size; r++)
        for (size_t i = 0; i < n; i++)
            *cell(&e->tile->bank, e->block->slopes[r], i, e->l) =
                *cell(&e->tile->newton->slopes, r, i, e->l) +
                (update ? odl_dot(e->lane->jacobians + (r * n + i) * n, update + r * n, n) : 0);
    e->lane->iterating = false;
}
