/* A field that was trained elsewhere, under the audit or the lock: the slope of a model that has
 * nothing else. */
#include "audit/target.h"
#include "base/error.h"
#include "batch/tensors.h"
#include "predict/lock.h"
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
    if (runs->graph)
        return ODL_OK;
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

/* With a break at each of the first `count` stops. A graph's one input is time. */
static const odl_signal *signal_for(const odl_ode_runs *runs, size_t count,
                                    const odl_trajectory *run, odl_arena *arena) {
    odl_signal *signal = odl_signal_of_stops(run, runs->stops, count, runs->graph != NULL, arena);
    if (signal && runs->graph)
        odl_signal_set_ramp(signal, 0, run->origin, run->mirrored ? -1 : 1);
    return signal;
}

static odl_model *model_of_callback(const odl_ode_runs *runs, const odl_trajectory *run,
                                    odl_arena *arena) {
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
    return odl_model_of_callback(&counted->callback.field, arena);
}

/* Swaps the model's callback for the graph. It stays without names and without a prior. */
static odl_status take_graph(const odl_ode_runs *runs, odl_arena *arena, odl_model *model,
                             odl_error *error) {
    odl_dynamics dynamics;
    ODL_TRY(odl_dynamics_of_trace(runs->graph, arena, &dynamics, error));
    if (dynamics.graph.states != runs->ode->states || runs->ode->inputs > 0 ||
        dynamics.precision != runs->precision)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "the graph has other states, inputs or precision than the runs");
    model->callback = NULL;
    model->graph = dynamics.graph;
    model->slope = dynamics.slope;
    model->parameters = ODL_NEW(arena, double, dynamics.graph.parameters);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    odl_tensors_to_parameters(&dynamics, runs->parameters, model->parameters);
    return ODL_OK;
}

/* The model, and a segment for each start, which is yet to be solved. */
typedef struct whole_runs {
    odl_model *model;
    odl_run run;
    double interval; /* the median */
} whole_runs;

static odl_status lay_out(const odl_ode_runs *runs, int threads, odl_arena *arena,
                          whole_runs *whole, odl_error *error) {
    const size_t count = runs->start_count;
    odl_trajectory trajectory = {.name = runs->ode->name};
    ODL_TRY(check_runs(runs, arena, error));
    ODL_TRY(odl_trajectory_set_times(&trajectory, runs->times, runs->time_count, arena, error));
    if (runs->graph)
        trajectory.signal = signal_for(runs, 0, &trajectory, arena);
    else
        odl_trajectory_set_inputs(&trajectory, runs->ode, arena);
    odl_model *model = model_of_callback(runs, &trajectory, arena);
    *whole = (whole_runs){model,
                          {.model = model,
                           .threads = runs->graph ? threads : 1,
                           .count = count,
                           .segments = ODL_NEW(arena, odl_segment, count),
                           .trajectories = ODL_NEW(arena, odl_trajectory, count)},
                          median_interval(&trajectory, arena)};
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    if (runs->graph)
        ODL_TRY(take_graph(runs, arena, model, error));
    model->precision = runs->solution.precision == ODL_F32 ? ODL_F32 : runs->precision;
    model->solver = runs->solver;
    model->horizon = runs->horizon > 0 ? runs->horizon : INFINITY;
    ODL_TRY(odl_solver_resolve(&model->solver, whole->interval, error));
    for (size_t k = 0; k < count; k++) {
        whole->run.segments[k] = (odl_segment){{k, 0, trajectory.count}, 1};
        whole->run.trajectories[k] = trajectory;
    }
    ODL_TRY(odl_run_allocate(&whole->run, arena, error));
    odl_copy(whole->run.starts, runs->starts, count * runs->ode->states);
    return ODL_OK;
}

odl_status odl_target_of_ode(const odl_ode_runs *runs, const odl_audit_options *options,
                             odl_audit_target *target, odl_error *error) {
    odl_arena *arena = &target->arena;
    whole_runs whole;
    ODL_TRY(lay_out(runs, options->threads, arena, &whole, error));
    target->model = whole.model;
    target->own = whole.run;
    target->interval = whole.interval;
    target->options = options;
    target->runs = runs;
    target->pools = (odl_pools){runs->output_count, runs->output_of_state};
    if (runs->stop_count > 0)
        target->stops = signal_for(runs, runs->stop_count, whole.run.trajectories, arena);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    return odl_target_cut(target, error);
}

odl_status odl_check_ode_solver(const odl_ode_runs *runs, const odl_solver *asked,
                                odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    whole_runs whole;
    if (runs->output_count == 0 || !runs->output_names)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "the lock needs outputs with names");
    ODL_TRY(lay_out(runs, 1, &arena, &whole, error));
    whole.model->columns.states = runs->output_names;
    return odl_lock_solve(&whole.run, (odl_pools){runs->output_count, runs->output_of_state},
                          &(odl_predict_options){.solver = *asked}, whole.interval,
                          &(odl_run_notes){0}, error);
}
