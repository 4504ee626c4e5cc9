#include "audit/own_run.h"

#include "base/error.h"
#include "predict/horizon.h"

/* The first shows how far a run moves, and can rule out chaos. Its errors could pass for chaos,
 * which the second's cannot. */
static const double ROUGH_RTOL = 1e-3, FINE_RTOL = 1e-8;

/* Each segment is a stretch of one start's solution, which has failed where it is not finite. */
static odl_status copy_solution(const odl_run *own, const odl_ode_runs *runs) {
    const size_t n = runs->ode->states;
    odl_status status = ODL_OK;
    for (size_t k = 0; k < own->count; k++) {
        odl_trajectory *segment = &own->trajectories[k];
        const odl_row_range rows = own->segments[k].rows;
        const size_t first = rows.series * runs->time_count + rows.first;
        odl_copy(segment->states, runs->solution.states + first * n, segment->count * n);
        segment->reached = 0;
        while (segment->reached < segment->count &&
               odl_all_finite(segment->states + segment->reached * n, n))
            segment->reached++;
        segment->status = segment->reached == segment->count ? ODL_OK : ODL_ERROR_BLOW_UP;
        status = status == ODL_OK ? segment->status : status;
    }
    return status;
}

odl_status odl_own_run_solve(odl_audit_target *target, odl_error *error) {
    target->own_status = odl_target_solution(target)
                             ? copy_solution(&target->own, target->runs)
                             : odl_target_solve(target, &target->own, &target->solver, error);
    return odl_is_numerical_failure(target->own_status) ? ODL_OK : target->own_status;
}

odl_status odl_own_run_with_stops(const odl_audit_target *target, odl_arena *arena, odl_run *copy,
                                  odl_error *error) {
    ODL_TRY(odl_run_copy(&target->own, arena, copy, error));
    for (size_t k = 0; target->stops && k < copy->count; k++)
        copy->trajectories[k].signal = target->stops;
    return ODL_OK;
}

odl_status odl_own_run_gauge(odl_audit_target *target, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_run *own = &target->own;
    odl_gauge_options options = {target->options->tolerance, target->pools, &target->solver};
    if (target->model->saw_data || (target->own_status == ODL_OK && !odl_target_solution(target)))
        return odl_gauge_create(own, &options, &target->arena, &target->gauge, error);

    /* The own solver cannot be run again, or cannot get through, so a rough one stands in. */
    odl_solver rough;
    odl_run stand_in;
    ODL_TRY(odl_reference_solver(own, target->pools, ROUGH_RTOL, &rough, error));
    ODL_TRY(odl_own_run_with_stops(target, &arena, &stand_in, error));
    if (target->own_status == ODL_OK)
        stand_in.values = own->values;
    else
        ODL_TRY(odl_solve_accurately(&stand_in, &rough, error));
    options.solver = odl_rows_show_every_step(own, &target->solver) ? NULL : &rough;
    return odl_gauge_create(&stand_in, &options, &target->arena, &target->gauge, error);
}

static odl_status horizon_at(const odl_audit_target *target, double rtol, double *horizon,
                             odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_solver solver;
    odl_run run;
    ODL_TRY(odl_reference_solver(&target->own, target->pools, rtol, &solver, error));
    ODL_TRY(odl_own_run_with_stops(target, &arena, &run, error));
    *horizon = INFINITY;
    const odl_status status = odl_solve_accurately(&run, &solver, error);
    if (status != ODL_OK)
        return odl_is_numerical_failure(status) ? ODL_OK : status;
    return odl_gap_horizon(&run, &solver, &target->gauge, horizon, error);
}

odl_status odl_own_run_horizon(odl_audit_target *target, odl_error *error) {
    /* Between two times there is nowhere to restart, and a callback's calls are dear. */
    if (isfinite(target->horizon) || (target->runs && target->runs->time_count <= 2))
        return ODL_OK;
    if (!odl_target_solution(target))
        return odl_gap_horizon(&target->own, &target->solver, &target->gauge, &target->horizon,
                               error);
    ODL_TRY(horizon_at(target, ROUGH_RTOL, &target->horizon, error));
    return isfinite(target->horizon) ? horizon_at(target, FINE_RTOL, &target->horizon, error)
                                     : ODL_OK;
}
