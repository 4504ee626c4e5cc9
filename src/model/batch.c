/* The driver on a caller's weights. */
#include <odelock/batch.h>

#include "base/error.h"
#include "base/numbers.h"
#include "field/mlp.h"
#include "solver/times.h"

/* Of starts times parameters. Below this, waking a thread costs more than it saves. */
enum { LEAST_WORK_FOR_THREADS = 1 << 15 };

/* A driver, which is planned for one number of starts. */
typedef struct pass {
    odl_arena arena;
    size_t count;
    odl_driver *driver;
    odl_trajectory *trajectories; /* [count] */
} pass;

struct odl_batch {
    odl_arena arena; /* owns the batch itself, but not its passes */
    odl_solver solver;
    int threads;
    odl_mlp *mlp;
    size_t *places; /* [parameters]: where the layout has each of the caller's */
    double *packed; /* [parameters] in the layout's order: the weights, or their gradient */
    pass forward, backward;
};

odl_batch_options odl_batch_defaults(void) {
    return (odl_batch_options){.solver = odl_solver_defaults()};
}

static void place_matrix(const odl_layer *layer, size_t *places) {
    for (size_t out = 0; out < layer->out; out++)
        for (size_t in = 0; in < layer->in; in++)
            places[layer->weights + out * layer->in + in] = odl_weight_at(layer, out, in);
}

/* The two orders differ only within a matrix. */
static void place_parameters(const odl_layout *layout, size_t *places) {
    for (size_t p = 0; p < layout->parameters; p++)
        places[p] = p;
    for (size_t l = 0; l < layout->depth; l++)
        place_matrix(&layout->layers[l], places);
    if (layout->network.linear_term)
        place_matrix(&layout->linear, places);
}

odl_status odl_batch_create(const odl_batch_options *options, odl_batch **batch, odl_error *error) {
    odl_batch made = {.solver = options->solver, .threads = options->threads};
    odl_layout layout;
    *batch = NULL;
    ODL_TRY(odl_layout_init(&layout, &options->network, options->states, 0, error));
    ODL_TRY(odl_solver_resolve(&made.solver, 0, error));
    odl_batch *home = ODL_NEW(&made.arena, odl_batch, 1);
    made.mlp = odl_mlp_create(&layout, &made.arena);
    made.places = ODL_NEW(&made.arena, size_t, layout.parameters);
    made.packed = ODL_NEW(&made.arena, double, layout.parameters);
    if (made.arena.failed) {
        odl_arena_release(&made.arena);
        return ODL_OUT_OF_MEMORY(error);
    }
    place_parameters(&layout, made.places);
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

size_t odl_batch_parameters(const odl_batch *batch) {
    return batch->mlp->field.parameters;
}

static odl_status plan(const odl_batch *batch, pass *planned, size_t count, odl_error *error) {
    if (planned->count == count)
        return ODL_OK;
    odl_arena_release(&planned->arena);
    *planned = (pass){0};
    const bool small = count * odl_batch_parameters(batch) < LEAST_WORK_FOR_THREADS;
    const odl_driver_options options = {
        .solver = batch->solver,
        .derivatives = planned == &batch->backward ? ODL_GRADIENT : ODL_NO_DERIVATIVES,
        .batch = count,
        .threads = small ? 1 : batch->threads};
    planned->trajectories = ODL_NEW(&planned->arena, odl_trajectory, count);
    ODL_TRY(
        odl_driver_create(&batch->mlp->field, &options, &planned->arena, &planned->driver, error));
    planned->count = count;
    return ODL_OK;
}

static odl_status check(const odl_batch *batch, const odl_batch_problem *problem,
                        odl_error *error) {
    if (problem->start_count == 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a batch needs at least one start state");
    if (problem->time_count > ODL_MAX_ROWS / problem->start_count)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "a batch may have at most %d outputs in all",
                        ODL_MAX_ROWS);
    if (!odl_all_finite(problem->starts, problem->start_count * batch->mlp->field.states))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a start state is not finite");
    if (!odl_all_finite(problem->parameters, odl_batch_parameters(batch)))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "some weights are not finite");
    return ODL_OK;
}

/* Leaves the trajectories without outputs. Their times live in `arena`. */
static odl_status prepare(odl_batch *batch, pass *prepared, const odl_batch_problem *problem,
                          odl_arena *arena, odl_error *error) {
    odl_trajectory trajectory = {0};
    ODL_TRY(check(batch, problem, error));
    ODL_TRY(
        odl_trajectory_set_times(&trajectory, problem->times, problem->time_count, arena, error));
    ODL_TRY(plan(batch, prepared, problem->start_count, error));
    for (size_t k = 0; k < prepared->count; k++) {
        trajectory.start = problem->starts + k * batch->mlp->field.states;
        prepared->trajectories[k] = trajectory;
    }
    for (size_t p = 0; p < odl_batch_parameters(batch); p++)
        batch->packed[batch->places[p]] = problem->parameters[p];
    odl_mlp_set(batch->mlp, batch->packed, trajectory.mirrored ? -1 : 1);
    return ODL_OK;
}

/* Adds to the driver's message which start it is about. */
static odl_status blame_start(const pass *run, odl_status status, odl_error *error) {
    for (size_t k = 0; status != ODL_OK && error && k < run->count; k++)
        if (run->trajectories[k].status != ODL_OK)
            return ODL_FAIL(error, status, "start %zu: %s", k, error->message);
    return status;
}

odl_status odl_batch_solve(odl_batch *batch, const odl_batch_problem *problem, double *outputs,
                           odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    pass *run = &batch->forward;
    ODL_TRY(prepare(batch, run, problem, &arena, error));
    const size_t cells = problem->time_count * batch->mlp->field.states;
    for (size_t k = 0; k < run->count; k++)
        run->trajectories[k].outputs = outputs + k * cells;
    return blame_start(run, odl_driver_solve(run->driver, run->trajectories, run->count, error),
                       error);
}

/* The caller has the loss, and its adjoints are in place already. */
static double no_loss(void *context, size_t index, const odl_trajectory *trajectory) {
    (void)context, (void)index, (void)trajectory;
    return 0;
}

odl_status odl_batch_pull_back(odl_batch *batch, const odl_batch_problem *problem,
                               const double *by_outputs, double *by_parameters, double *by_starts,
                               odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    pass *run = &batch->backward;
    ODL_TRY(prepare(batch, run, problem, &arena, error));
    const size_t states = batch->mlp->field.states, cells = problem->time_count * states;
    double *outputs = ODL_NEW(&arena, double, (run->count * cells));
    double *adjoints = odl_arena_copy(&arena, by_outputs, run->count * cells, sizeof(double));
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t k = 0; k < run->count; k++) {
        run->trajectories[k].outputs = outputs + k * cells;
        run->trajectories[k].output_adjoints = adjoints + k * cells;
        run->trajectories[k].start_adjoint = by_starts + k * states;
    }
    double loss = 0;
    const odl_status status = odl_driver_gradient(run->driver, run->trajectories, run->count,
                                                  no_loss, NULL, &loss, batch->packed, error);
    ODL_TRY(blame_start(run, status, error));
    for (size_t p = 0; p < odl_batch_parameters(batch); p++)
        by_parameters[p] = batch->packed[batch->places[p]];
    return ODL_OK;
}
