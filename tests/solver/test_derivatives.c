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
    const size_t columns = b->layout.parameters + b->shape.states;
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
    const size_t parameters = b->layout.parameters, n = b->shape.states;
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
    const size_t parameters = b->layout.parameters, n = b->shape.states;
    double *by_parameter = ODL_NEW(arena, double, parameters);
    double *by_start = ODL_NEW(arena, double, (b->shape.count * n));
    for (size_t o = 0; o < batch_output_count(b); o++) {
        const double *row = derivatives + o * (parameters + n);
        odl_add_scaled(by_parameter, b->output_adjoints[o], row, parameters);
        odl_add_scaled(by_start + o / (b->shape.times * n) * n, b->output_adjoints[o],
                       row + parameters, n);
    }
    batch_gradient(b, (odl_driver_options){.solver = solver});
    check_agreement(b->gradient, by_parameter, parameters, solver, "the weights' gradient");
    check_agreement(b->start_adjoints, by_start, b->shape.count * n, solver,
                    "the starts' gradient");
}

static void check_tangents(batch *b, odl_solver solver, const double *derivatives,
                           odl_arena *arena) {
    const size_t parameters = b->layout.parameters, n = b->shape.states;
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(derivatives_of_a_lone_trajectory_are_exact),
        cmocka_unit_test(derivatives_are_exact_without_inputs),
        cmocka_unit_test(derivatives_are_exact_under_zero_hold),
        cmocka_unit_test(derivatives_are_exact_under_linear_hold),
        cmocka_unit_test(derivatives_are_exact_backward_in_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
