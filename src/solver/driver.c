/* Cutting a batch into tiles, and tiles into chunks for the threads. Both depend on the size of the
 * batch alone, which is why the number of threads changes no result. */
#include "solver/driver.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/watch.h"
#include "solver/failure.h"
#include "solver/rerun.h"
#include "solver/reverse.h"
#include "solver/step_tangent.h"

enum {
    MOST_VECTORS = 4,     /* across a tile: the width of the matrix product's register block */
    FEWEST_FOR_LANES = 4, /* trajectories; fewer run faster alone */
    DEFAULT_CHUNKS = 64,
    GRADIENT_BYTES = 64 << 20, /* for the sums of all chunks */
    DEFAULT_TAPE_BYTES = 32 << 20,
};

typedef struct worker {
    odl_integrator integrator;
    double *adjoints;
    odl_tangents tangents;
    odl_step_tangents *step_tangents; /* NULL if they cannot serve */
    odl_output_map *output_map;       /* NULL if the system has none */
    bool holds_tape;                  /* all of its one tile's, from the latest solve */
} worker;

struct odl_driver {
    odl_system system;
    odl_scheme scheme;
    size_t lanes, per_tile, tiles, chunks;
    size_t threads;
    bool keeps_tapes, repeats_batch;
    worker **workers; /* one for each thread, or for each tile if their tapes are kept */
    size_t sums_stride;
    double *sums; /* [chunks][sums_stride]: each chunk's gradient, then its loss */
};

/* One call's work. */
typedef struct task {
    odl_driver *driver;
    odl_trajectory *batch;
    size_t count;
    odl_trajectory_loss *loss_of;
    odl_tangent_visitor *visit;
    void *context;
    bool follows_solve; /* of the same batch */
} task;

/* Tiles are as wide as the kernels like, but even in number, so that two threads share them. */
static void plan_tiles(odl_driver *driver, const odl_driver_options *options) {
    const size_t batch = odl_max(options->batch, 1), width = driver->system.slope->width;
    const bool alone =
        width == 1 || (batch < FEWEST_FOR_LANES && options->derivatives != ODL_GRADIENT);
    const size_t vectors = odl_divide_up(batch, width);
    const size_t sharers = vectors == 1 || options->most_chunks == 1 ? 1 : 2;
    const size_t tiles = odl_round_up(odl_divide_up(vectors, MOST_VECTORS), sharers);
    driver->per_tile = alone ? 1 : odl_divide_up(batch, tiles);
    driver->lanes = alone ? 1 : odl_round_up(driver->per_tile, width);
    /* Tangents cost as much in a part of a vector as in a whole one. */
    if (options->derivatives == ODL_ALL_TANGENTS)
        driver->per_tile = driver->lanes;
    driver->tiles = odl_divide_up(batch, driver->per_tile);

    size_t most_chunks = options->most_chunks > 0 ? options->most_chunks : DEFAULT_CHUNKS;
    if (options->derivatives == ODL_GRADIENT) {
        driver->sums_stride = odl_padded(driver->system.slope->parameters + 1);
        most_chunks = odl_min(most_chunks, GRADIENT_BYTES / (driver->sums_stride * sizeof(double)));
    }
    driver->keeps_tapes = options->keeps_tapes && driver->tiles <= ODL_MOST_KEPT_TAPES;
    driver->chunks =
        driver->keeps_tapes ? driver->tiles : odl_min(driver->tiles, odl_max(most_chunks, 2));
}

static worker *create_worker(const odl_driver *driver, const odl_driver_options *options,
                             odl_arena *arena) {
    worker *w = ODL_NEW(arena, worker, 1);
    if (!w)
        return NULL;
    const odl_derivatives derivatives = options->derivatives;
    const size_t tape_bytes = options->tape_bytes > 0 ? options->tape_bytes : DEFAULT_TAPE_BYTES;
    odl_integrator_init(
        &w->integrator, &driver->system, &driver->scheme, driver->lanes,
        (odl_tape_room){derivatives == ODL_NO_DERIVATIVES ? 0 : tape_bytes, options->steps}, arena);
    odl_tile *tile = &w->integrator.tile;
    tile->tape.keeps_inputs =
        driver->keeps_tapes && driver->repeats_batch && odl_rerun_is_possible(tile);
    if (derivatives == ODL_GRADIENT)
        w->adjoints = ODL_NEW(arena, double, (driver->scheme.array_count * tile->bank.stride));
    else if (derivatives != ODL_NO_DERIVATIVES)
        w->tangents = odl_tangents_create(
            tile, derivatives == ODL_ALL_TANGENTS ? driver->system.slope->parameters : 0, arena);
    if (driver->system.outputs)
        w->output_map = odl_output_map_create(driver->system.outputs, &w->tangents, arena);
    if (w->tangents.stride > 0 && !arena->failed)
        w->step_tangents =
            odl_step_tangents_create(tile, &w->tangents, w->output_map, options->observed, arena);
    return w;
}

odl_status odl_driver_create(const odl_system *system, const odl_driver_options *options,
                             odl_arena *arena, odl_driver **driver, odl_error *error) {
    odl_driver *d = *driver = ODL_NEW(arena, odl_driver, 1);
    if (!d)
        return ODL_OUT_OF_MEMORY(error);
    d->system = *system;
    d->repeats_batch = options->repeats_batch;
    odl_scheme_init(&d->scheme, &options->solver);
    d->scheme.rules = options->rules;
    d->scheme.are_pieces = options->are_pieces;
    if (options->steps_suit_gradient)
        odl_scheme_add_neighbours(&d->scheme);
    plan_tiles(d, options);
    d->sums = ODL_NEW(arena, double, (d->chunks * d->sums_stride));
    d->threads = odl_min(odl_worker_count(options->threads), d->chunks);
    const size_t workers = d->keeps_tapes ? d->tiles : d->threads;
    d->workers = ODL_NEW(arena, worker *, workers);
    for (size_t w = 0; !arena->failed && w < workers; w++)
        d->workers[w] = create_worker(d, options, arena);
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

size_t odl_driver_chunks(const odl_driver *driver) {
    return driver->chunks;
}

size_t odl_driver_tangent_stride(const odl_driver *driver) {
    return driver->workers[0]->tangents.stride;
}

static void sweep_backward(const task *t, worker *w, size_t chunk, size_t first, size_t count) {
    const odl_driver *driver = t->driver;
    double *gradient = driver->sums + chunk * driver->sums_stride;
    for (size_t i = first; i < first + count; i++)
        gradient[driver->system.slope->parameters] += t->loss_of(t->context, i, &t->batch[i]);
    if (w->output_map)
        odl_output_map_vjp(w->output_map, t->batch + first, count, gradient);
    odl_reverse_sweep(&w->integrator, w->adjoints, gradient);
}

typedef struct mapped_visit {
    const task *task;
    odl_output_map *output_map;
} mapped_visit;

static void visit_with_outputs(void *context, const odl_tangent *tangent) {
    const mapped_visit *v = context;
    odl_tangent mapped = *tangent;
    mapped.output_rows =
        odl_output_map_tangents(v->output_map, &v->task->batch[tangent->index], tangent);
    v->task->visit(v->task->context, &mapped);
}

static void run_tile(const task *t, worker *w, size_t chunk, size_t first) {
    const size_t count = odl_min(t->driver->per_tile, t->count - first);
    const bool is_solved = t->follows_solve && w->holds_tape;
    const bool all_solved =
        is_solved || (w->holds_tape && t->driver->repeats_batch
                          ? odl_integrate_again(&w->integrator)
                          : odl_integrate(&w->integrator, t->batch + first, count));
    w->holds_tape = t->driver->keeps_tapes && all_solved && !w->integrator.first;
    const odl_tangent place = {.chunk = chunk, .index = first};
    if (w->output_map && !is_solved)
        odl_output_map_evaluate(w->output_map, t->batch + first, count);
    if (t->loss_of && all_solved)
        sweep_backward(t, w, chunk, first, count);
    else if (t->visit && w->step_tangents && odl_step_tangents_suit(&w->integrator))
        odl_step_tangent_sweep(&w->integrator, w->step_tangents, place, t->visit, t->context);
    else if (t->visit && w->output_map)
        odl_tangent_sweep(&w->integrator, &w->tangents, place, visit_with_outputs,
                          &(mapped_visit){t, w->output_map});
    else if (t->visit)
        odl_tangent_sweep(&w->integrator, &w->tangents, place, t->visit, t->context);
}

static void run_chunk(void *context, size_t chunk, size_t worker_index) {
    const task *t = context;
    const odl_driver *driver = t->driver;
    worker *w = driver->workers[driver->keeps_tapes ? chunk : worker_index];
    const bool can_record = w->integrator.tile.tape.on;
    w->integrator.tile.tape.on = t->loss_of || t->visit || driver->keeps_tapes;
    if (t->loss_of)
        odl_fill(driver->sums + chunk * driver->sums_stride, 0, driver->sums_stride);
    const size_t first = chunk * driver->tiles / driver->chunks * driver->per_tile;
    const size_t end = (chunk + 1) * driver->tiles / driver->chunks * driver->per_tile;
    for (size_t i = first; i < odl_min(end, t->count); i += driver->per_tile)
        run_tile(t, w, chunk, i);
    odl_integrator_forget(&w->integrator);
    w->integrator.tile.tape.on = can_record;
}

static odl_status check_step_count(const task *t, odl_error *error) {
    const double step = t->driver->scheme.solver.step;
    for (size_t i = 0; step > 0 && i < t->count; i++) {
        const odl_trajectory *trajectory = &t->batch[i];
        const double last = trajectory->count > 0 ? trajectory->times[trajectory->count - 1] : 0;
        if (!trajectory->grid && last > step * ODL_MAX_STEPS)
            return ODL_FAIL(error, ODL_ERROR_LIMIT,
                            "a step of %g would take %.3g steps, and the limit is %d; take a "
                            "longer step or a shorter run",
                            step, last / step, ODL_MAX_STEPS);
    }
    return ODL_OK;
}

static odl_status run(task t, odl_error *error) {
    ODL_TRY(check_step_count(&t, error));
    odl_parallel_for(t.driver->chunks, t.driver->threads, run_chunk, &t);
    ODL_TRY(odl_check_stop(error));
    for (size_t i = 0; i < t.count; i++)
        if (t.batch[i].status != ODL_OK)
            return odl_explain_failure(&t.batch[i], &t.driver->scheme, error);
    return ODL_OK;
}

odl_status odl_driver_solve(odl_driver *driver, odl_trajectory *batch, size_t count,
                            odl_error *error) {
    return run((task){.driver = driver, .batch = batch, .count = count}, error);
}

double odl_keep_adjoints(void *context, size_t index, const odl_trajectory *trajectory) {
    (void)context, (void)index, (void)trajectory;
    return 0;
}

static odl_status run_for_gradient(task t, double *loss, double *gradient, odl_error *error) {
    const odl_driver *driver = t.driver;
    ODL_TRY(run(t, error));
    const size_t parameters = driver->system.slope->parameters;
    if (gradient)
        odl_copy(gradient, driver->sums, parameters);
    *loss = driver->sums[parameters];
    for (size_t chunk = 1; chunk < driver->chunks; chunk++) {
        const double *sums = driver->sums + chunk * driver->sums_stride;
        odl_add_scaled(gradient, 1, sums, gradient ? parameters : 0);
        *loss += sums[parameters];
    }
    return ODL_OK;
}

odl_status odl_driver_gradient(odl_driver *driver, odl_trajectory *batch, size_t count,
                               odl_trajectory_loss *loss_of, void *context, double *loss,
                               double *gradient, odl_error *error) {
    const task t = {driver, batch, count, .loss_of = loss_of, .context = context};
    return run_for_gradient(t, loss, gradient, error);
}

odl_status odl_driver_pull_back(odl_driver *driver, odl_trajectory *batch, size_t count,
                                double *gradient, odl_error *error) {
    const task t = {driver, batch, count, .loss_of = odl_keep_adjoints, .follows_solve = true};
    return run_for_gradient(t, &(double){0}, gradient, error);
}

odl_status odl_driver_record(odl_driver *driver, odl_trajectory *trajectory,
                             odl_stepwise_sweep *sweep, odl_error *error) {
    worker *w = driver->workers[0];
    ODL_TRY(check_step_count(&(task){.driver = driver, .batch = trajectory, .count = 1}, error));
    w->integrator.has_one_section = true;
    const bool solved = odl_integrate(&w->integrator, trajectory, 1);
    *sweep = (odl_stepwise_sweep){.tile = &w->integrator.tile, .adjoints = w->adjoints};
    ODL_TRY(odl_check_stop(error));
    return solved ? ODL_OK : odl_explain_failure(trajectory, &driver->scheme, error);
}

odl_status odl_driver_tangents(odl_driver *driver, odl_trajectory *batch, size_t count,
                               odl_tangent_visitor *visit, void *context, odl_error *error) {
    return run((task){driver, batch, count, .visit = visit, .context = context}, error);
}

odl_status odl_driver_tangents_of_solved(odl_driver *driver, odl_trajectory *batch, size_t count,
                                         odl_tangent_visitor *visit, void *context,
                                         odl_error *error) {
    return run(
        (task){driver, batch, count, .visit = visit, .context = context, .follows_solve = true},
        error);
}
