#include "support/batch.h"

#include "base/numbers.h"
#include "base/random.h"
#include "solver/adjoint.h"
#include "support/check.h"

enum { LOG_CAPACITY = 2000, INPUT_ROWS = 5 };

static const double step = 0.1;

static void fill_normal(double *values, size_t count, double spread, odl_random *random) {
    for (size_t i = 0; i < count; i++)
        values[i] = spread * odl_random_normal(random);
}

/* The gaps cycle through kinds, and the long one gives an Adams formula time to ramp up. */
static void fill_times(double *times, size_t count, double start, odl_random *random) {
    times[0] = start;
    for (size_t i = 1; i < count; i++) {
        const double before = times[i - 1], share = odl_random_uniform(random);
        const double kinds[] = {
            before,
            before + step * (0.1 + 0.3 * share),
            before + step * (0.1 + 0.3 * share),
            start + step * (floor((before - start) / step) + 2),
            before + step * (8 + 4 * share),
        };
        times[i] = kinds[i % ODL_COUNT(kinds)];
    }
}

/* Rows lie before the start, within one step of each other, on the grid and far on. */
static odl_signal *random_signal(const batch_shape *shape, double start, odl_random *random,
                                 odl_arena *arena) {
    const double first = start + step * (1 + 4 * odl_random_uniform(random));
    const double times[INPUT_ROWS] = {start - step, first, first + 0.3 * step, first + 2.3 * step,
                                      first + 9.7 * step};
    double *values = ODL_NEW(arena, double, (INPUT_ROWS * shape->inputs));
    assert_non_null(values);
    fill_normal(values, INPUT_ROWS * shape->inputs, 1, random);
    const odl_samples samples = {INPUT_ROWS, shape->inputs, 0, times, values, shape->hold};
    return shape->timings ? odl_signal_create_timed(&samples, shape->timings, arena)
                          : odl_signal_create(&samples, arena);
}

static void init_trajectory(batch *b, size_t index, odl_arena *arena) {
    const size_t n = b->shape.states, first_row = index * b->shape.times;
    odl_random random = odl_random_seeded(1, index + 1);
    const double start_time = index % 2 ? odl_random_uniform(&random) : 0;
    fill_normal(b->starts + index * n, n, 1, &random);
    fill_normal(b->output_adjoints + first_row * b->width, b->shape.times * b->width, 1, &random);
    fill_times(b->times + first_row, b->shape.times, start_time, &random);
    b->logs[index] =
        (odl_step_log){.ends = ODL_NEW(arena, double, LOG_CAPACITY), .capacity = LOG_CAPACITY};
    b->trajectories[index] = (odl_trajectory){
        .signal = b->shape.inputs > 0 ? random_signal(&b->shape, start_time, &random, arena) : NULL,
        .start_time = start_time,
        .start = b->starts + index * n,
        .times = b->times + first_row,
        .count = b->shape.times - index * 3 % b->shape.times,
        .states = b->states + first_row * n,
        .opens_series = index % 3 != 1,
        .outputs = b->outputs + first_row * b->width,
        .output_stride = b->width,
        .output_adjoints = b->output_adjoints + first_row * b->width,
        .log = &b->logs[index],
        .state_adjoints = b->state_adjoints + first_row * n,
        .start_adjoint = b->start_adjoints + index * n};
}

batch *batch_create(batch_shape shape, odl_arena *arena) {
    odl_dynamics dynamics;
    if (shape.dynamics)
        dynamics = *shape.dynamics;
    else
        assert_ok(odl_architecture_dynamics(
            &(odl_architecture){.states = shape.states, .network = shape.network}, 0, shape.inputs,
            arena, &dynamics, &error));
    const odl_graph graph = dynamics.graph;
    const size_t starts = shape.count * shape.states, outputs = starts * shape.times;
    const batch made = {.shape = shape,
                        .graph = graph,
                        .rate = 1,
                        .parameters = ODL_NEW(arena, double, graph.parameters),
                        .trajectories = ODL_NEW(arena, odl_trajectory, shape.count),
                        .logs = ODL_NEW(arena, odl_step_log, shape.count),
                        .times = ODL_NEW(arena, double, (shape.count * shape.times)),
                        .starts = ODL_NEW(arena, double, starts),
                        .states = ODL_NEW(arena, double, outputs),
                        .state_adjoints = ODL_NEW(arena, double, outputs),
                        .start_adjoints = ODL_NEW(arena, double, starts),
                        .gradient = ODL_NEW(arena, double, graph.parameters)};
    batch *b = odl_arena_copy(arena, &made, 1, sizeof made);
    assert_false(arena->failed);
    b->system = odl_dynamics_system(&dynamics, arena);
    const bool mapped = b->system.outputs;
    b->width = mapped ? dynamics.outputs.count : shape.states;
    b->outputs = mapped ? ODL_NEW(arena, double, batch_output_count(b)) : b->states;
    b->output_adjoints = mapped ? ODL_NEW(arena, double, batch_output_count(b)) : b->state_adjoints;
    odl_random random = odl_random_seeded(1, 0);
    fill_normal(b->parameters, graph.parameters, 0.7, &random);
    for (size_t i = 0; i < shape.count; i++)
        init_trajectory(b, i, arena);
    assert_false(arena->failed);
    return b;
}

size_t batch_output_count(const batch *b) {
    return b->shape.count * b->shape.times * b->width;
}

static odl_driver_options completed(const batch *b, odl_driver_options options) {
    options.batch = b->shape.count;
    options.threads = options.threads > 0 ? options.threads : 1;
    options.tape_bytes = options.tape_bytes > 0 ? options.tape_bytes : 4 << 20;
    assert_ok(odl_solver_resolve(&options.solver, 0, &error));
    return options;
}

odl_driver *batch_driver(const batch *b, odl_driver_options options, odl_arena *arena) {
    odl_driver *driver = NULL;
    options = completed(b, options);
    odl_system_set(&b->system, b->parameters, b->rate);
    assert_ok(odl_driver_create(&b->system, &options, arena, &driver, &error));
    return driver;
}

void batch_solve(batch *b, odl_driver_options options) {
    ODL_SCOPED_ARENA(arena);
    odl_driver *driver = batch_driver(b, options, &arena);
    assert_ok(odl_driver_solve(driver, b->trajectories, b->shape.count, &error));
}

static double linear_loss(void *context, size_t index, const odl_trajectory *trajectory) {
    (void)index;
    const batch *b = context;
    return odl_dot(trajectory->outputs, trajectory->output_adjoints, trajectory->count * b->width);
}

void batch_gradient(batch *b, odl_driver_options options) {
    ODL_SCOPED_ARENA(arena);
    options.derivatives = ODL_GRADIENT;
    odl_driver *driver = batch_driver(b, options, &arena);
    assert_ok(odl_driver_gradient(driver, b->trajectories, b->shape.count, linear_loss, b, &b->loss,
                                  b->gradient, &error));
}

void batch_adjoint(batch *b, odl_driver_options options) {
    ODL_SCOPED_ARENA(arena);
    odl_adjoint *adjoint = NULL;
    batch_solve(b, options);
    options = completed(b, options);
    assert_ok(odl_adjoint_create(&b->system, &options, &arena, &adjoint, &error));
    assert_ok(odl_adjoint_gradient(adjoint, b->trajectories, b->shape.count, b->gradient, &error));
}

typedef struct collector {
    const batch *batch;
    size_t columns, stride;
    double *derivatives;
} collector;

static void collect(void *context, const odl_tangent *tangent) {
    const collector *c = context;
    const size_t first_row =
        (tangent->index * c->batch->shape.times + tangent->output) * c->batch->width;
    /* Adding shows up an output that is visited twice. */
    for (size_t i = 0; i < c->batch->width; i++)
        odl_add_scaled(c->derivatives + (first_row + i) * c->columns, 1,
                       tangent->output_rows + i * c->stride, c->columns);
}

void batch_tangents(batch *b, odl_driver_options options, double *derivatives) {
    ODL_SCOPED_ARENA(arena);
    odl_driver *driver = batch_driver(b, options, &arena);
    const size_t parameters = options.derivatives == ODL_ALL_TANGENTS ? b->graph.parameters : 0;
    collector c = {b, parameters + b->shape.states, odl_driver_tangent_stride(driver), derivatives};
    odl_fill(derivatives, 0, batch_output_count(b) * c.columns);
    assert_ok(odl_driver_tangents(driver, b->trajectories, b->shape.count, collect, &c, &error));
}

bool next_solver(size_t *cursor, odl_solver *solver) {
    const odl_solver ways[] = {
        {.step = step},
        {.rtol = 1e-4, .atol = 1e-6},
        {.step = step, .adams_order = 1},
        {.step = step, .adams_order = 11},
    };
    while (*cursor < odl_method_count() * ODL_COUNT(ways)) {
        *solver = ways[*cursor % ODL_COUNT(ways)];
        solver->method = odl_method_at((*cursor)++ / ODL_COUNT(ways)).name;
        if (odl_solver_resolve(solver, 0, NULL) == ODL_OK)
            return true;
    }
    return false;
}

const char *solver_text(odl_solver solver) {
    static char text[100];
    assert_ok(odl_solver_resolve(&solver, 0, &error));
    return odl_solver_describe(&solver, text, sizeof text);
}
