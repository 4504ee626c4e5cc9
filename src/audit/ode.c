/* A callback as the target of an audit: the slope of a model that has no graph. */
#include "audit/target.h"
#include "base/error.h"
#include "solver/times.h"
#include "system/callback.h"

#include <float.h>

typedef struct counted_field {
    odl_callback_field callback;
    size_t evaluations;
} counted_field;

static odl_status check_outputs(const odl_ode_runs *runs, odl_arena *arena, odl_error *error) {
    const size_t n = runs->ode->states;
    bool *is_used = ODL_NEW(arena, bool, n);
    if (!is_used)
        return ODL_OUT_OF_MEMORY(error);
    size_t used = 0, i = 0;
    for (; i < n && runs->output_of_state[i] < odl_min(runs->output_count, n); i++) {
        used += !is_used[runs->output_of_state[i]];
        is_used[runs->output_of_state[i]] = true;
    }
    if (i < n || used < runs->output_count)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "each state needs one of the outputs, and each output a state");
    return ODL_OK;
}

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
    if (runs->stop_count > 0 &&
        (runs->ode->inputs > 0 || !odl_all_finite(runs->stops, runs->stop_count)))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "stops must be finite, and are for an ODE without sampled inputs");
    if (runs->output_count > 0)
        ODL_TRY(check_outputs(runs, arena, error));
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

/* A signal of no inputs, whose breaks are the stops within the run. */
static const odl_signal *signal_of_stops(const odl_ode_runs *runs, const odl_trajectory *run,
                                         odl_arena *arena) {
    odl_signal *signal = ODL_NEW(arena, odl_signal, 1);
    double *starts = ODL_NEW(arena, double, runs->stop_count + 2);
    if (arena->failed || runs->stop_count == 0)
        return NULL;
    for (size_t s = 0; s < runs->stop_count; s++)
        starts[s + 1] = (run->mirrored ? -1 : 1) * (runs->stops[s] - run->origin);
    odl_sort(starts + 1, runs->stop_count);
    /* Stops that differ by the rounding of float32 are one, or they would leave slivers of steps.
     */
    const double span = odl_trajectory_span(run), least = FLT_EPSILON;
    size_t pieces = 1;
    for (size_t s = 1; s <= runs->stop_count; s++)
        if (starts[s] > starts[pieces - 1] * (1 + least) && starts[s] < span * (1 - least))
            starts[pieces++] = starts[s];
    starts[pieces] = INFINITY;
    *signal = (odl_signal){.pieces = pieces, .starts = starts};
    return signal;
}

static odl_model *model_of(const odl_ode_runs *runs, const odl_trajectory *run, odl_arena *arena) {
    counted_field *counted = ODL_NEW(arena, counted_field, 1);
    if (!counted)
        return NULL;
    /* Fixed steps are among the trials, and they finish the last step. */
    const double direction = run->mirrored ? -1 : 1;
    counted->callback = (odl_callback_field){.field = odl_callback_describe(runs->ode),
                                             .ode = runs->ode,
                                             .origin = run->origin,
                                             .direction = direction,
                                             .last_time = direction * INFINITY,
                                             .evaluations = &counted->evaluations};
    if (runs->precision == ODL_F32)
        counted->callback.field.rounding = FLT_EPSILON;
    odl_model *model = odl_model_of_callback(&counted->callback.field, arena);
    if (!model)
        return NULL;
    model->precision = runs->solution.precision == ODL_F32 ? ODL_F32 : runs->precision;
    model->solver = runs->solver;
    model->horizon = runs->horizon > 0 ? runs->horizon : INFINITY;
    return model;
}

odl_status odl_target_of_ode(const odl_ode_runs *runs, const odl_audit_options *options,
                             odl_audit_target *target, odl_error *error) {
    odl_arena *arena = &target->arena;
    const size_t count = runs->start_count;
    odl_trajectory trajectory = {.name = runs->ode->name};
    ODL_TRY(check_runs(runs, arena, error));
    ODL_TRY(odl_trajectory_set_times(&trajectory, runs->times, runs->time_count, arena, error));
    odl_trajectory_set_inputs(&trajectory, runs->ode, arena);
    odl_model *model = model_of(runs, &trajectory, arena);
    target->model = model;
    target->options = options;
    target->runs = runs;
    target->stops = signal_of_stops(runs, &trajectory, arena);
    target->pools = (odl_pools){runs->output_count, runs->output_of_state};
    target->interval = median_interval(&trajectory, arena);
    odl_run *run = &target->own;
    *run = (odl_run){.model = model,
                     .threads = 1,
                     .count = count,
                     .segments = ODL_NEW(arena, odl_segment, count),
                     .trajectories = ODL_NEW(arena, odl_trajectory, count)};
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_solver_resolve(&model->solver, target->interval, error));
    for (size_t k = 0; k < count; k++) {
        run->segments[k] = (odl_segment){{k, 0, trajectory.count}, 1};
        run->trajectories[k] = trajectory;
    }
    ODL_TRY(odl_run_allocate(run, arena, error));
    odl_copy(run->starts, runs->starts, count * runs->ode->states);
    return odl_target_cut(target, error);
}
