/* The driver on a caller's tensors. */
#include <odelock/batch.h>

#include "base/error.h"
#include "base/numbers.h"
#include "model/architecture.h"
#include "solver/times.h"
#include "system/graph_field.h"

#include <float.h>

/* Of starts times parameters. Below this, waking a thread costs more than it saves. */
enum { LEAST_WORK_FOR_THREADS = 1 << 15 };

/* A driver and its arrays, for one size of problem. */
typedef struct pass {
    odl_arena arena;
    size_t start_count, time_count;
    odl_driver *driver;
    odl_trajectory *trajectories;      /* [start_count] */
    double *times;                     /* [time_count] */
    double *starts, *start_adjoints;   /* [start_count][states] */
    double *outputs, *output_adjoints; /* [start_count][time_count][states] */
} pass;

struct odl_batch {
    odl_arena arena; /* owns the batch itself, but not its passes */
    odl_dynamics dynamics;
    odl_solver solver;
    int threads;
    odl_system system;
    double *flat; /* [dynamics.graph.parameters]: the weights, or their gradient */
    pass forward, backward;
};

odl_batch_options odl_batch_defaults(void) {
    return (odl_batch_options){.solver = odl_solver_defaults()};
}

odl_status odl_batch_create(const odl_batch_options *options, odl_batch **batch, odl_error *error) {
    odl_batch made = {.solver = options->solver, .threads = options->threads};
    *batch = NULL;
    if (options->network.linear_term)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a batch's network cannot have a linear term");
    ODL_SCOPED_ARENA(arena);
    const odl_architecture architecture = {.states = options->states, .network = options->network};
    ODL_TRY(odl_architecture_dynamics(&architecture, 0, 0, &arena, &made.dynamics, error));
    ODL_TRY(odl_solver_resolve(&made.solver, 0, error));
    const odl_dynamics *dynamics = &made.dynamics;
    made.system.slope =
        odl_graph_field(&dynamics->graph, dynamics->slope, dynamics->precision, &arena);
    made.flat = ODL_NEW(&arena, double, dynamics->graph.parameters);
    odl_batch *home = ODL_NEW(&arena, odl_batch, 1);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    made.arena = arena;
    arena = (odl_arena){0};
    *home = made;
    *batch = home;
    return ODL_OK;
}

void odl_batch_free(odl_batch *batch) {
    if (!batch)
        return;
    odl_arena_release(&batch->forward.arena);
    odl_arena_release(&batch->backward.arena);
    odl_arena_release(&batch->arena);
}

/* Our doubles, in the order of one of the caller's row-major tensors. */
typedef struct view {
    double *values;
    odl_precision precision; /* of the tensor */
    size_t sizes[3], strides[3];
} view;

static view vector_view(double *values, odl_precision precision, size_t count) {
    return (view){values, precision, {1, 1, count}, {0, 0, 1}};
}

static view parameter_view(const odl_batch *batch, size_t index) {
    const odl_parameter_block *block = &batch->dynamics.graph.blocks[index];
    if (block->rank == 1)
        return vector_view(batch->flat + block->first, batch->dynamics.precision, block->rows);
    return (view){batch->flat + block->first,
                  batch->dynamics.precision,
                  {1, block->rows, block->columns},
                  {0, block->row_stride, block->column_stride}};
}

static view starts_view(const odl_batch *batch, const pass *run, double *starts) {
    return vector_view(starts, batch->dynamics.precision,
                       run->start_count * batch->dynamics.graph.states);
}

static view outputs_view(const odl_batch *batch, const pass *run, double *outputs) {
    const size_t states = batch->dynamics.graph.states;
    return (view){outputs,
                  batch->dynamics.precision,
                  {run->time_count, run->start_count, states},
                  {states, run->time_count * states, 1}};
}

/* A tensor that is NULL reads as zeros. */
static void read_tensor(const void *tensor, view to) {
    const float *floats = tensor;
    const double *doubles = tensor;
    for (size_t i = 0, cell = 0; i < to.sizes[0]; i++)
        for (size_t j = 0; j < to.sizes[1]; j++)
            for (size_t k = 0; k < to.sizes[2]; k++, cell++)
                to.values[i * to.strides[0] + j * to.strides[1] + k * to.strides[2]] =
                    !tensor                   ? 0
                    : to.precision == ODL_F32 ? floats[cell]
                                              : doubles[cell];
}

static void write_tensor(view from, void *tensor) {
    for (size_t i = 0, cell = 0; tensor && i < from.sizes[0]; i++) {
        for (size_t j = 0; j < from.sizes[1]; j++) {
            const double *row = from.values + i * from.strides[0] + j * from.strides[1];
            for (size_t k = 0; k < from.sizes[2]; k++, cell++)
                if (from.precision == ODL_F32)
                    ((float *)tensor)[cell] = (float)row[k * from.strides[2]];
                else
                    ((double *)tensor)[cell] = row[k * from.strides[2]];
        }
    }
}

static odl_status plan(const odl_batch *batch, pass *run, size_t starts, size_t times,
                       odl_error *error) {
    if (starts == 0 || times == 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a batch needs at least one start and one time");
    if (times > ODL_MAX_ROWS / starts)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "a batch may have at most %d outputs in all",
                        ODL_MAX_ROWS);
    if (run->start_count == starts && run->time_count == times)
        return ODL_OK;
    odl_arena_release(&run->arena);
    *run = (pass){0};
    const bool backward = run == &batch->backward;
    const size_t cells = starts * batch->dynamics.graph.states;
    run->trajectories = ODL_NEW(&run->arena, odl_trajectory, starts);
    run->times = ODL_NEW(&run->arena, double, times);
    run->starts = ODL_NEW(&run->arena, double, cells);
    run->outputs = ODL_NEW(&run->arena, double, (times * cells));
    if (backward) {
        run->start_adjoints = ODL_NEW(&run->arena, double, cells);
        run->output_adjoints = ODL_NEW(&run->arena, double, (times * cells));
    }
    const bool small = starts * batch->dynamics.graph.parameters < LEAST_WORK_FOR_THREADS;
    const odl_driver_options options = {.solver = batch->solver,
                                        .derivatives = backward ? ODL_GRADIENT : ODL_NO_DERIVATIVES,
                                        .batch = starts,
                                        .threads = small ? 1 : batch->threads};
    ODL_TRY(odl_driver_create(&batch->system, &options, &run->arena, &run->driver, error));
    run->start_count = starts;
    run->time_count = times;
    return ODL_OK;
}

/* Off the grid, each output would cost a side step. No time moves by more than a sliver of a step,
 * however large it is and so however coarse. */
static void snap_to_grid(odl_trajectory *trajectory, double step, double *snapped) {
    for (size_t i = 0; i < trajectory->count; i++) {
        const double time = trajectory->times[i], nearest = step * round(time / step);
        const double rounding = 2 * FLT_EPSILON * (fabs(trajectory->origin) + nearest);
        snapped[i] = fabs(time - nearest) <= odl_smaller(rounding, 1e-3 * step) ? nearest : time;
    }
    trajectory->times = snapped;
}

static void set_trajectories(pass *run, odl_trajectory each, size_t states) {
    for (size_t k = 0; k < run->start_count; k++) {
        const size_t start = k * states, outputs = start * run->time_count;
        each.start = run->starts + start;
        each.states = run->outputs + outputs;
        if (run->start_adjoints) {
            each.start_adjoint = run->start_adjoints + start;
            each.state_adjoints = run->output_adjoints + outputs;
        }
        run->trajectories[k] = each;
    }
}

/* The trajectories' times may live in `arena`. */
static odl_status prepare(odl_batch *batch, pass *run, const odl_batch_problem *problem,
                          odl_arena *arena, odl_error *error) {
    const odl_graph *graph = &batch->dynamics.graph;
    ODL_TRY(plan(batch, run, problem->start_count, problem->time_count, error));
    read_tensor(problem->times, vector_view(run->times, problem->time_precision, run->time_count));
    read_tensor(problem->starts, starts_view(batch, run, run->starts));
    for (size_t p = 0; p < graph->block_count; p++)
        read_tensor(problem->parameters[p], parameter_view(batch, p));
    if (!odl_all_finite(run->starts, run->start_count * graph->states))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a start state is not finite");
    if (!odl_all_finite(batch->flat, graph->parameters))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "some weights are not finite");

    odl_trajectory each = {0};
    ODL_TRY(odl_trajectory_set_times(&each, run->times, run->time_count, arena, error));
    if (batch->solver.step > 0 && problem->time_precision == ODL_F32)
        snap_to_grid(&each, batch->solver.step, run->times);
    set_trajectories(run, each, graph->states);
    odl_system_set(&batch->system, batch->flat, each.mirrored ? -1 : 1);
    return ODL_OK;
}

/* Adds to the driver's message which start it is about. */
static odl_status blame_start(const pass *run, odl_status status, odl_error *error) {
    for (size_t k = 0; status != ODL_OK && error && k < run->start_count; k++)
        if (run->trajectories[k].status != ODL_OK)
            return ODL_FAIL(error, status, "start %zu: %s", k, error->message);
    return status;
}

odl_status odl_batch_solve(odl_batch *batch, const odl_batch_problem *problem, void *outputs,
                           odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    pass *run = &batch->forward;
    ODL_TRY(prepare(batch, run, problem, &arena, error));
    const odl_status status =
        odl_driver_solve(run->driver, run->trajectories, run->start_count, error);
    ODL_TRY(blame_start(run, status, error));
    write_tensor(outputs_view(batch, run, run->outputs), outputs);
    return ODL_OK;
}

/* The caller has the loss, and its adjoints are in place already. */
static double no_loss(void *context, size_t index, const odl_trajectory *trajectory) {
    (void)context, (void)index, (void)trajectory;
    return 0;
}

odl_status odl_batch_pull_back(odl_batch *batch, const odl_batch_problem *problem,
                               const void *by_outputs, void *const *by_parameters, void *by_starts,
                               odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    pass *run = &batch->backward;
    ODL_TRY(prepare(batch, run, problem, &arena, error));
    read_tensor(by_outputs, outputs_view(batch, run, run->output_adjoints));
    double loss = 0;
    const odl_status status = odl_driver_gradient(run->driver, run->trajectories, run->start_count,
                                                  no_loss, NULL, &loss, batch->flat, error);
    ODL_TRY(blame_start(run, status, error));
    write_tensor(starts_view(batch, run, run->start_adjoints), by_starts);
    for (size_t p = 0; p < batch->dynamics.graph.block_count; p++)
        write_tensor(parameter_view(batch, p), by_parameters[p]);
    return ODL_OK;
}
