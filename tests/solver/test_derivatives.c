/* Gradients and forward sensitivities against central differences of the solve itself. */
#include "base/numbers.h"
#include "support/batch.h"
#include "support/check.h"

static const double nudge = 1e-5, tolerance = 1e-6;

/* Sets column `column` of derivatives [outputs][columns]. It moves `count` values, `stride` apart,
 * at once: trajectories are independent, so the same state of all their starts can move together.
 */
static void difference(batch *b, odl_solver solver, double *values, size_t count, size_t stride,
                       size_t column, double *derivatives) {
    ODL_SCOPED_ARENA(arena);
    const size_t columns = b->graph.parameters + b->shape.states;
    const double *original =
        odl_arena_copy(&arena, values, (count - 1) * stride + 1, sizeof(double));
    for (int side = -1; side <= 1; side += 2) {
        for (size_t i = 0; i < count; i++)
            values[i * stride] = original[i * stride] + side * nudge;
        batch_solve(b, (odl_driver_options){.solver = solver});
        for (size_t o = 0; o < batch_output_count(b); o++)
            derivatives[o * columns + column] += side * b->outputs[o] / (2 * nudge);
    }
    odl_copy(values, original, (count - 1) * stride + 1);
}

static void freeze_steps(batch *b, bool frozen) {
    for (size_t i = 0; i < b->shape.count; i++) {
        assert_true(b->logs[i].count < b->logs[i].capacity);
        b->logs[i].frozen = frozen;
    }
}

/* [outputs][parameters + states], with the steps of the unmoved solve. */
static double *differences(batch *b, odl_solver solver, odl_arena *arena) {
    const size_t parameters = b->graph.parameters, n = b->shape.states;
    double *derivatives = ODL_NEW(arena, double, batch_output_count(b) * (parameters + n));
    batch_solve(b, (odl_driver_options){.solver = solver});
    freeze_steps(b, true);
    for (size_t p = 0; p < parameters; p++)
        difference(b, solver, b->parameters + p, 1, 1, p, derivatives);
    for (size_t i = 0; i < n; i++)
        difference(b, solver, b->starts + i, b->shape.count, n, parameters + i, derivatives);
    freeze_steps(b, false);
    return derivatives;
}

static void check_agreement(const double *actual, const double *expected, size_t count,
                            odl_solver solver, const char *what) {
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += odl_square(actual[i] - expected[i]);
    const double relative = sqrt(squares / odl_dot(expected, expected, count));
    if (!(relative < tolerance))
        fail_msg("%s: %s is off by %g", solver_text(solver), what, relative);
}

static void check_gradient(batch *b, odl_solver solver, const double *derivatives,
                           odl_arena *arena) {
    const size_t parameters = b->graph.parameters, n = b->shape.states;
    double *by_parameter = ODL_NEW(arena, double, parameters);
    double *by_start = ODL_NEW(arena, double, (b->shape.count * n));
    for (size_t o = 0; o < batch_output_count(b); o++) {
        const double *row = derivatives + o * (parameters + n);
        odl_add_scaled(by_parameter, b->output_adjoints[o], row, parameters);
        odl_add_scaled(by_start + o / (b->shape.times * b->width) * n, b->output_adjoints[o],
                       row + parameters, n);
    }
    batch_gradient(b, (odl_driver_options){.solver = solver});
    check_agreement(b->gradient, by_parameter, parameters, solver, "the weights' gradient");
    check_agreement(b->start_adjoints, by_start, b->shape.count * n, solver,
                    "the starts' gradient");
}

static void check_tangents(batch *b, odl_solver solver, const double *derivatives,
                           odl_arena *arena) {
    const size_t parameters = b->graph.parameters, n = b->shape.states;
    const size_t outputs = batch_output_count(b);
    double *tangents = ODL_NEW(arena, double, (outputs * (parameters + n)));
    batch_tangents(b, (odl_driver_options){solver, .derivatives = ODL_ALL_TANGENTS}, tangents);
    check_agreement(tangents, derivatives, outputs * (parameters + n), solver, "the Jacobian");

    double *by_start = ODL_NEW(arena, double, (outputs * n));
    for (size_t o = 0; o < outputs; o++)
        odl_copy(by_start + o * n, derivatives + o * (parameters + n) + parameters, n);
    batch_tangents(b, (odl_driver_options){solver, .derivatives = ODL_START_TANGENTS}, tangents);
    check_agreement(tangents, by_start, outputs * n, solver, "the Jacobian by the start");
}

static void check_every_solver(size_t count, size_t inputs, odl_hold hold, double rate) {
    const odl_network network = {
        .layer_count = 1, .layers = {4}, .linear_term = true, .precision = ODL_F64};
    odl_solver solver;
    for (size_t cursor = 0; next_solver(&cursor, &solver);) {
        ODL_SCOPED_ARENA(arena);
        batch *b = batch_create((batch_shape){network, 2, inputs, hold, count, .times = 8}, &arena);
        b->rate = rate;
        const double *derivatives = differences(b, solver, &arena);
        check_gradient(b, solver, derivatives, &arena);
        check_tangents(b, solver, derivatives, &arena);
    }
}

TEST(derivatives_of_a_lone_trajectory_are_exact) {
    check_every_solver(1, 1, ODL_HOLD_LINEAR, 1);
}

TEST(derivatives_are_exact_without_inputs) {
    check_every_solver(11, 0, ODL_HOLD_ZERO, 1);
}

TEST(derivatives_are_exact_under_zero_hold) {
    check_every_solver(6, 1, ODL_HOLD_ZERO, 1);
}

TEST(derivatives_are_exact_under_linear_hold) {
    check_every_solver(6, 2, ODL_HOLD_LINEAR, 1);
}

TEST(derivatives_are_exact_backward_in_time) {
    check_every_solver(5, 1, ODL_HOLD_ZERO, -0.8);
}

/* One state x under a parameter p, with y = op(a, b) in the slope, the output and the start:
 *     a = (1.5 + sin(x + p)) / 2,  b = 2 + cos(p x) / 2,  x' = y / 4 - x + u. */
static odl_dynamics around_operation(odl_op op, odl_arena *arena) {
    odl_dynamics d = {.graph = {.states = 1, .inputs = 1}};
#define APPLY(name, a, b) odl_graph_apply(&d.graph, ODL_OP_##name, a, b, arena)
#define CONSTANT(value) odl_graph_constant(&d.graph, value, arena)
    const size_t x = odl_graph_state(&d.graph, 0, arena), u = odl_graph_input(&d.graph, 0, arena);
    const size_t p = odl_graph_parameter(&d.graph, "p", arena), half = CONSTANT(0.5);
    const size_t wave = APPLY(MULTIPLY, half, APPLY(SIN, APPLY(ADD, x, p), 0));
    const size_t ripple = APPLY(MULTIPLY, half, APPLY(COS, APPLY(MULTIPLY, p, x), 0));
    const size_t a = APPLY(ADD, wave, CONSTANT(0.75));
    /* Where an operation has a corner or a step at a = b, the two stay apart. */
    const size_t b = APPLY(ADD, ripple, CONSTANT(2));
    const size_t y = odl_graph_apply(&d.graph, op, a, b, arena);
    const size_t quarter = APPLY(MULTIPLY, y, CONSTANT(0.25));
    d.slope = odl_function_create(1, arena);
    d.outputs = odl_function_create(2, arena);
    d.start = odl_function_create(1, arena);
    d.slope.nodes[0] = APPLY(ADD, APPLY(SUBTRACT, quarter, x), u);
    d.outputs.nodes[0] = y;
    d.outputs.nodes[1] = APPLY(MULTIPLY, x, p);
    d.start.nodes[0] = APPLY(ADD, x, quarter);
    return d;
}

static void check_dynamics(const odl_dynamics *dynamics, const odl_input_timing *timings,
                           size_t count, odl_solver solver) {
    ODL_SCOPED_ARENA(arena);
    batch *b = batch_create((batch_shape){.states = dynamics->graph.states,
                                          .inputs = dynamics->graph.inputs,
                                          .count = count,
                                          .times = 8,
                                          .dynamics = dynamics,
                                          .timings = timings},
                            &arena);
    const double *derivatives = differences(b, solver, &arena);
    check_gradient(b, solver, derivatives, &arena);
    check_tangents(b, solver, derivatives, &arena);
}

/* Five trajectories leave lanes idle, and one runs alone. */
TEST(every_operation_has_exact_derivatives_through_every_sweep) {
    const odl_solver solvers[] = {{.method = "rk4", .step = 0.1},
                                  {.method = "dopri5", .rtol = 1e-4, .atol = 1e-6},
                                  {.method = "radauIIA5", .step = 0.1}};
    for (odl_op op = 0; op < ODL_OP_COUNT; op++) {
        for (size_t k = 0; odl_op_describe(op).operands > 0 && k < 2 * ODL_COUNT(solvers); k++) {
            ODL_SCOPED_ARENA(arena);
            const odl_dynamics dynamics = around_operation(op, &arena);
            check_dynamics(&dynamics, NULL, k % 2 ? 5 : 1, solvers[k / 2]);
        }
    }
}

/* Networks in the slope and the outputs, the paper's cube, a delay, and a dose that the jump
 * multiplies by a parameter. */
TEST(derivatives_are_exact_through_output_maps_delays_and_doses) {
    ODL_SCOPED_ARENA(arena);
    const odl_architecture architecture = {.states = 2,
                                           .network = {1, {3}, .cubed_states = true},
                                           .mixes_outputs = true,
                                           .feedthrough = true,
                                           .output_width = 2};
    const odl_input_timing timings[] = {{.delay = 0.23}, {.is_dose = true}};
    odl_dynamics d;
    assert_ok(odl_architecture_dynamics(&architecture, 3, 2, &arena, &d, &error));
    const odl_function variables = odl_graph_variables(&d.graph, &arena);
    const size_t dose = odl_graph_apply(&d.graph, ODL_OP_MULTIPLY, variables.nodes[3],
                                        odl_graph_parameter(&d.graph, "share", &arena), &arena);
    d.jump = odl_function_copy((odl_function){2, variables.nodes}, &arena);
    d.jump.nodes[1] = odl_graph_apply(&d.graph, ODL_OP_ADD, variables.nodes[1], dose, &arena);
    odl_solver solver;
    for (size_t cursor = 0; next_solver(&cursor, &solver);)
        check_dynamics(&d, timings, cursor % 2 ? 5 : 1, solver);
}

/* A tank that starts empty, x' = p^2 - sqrt(x). Idle lanes rest at zero too. */
TEST(derivatives_are_finite_and_right_from_the_root_of_zero) {
    ODL_SCOPED_ARENA(scope);
    odl_arena *arena = &scope;
    odl_dynamics d = {.graph = {.states = 1}, .slope = odl_function_create(1, arena)};
    const size_t x = odl_graph_state(&d.graph, 0, arena),
                 p = odl_graph_parameter(&d.graph, "p", arena);
    const size_t inflow = APPLY(SQUARE, p, 0);
    d.slope.nodes[0] = APPLY(SUBTRACT, inflow, APPLY(SQRT, x, 0));
    const odl_solver solver = {.method = "euler", .step = 0.1};
    batch *b =
        batch_create((batch_shape){.states = 1, .count = 3, .times = 8, .dynamics = &d}, arena);
    b->parameters[0] = 1.5;
    odl_fill(b->starts, 0, b->shape.count);
    double *derivatives = ODL_NEW(arena, double, 2 * batch_output_count(b)),
           *tangents = ODL_NEW(arena, double, 2 * batch_output_count(b));
    difference(b, solver, b->parameters, 1, 1, 0, derivatives);
    batch_tangents(b, (odl_driver_options){solver, .derivatives = ODL_ALL_TANGENTS}, tangents);
    batch_gradient(b, (odl_driver_options){.solver = solver});
    double expected = 0;
    for (size_t o = 0; o < batch_output_count(b); o++) {
        assert_near(tangents[2 * o], derivatives[2 * o], tolerance);
        expected += b->output_adjoints[o] * derivatives[2 * o];
    }
    assert_near(b->gradient[0], expected, tolerance);
    assert_true(odl_all_finite(tangents, 2 * batch_output_count(b)) &&
                odl_all_finite(b->start_adjoints, b->shape.count));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(derivatives_of_a_lone_trajectory_are_exact),
        cmocka_unit_test(derivatives_are_exact_without_inputs),
        cmocka_unit_test(derivatives_are_exact_under_zero_hold),
        cmocka_unit_test(derivatives_are_exact_under_linear_hold),
        cmocka_unit_test(derivatives_are_exact_backward_in_time),
        cmocka_unit_test(every_operation_has_exact_derivatives_through_every_sweep),
        cmocka_unit_test(derivatives_are_exact_through_output_maps_delays_and_doses),
        cmocka_unit_test(derivatives_are_finite_and_right_from_the_root_of_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
