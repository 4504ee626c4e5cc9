#include "solver/equations.h"

static double *jacobian_of(const odl_equations *e, size_t stage) {
    return e->lane->iteration.jacobians + stage * e->stages.states * e->stages.states;
}

static void find_jacobian(const odl_equations *e, size_t stage) {
    odl_tile *tile = e->tile;
    tile->callback_failed =
        tile->callback_failed ||
        !tile->field->methods->linearise(tile->field, tile->field_work, tile->lane_count,
                                         e->saved[stage], e->stages.lane,
                                         &(odl_jacobians){.by_state = jacobian_of(e, stage)});
}

void odl_equations_linearise(const odl_equations *e) {
    for (size_t r = 0; r < e->stages.stages; r++)
        find_jacobian(e, r);
}

/* Gives all stages one Jacobian, the kept one if it serves. Returns whether it is exact. */
static bool share_jacobian(const odl_equations *e) {
    const odl_lane *lane = &e->tile->lanes[e->stages.lane];
    const size_t n = e->stages.states, middle = e->stages.stages / 2;
    const bool serves = lane->keeps_jacobian && !lane->just_rejected;
    if (!serves)
        find_jacobian(e, middle);
    for (size_t r = 0; r < e->stages.stages; r++)
        memmove(jacobian_of(e, r), serves ? e->lane->kept : jacobian_of(e, middle),
                n * n * sizeof(double));
    return !serves && e->stages.stages == 1;
}

/* A Jacobian that is far stiffer than the field makes updates small while the error is large, so
 * unless the Jacobians are exact, the updates must be seen to shrink. Those still to come then sum
 * to a geometric series. The last stage is watched apart, since stiffness may end within a step. */
static bool is_close_enough(odl_newton_lane *lane, odl_update_size size, bool exact) {
    const odl_update_size before = lane->iteration.update_size;
    const bool first = isinf(before.excess);
    const double ratio =
        first ? 0 : fmax(size.excess / before.excess, size.last_excess / before.last_excess);
    lane->contraction = ratio;
    return size.excess == 0 || (exact && size.excess <= 1) ||
           (!first && ratio < 0.5 && size.excess * ratio / (1 - ratio) <= 1);
}

/* A side step cannot be tried again shorter. It starts where the latest accepted step did. */
static bool is_side_step(const odl_equations *e) {
    const odl_lane *lane = &e->tile->lanes[e->stages.lane];
    return lane->past_step > 0 && lane->past_time == lane->clock.time;
}

static odl_convergence modified_newton(const odl_equations *e) {
    odl_iteration *it = &e->lane->iteration;
    bool exact = it->refresh;
    if (isinf(it->update_size.excess))
        exact = share_jacobian(e);
    else if (exact)
        odl_equations_linearise(e);
    if (!odl_iteration_correct(&e->stages, it))
        return ODL_BROKEN_DOWN;

    const odl_update_size size = odl_measure_update(&e->stages, it->correction);
    if (is_close_enough(e->lane, size, exact) ||
        (exact && odl_iteration_stalls(&e->stages, it, size)))
        return ODL_CONVERGED;
    /* A shorter step is cheaper than a search for this one's solution. */
    if (odl_iteration_contraction(it, size) > 1 && size.excess > 1 && !is_side_step(e))
        return ODL_BROKEN_DOWN;
    it->refresh = e->lane->contraction > 0.3;
    odl_iteration_advance(&e->stages, it, size);
    return ODL_ITERATING;
}

odl_convergence odl_equations_iterate(const odl_equations *e) {
    odl_iteration *it = &e->lane->iteration;
    if (odl_iteration_backtrack(&e->stages, it))
        return ODL_ITERATING;
    if (odl_uses_modified_newton(e->tile))
        return modified_newton(e);
    if (it->refresh)
        odl_equations_linearise(e);
    return odl_iteration_update(&e->stages, it);
}
