/* The driver on a caller's tensors, for a network or a graph. */
#include <odelock/batch.h>

#include "base/error.h"
#include "base/numbers.h"
#include "batch/tensors.h"
#include "batch/timetable.h"
#include "model/architecture.h"
#include "solver/rows.h"

/* Of starts times parameters. Below this, waking a thread costs more than it saves. */
enum { LEAST_WORK_FOR_THREADS = 1 << 15 };

/* A driver and its arrays, for one number of starts and up to so many rows of each. */
typedef struct pass {
    odl_arena arena;
    size_t start_count, most_rows;
    odl_driver *driver;
    odl_trajectory *trajectories;    /* [start_count] */
    double *starts, *start_adjoints; /* [start_count][states] */
    odl_row_store rows;
} pass;

struct odl_batch {
    odl_arena arena; /* owns the batch itself, but not its passes */
    odl_dynamics dynamics;
    odl_solver solver;
    odl_step_rules rules;
    int threads;
    odl_system system;
    double *flat; /* [dynamics.graph.parameters]: the weights, or their gradient */
    pass forward, backward;

    /* Of the latest problem. */
    odl_arena problem_arena;
    odl_timetable timetable;
    uint64_t ticket; /* counts the problems */
};

odl_batch_options odl_batch_defaults(void) {
    return (odl_batch_options){.solver = odl_solver_defaults()};
}

static odl_status build_dynamics(const odl_batch_options *options, odl_arena *arena,
                                 odl_dynamics *dynamics, odl_error *error) {
    if (options->graph)
        return odl_dynamics_of_trace(options->graph, arena, dynamics, error);
    if (options->network.linear_term)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a batch's network cannot have a linear term");
    const odl_architecture architecture = {.states = options->states, .network = options->network};
    return odl_architecture_dynamics(&architecture, 0, 0, arena, dynamics, error);
}

odl_status odl_batch_create(const odl_batch_options *options, odl_batch **batch, odl_error *error) {
    odl_batch made = {.solver = options->solver, .threads = options->threads};
    const odl_graph *graph = &made.dynamics.graph;
    *batch = NULL;
    ODL_SCOPED_ARENA(arena);
    ODL_TRY(build_dynamics(options, &arena, &made.dynamics, error));
    ODL_TRY(odl_solver_resolve(&made.solver, 0, error));
    ODL_TRY(odl_step_rules_copy(options->rules, graph->states, &arena, &made.rules, error));
    made.system = odl_dynamics_system(&made.dynamics, &arena);
    made.flat = ODL_NEW(&arena, double, graph->parameters);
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
    odl_arena_release(&batch->problem_arena);
    odl_arena_release(&batch->arena);
}

static odl_status plan(const odl_batch *batch, pass *run, size_t starts, size_t rows,
                       odl_error *error) {
    if (run->start_count == starts && run->most_rows >= rows)
        return ODL_OK;
    odl_arena_release(&run->arena);
    *run = (pass){0};
    const bool backward = run == &batch->backward;
    const size_t states = batch->dynamics.graph.states;
    run->trajectories = ODL_NEW(&run->arena, odl_trajectory, starts);
    run->starts = ODL_NEW(&run->arena, double, (starts * states));
    run->start_adjoints = backward ? ODL_NEW(&run->arena, double, (starts * states)) : NULL;
    run->rows = odl_row_store_create(starts * rows, states, 0, backward, &run->arena);
    const bool small = starts * batch->dynamics.graph.parameters < LEAST_WORK_FOR_THREADS;
    const odl_driver_options options = {.solver = batch->solver,
                                        .derivatives = backward ? ODL_GRADIENT : ODL_NO_DERIVATIVES,
                                        .batch = starts,
                                        .threads = small ? 1 : batch->threads,
                                        .most_chunks = small,
                                        .rules = batch->rules,
                                        .keeps_tapes = backward,
                                        .steps_suit_gradient = backward};
    ODL_TRY(odl_driver_create(&batch->system, &options, &run->arena, &run->driver, error));
    run->start_count = starts;
    run->most_rows = rows;
    return ODL_OK;
}

static void set_trajectories(pass *run, odl_trajectory each, size_t states) {
    for (size_t k = 0; k < run->start_count; k++) {
        each.start = run->starts + k * states;
        each.start_adjoint = run->start_adjoints ? run->start_adjoints + k * states : NULL;
        odl_row_store_lend(&run->rows, k * each.count, &each);
        run->trajectories[k] = each;
    }
}

/* A scalar may be infinite, as the bound of a min or a max. */
static bool weights_are_finite(const odl_graph *graph, const double *parameters) {
    bool finite = true;
    for (const odl_call *call = graph->calls; call < graph->calls + graph->call_count; call++)
        finite &= odl_all_finite(parameters + call->first_parameter, call->parameters);
    return finite;
}

static odl_status prepare(odl_batch *batch, pass *run, const odl_batch_problem *problem,
                          odl_error *error) {
    const odl_graph *graph = &batch->dynamics.graph;
    const odl_precision precision = batch->dynamics.precision;
    odl_timetable *timetable = &batch->timetable;
    odl_arena *arena = &batch->problem_arena;
    odl_arena_release(arena);
    batch->ticket++;
    ODL_TRY(odl_timetable_create(problem, &batch->solver, precision, arena, timetable, error));
    ODL_TRY(plan(batch, run, problem->start_count, timetable->run.count, error));
    const size_t cells = run->start_count * graph->states;
    odl_tensor_read(problem->starts, precision, 0, cells, 1, run->starts);
    odl_tensors_to_parameters(&batch->dynamics, problem->parameters, batch->flat);
    if (!odl_all_finite(run->starts, cells))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a start state is not finite");
    if (!weights_are_finite(graph, batch->flat))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "some weights are not finite");
    set_trajectories(run, timetable->run, graph->states);
    odl_system_set(&batch->system, batch->flat, timetable->run.mirrored ? -1 : 1);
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
    pass *run = problem->ticket ? &batch->backward : &batch->forward;
    ODL_TRY(prepare(batch, run, problem, error));
    const odl_status status =
        odl_driver_solve(run->driver, run->trajectories, run->start_count, error);
    ODL_TRY(blame_start(run, status, error));
    odl_timetable_write(&batch->timetable, run->start_count, run->rows.state_count,
                        run->rows.states, outputs);
    if (problem->ticket)
        *problem->ticket = batch->ticket;
    return ODL_OK;
}

odl_status odl_batch_pull_back(odl_batch *batch, const odl_batch_problem *problem,
                               const void *by_outputs, void *const *by_parameters, void *by_starts,
                               odl_error *error) {
    pass *run = &batch->backward;
    const bool holds = problem->ticket && *problem->ticket == batch->ticket && batch->ticket > 0;
    if (!holds)
        ODL_TRY(prepare(batch, run, problem, error));
    const size_t starts = run->start_count, states = run->rows.state_count;
    odl_timetable_read_adjoints(&batch->timetable, starts, states, by_outputs,
                                run->rows.state_adjoints);
    const odl_status status =
        holds ? odl_driver_pull_back(run->driver, run->trajectories, starts, batch->flat, error)
              : odl_driver_gradient(run->driver, run->trajectories, starts, odl_keep_adjoints, NULL,
                                    &(double){0}, batch->flat, error);
    batch->ticket += status != ODL_OK; /* a tile that was cancelled stays so */
    ODL_TRY(blame_start(run, status, error));
    odl_tensor_write(run->start_adjoints, 1, starts * states, by_starts, batch->dynamics.precision,
                     0);
    odl_parameters_to_tensors(&batch->dynamics, batch->flat, by_parameters);
    return ODL_OK;
}
