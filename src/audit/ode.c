/* A callback as the target of an audit: the slope of a model that has no graph. */
#include "audit/target.h"
#include "base/error.h"
#include "solver/times.h"
#include "system/callback.h"

typedef struct counted_field {
    odl_callback_field callback;
    size_t evaluations;
} counted_field;

static odl_status check_runs(const odl_ode_runs *runs, odl_arena *arena, odl_error *error) {
    if (runs->start_count == 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "an audit needs a start state");
    if (!(runs->horizon >= 0))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "the horizon must be positive");
    if (runs->time_count > ODL_MAX_ROWS / runs->start_count)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "the runs may have at most %d rows together",
                        ODL_MAX_ROWS);
    if (!odl_all_finite(runs->starts, runs->start_count * runs->ode->states))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a start state is not finite");
    /* A solve that goes nowhere checks the rest. */
    double *unread = ODL_NEW(arena, double, runs->ode->states);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    return odl_solve(runs->ode, &(odl_solver){0}, runs->starts, runs->times,
                     odl_min(runs->time_count, 1), unread, NULL, error);
}

/* Between distinct times; 0 if there are none. */
static double median_interval(const odl_trajectory *trajectory, odl_arena *arena) {
    double *intervals = ODL_NEW(arena, double, trajectory->count);
    size_t count = 0;
    for (size_t o = 1; intervals && o < trajectory->count; o++)
        if (trajectory->times[o] > trajectory->times[o - 1])
            intervals[count++] = trajectory->times[o] - trajectory->times[o - 1];
    return count > 0 ? odl_quantile(intervals, count, 0.5) : 0;
}

odl_status odl_target_of_ode(const odl_ode_runs *runs, const odl_audit_options *options,
                             odl_audit_target *target, odl_error *error) {
    odl_arena *arena = &target->arena;
    const odl_ode *ode = runs->ode;
    const size_t n = ode->states, count = runs->start_count;
    odl_trajectory trajectory = {.name = ode->name};
    odl_solver solver = runs->solver;
    ODL_TRY(check_runs(runs, arena, error));
    ODL_TRY(odl_trajectory_set_times(&trajectory, runs->times, runs->time_count, arena, error));
    odl_trajectory_set_inputs(&trajectory, ode, arena);
    target->interval = median_interval(&trajectory, arena);
    counted_field *in = ODL_NEW(arena, counted_field, 1);
    const char **names = ODL_NEW(arena, const char *, n);
    odl_run *run = &target->own;
    *run = (odl_run){.threads = 1,
                     .count = count,
                     .segments = ODL_NEW(arena, odl_segment, count),
                     .trajectories = ODL_NEW(arena, odl_trajectory, count)};
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_solver_resolve(&solver, target->interval, error));

    ODL_TRY(odl_model_create(&(odl_columns){.states = names, .state_count = n},
                             &(odl_dynamics){.graph = {n, ode->inputs}}, &target->of_callback,
                             error));
    odl_model *model = target->of_callback;
    model->solver = solver;
    model->horizon = runs->horizon > 0 ? runs->horizon : INFINITY;
    /* Fixed steps are among the trials, and they finish the last step. */
    const double direction = trajectory.mirrored ? -1 : 1;
    in->callback = (odl_callback_field){.field = odl_callback_describe(ode),
                                        .ode = ode,
                                        .origin = trajectory.origin,
                                        .direction = direction,
                                        .last_time = direction * INFINITY,
                                        .evaluations = &in->evaluations};
    target->model = run->model = model;
    model->callback = &in->callback.field;
    for (size_t k = 0; k < count; k++) {
        run->segments[k] = (odl_segment){{k, 0, trajectory.count}, 1};
        run->trajectories[k] = trajectory;
    }
    ODL_TRY(odl_run_allocate(run, arena, error));
    odl_copy(run->starts, runs->starts, count * n);
    return odl_target_cut(target, options, error);
}
