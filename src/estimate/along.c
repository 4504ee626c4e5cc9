#include "estimate/along.h"

#include "base/error.h"
#include "model/of_equations.h"
#include "solver/method.h"

enum {
    BLOCK_DOUBLES = 1 << 15, /* of the derivatives in hand, which so stay in the cache */
    FEWEST_HOPS = 32,        /* in a block: a tile */
    MOST_HOPS = 256,
    TAPE_BYTES = 1 << 16,
    WORK_FOR_THREADS = 4096, /* states times parameters, from which a block is worth sharing */
};

/* An adaptive solver's, at least. Hops start on the run, so their errors do not add up in the
 * states, and a variance needs few digits. An implicit method errs by far less than its estimate.
 */
static const double HOP_RTOL = 1e-5, IMPLICIT_HOP_RTOL = 1e-3;

/* Hops, each from one of the run's times to the next, that are solved together. */
typedef struct block {
    const odl_run *run;
    const odl_sensing *sensing;
    odl_driver *driver;
    size_t n, parameters; /* that the driver's tangents are by */
    size_t capacity, count;
    odl_trajectory *hops;
    odl_waypoint *points;
    double *ends, *transitions, *forcings;

    /* For differences by the varied parameters that time a switch. */
    const odl_system *system;
    const bool *is_timer; /* [parameters] */
    double *nudged;       /* [parameters], or NULL if there are none */
} block;

static void keep_derivatives(void *context, const odl_tangent *tangent) {
    const block *b = context;
    const odl_uncertainty *uncertainty = b->sensing->uncertainty;
    const size_t n = b->n, stride = odl_driver_tangent_stride(b->driver);
    for (size_t i = 0; i < n; i++) {
        const double *row = tangent->state_rows + i * stride;
        const size_t place = tangent->index * n + i;
        odl_copy(b->transitions + place * n, row + b->parameters, n);
        if (b->parameters > 0)
            odl_copy(b->forcings + place * b->sensing->stride, row + uncertainty->first_varied,
                     uncertainty->varied);
    }
}

static void add_hop(block *b, size_t segment, size_t output) {
    const odl_trajectory *whole = &b->run->trajectories[segment];
    const size_t n = b->n, at = b->count++;
    odl_trajectory *hop = &b->hops[at];
    *hop = (odl_trajectory){.name = whole->name,
                            .origin = whole->origin,
                            .mirrored = whole->mirrored,
                            .signal = whole->signal,
                            .start_time = output > 0 ? whole->times[output - 1] : whole->start_time,
                            .start = output > 0 ? whole->states + (output - 1) * n : whole->start,
                            .opens_series = output == 0 && whole->opens_series,
                            .times = whole->times + output,
                            .count = 1,
                            .states = b->ends + at * n};
    b->points[at] = (odl_waypoint){segment,
                                   output,
                                   odl_hop_time(whole, output),
                                   b->transitions + at * n * n,
                                   b->forcings + at * n * b->sensing->stride,
                                   b->sensing};
}

/* Replaces a column of the forcings by central differences of the hops. */
static odl_status difference(const block *b, size_t column, odl_error *error) {
    const odl_uncertainty *uncertainty = b->sensing->uncertainty;
    const size_t k = uncertainty->first_varied + column, stride = b->sensing->stride;
    const double value = b->nudged[k];
    const double nudge = odl_timer_nudge(&b->run->model->solver, value, uncertainty->interval);
    for (int side = -1; side <= 1; side += 2) {
        b->nudged[k] = value + side * nudge;
        odl_system_set(b->system, b->nudged, 1);
        ODL_TRY(odl_driver_solve(b->driver, b->hops, b->count, error));
        for (size_t cell = 0; cell < b->count * b->n; cell++) {
            double *slope = &b->forcings[cell * stride + column];
            *slope = side < 0 ? b->ends[cell] : (b->ends[cell] - *slope) / (2 * nudge);
        }
    }
    b->nudged[k] = value;
    odl_system_set(b->system, b->nudged, 1);
    return ODL_OK;
}

static odl_status flush(block *b, odl_waypoint_visitor *visit, void *context, odl_error *error) {
    ODL_TRY(odl_driver_tangents(b->driver, b->hops, b->count, keep_derivatives, b, error));
    for (size_t column = 0; b->nudged && column < b->sensing->uncertainty->varied; column++)
        if (b->is_timer[b->sensing->uncertainty->first_varied + column])
            ODL_TRY(difference(b, column, error));
    for (const odl_waypoint *point = b->points; point < b->points + b->count; point++) {
        const odl_trajectory *whole = &b->run->trajectories[point->segment];
        odl_sense(b->sensing, whole->states + point->output * b->n, whole->signal,
                  whole->times[point->output], true);
        visit(context, point);
    }
    b->count = 0;
    return ODL_OK;
}

odl_solver odl_loosened(odl_solver solver, double rtol) {
    if (solver.step == 0 && solver.rtol < rtol) {
        solver.atol *= rtol / solver.rtol;
        solver.rtol = rtol;
    }
    return solver;
}

/* Most hops need one explicit step, and the usual cautious first one would make that two. */
static double longest_hop(const odl_run *run) {
    double longest = 0;
    for (const odl_trajectory *t = run->trajectories; t < run->trajectories + run->count; t++)
        for (size_t o = 0; o < t->reached; o++)
            longest = odl_larger(odl_hop_time(t, o), longest);
    return longest;
}

odl_status odl_visit_along(const odl_run *run, const odl_sensing *sensing, bool are_arbitrary,
                           odl_waypoint_visitor *visit, void *context, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_model *model = run->model;
    const size_t n = model->graph.states;
    const bool by_parameters = sensing->stride > 0 && sensing->uncertainty->varied > 0;
    const size_t fitting = BLOCK_DOUBLES / (n * (n + sensing->stride));
    const size_t capacity = odl_min(odl_max(odl_min(fitting, MOST_HOPS), FEWEST_HOPS), run->rows);
    block b = {.run = run,
               .sensing = sensing,
               .n = n,
               .parameters = by_parameters ? model->graph.parameters : 0,
               .capacity = capacity,
               .hops = ODL_NEW(&arena, odl_trajectory, capacity),
               .points = ODL_NEW(&arena, odl_waypoint, capacity),
               .ends = ODL_NEW(&arena, double, (capacity * n)),
               .transitions = ODL_NEW(&arena, double, (capacity * n * n)),
               .forcings = ODL_NEW(&arena, double, (capacity * n * sensing->stride))};
    odl_system system =
        odl_model_system(model, ODL_F64, run->count > 0 && run->trajectories->mirrored, &arena);
    system.outputs = NULL;
    b.system = &system;
    b.is_timer = odl_model_timers(model, &arena);
    if (!arena.failed && memchr(b.is_timer, true, b.parameters))
        b.nudged = odl_arena_copy(&arena, model->parameters, b.parameters, sizeof(double));
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    const bool is_implicit =
        odl_tableau_is_implicit(odl_method_find(model->solver.method)->tableau);
    const odl_driver_options options = {
        .solver = b.nudged
                      ? model->solver
                      : odl_loosened(model->solver, is_implicit ? IMPLICIT_HOP_RTOL : HOP_RTOL),
        .derivatives = by_parameters ? ODL_ALL_TANGENTS : ODL_START_TANGENTS,
        .batch = capacity,
        .threads = n * b.parameters < WORK_FOR_THREADS ? 1 : run->threads,
        .tape_bytes = TAPE_BYTES,
        .rules.first_step = is_implicit ? 0 : longest_hop(run),
        .steps_suit_gradient = are_arbitrary || !is_implicit,
        .are_pieces = !are_arbitrary};
    ODL_TRY(odl_driver_create(&system, &options, &arena, &b.driver, error));
    for (size_t k = 0; k < run->count; k++) {
        for (size_t o = 0; o < run->trajectories[k].reached; o++) {
            add_hop(&b, k, o);
            if (b.count == capacity)
                ODL_TRY(flush(&b, visit, context, error));
        }
    }
    return b.count > 0 ? flush(&b, visit, context, error) : ODL_OK;
}
