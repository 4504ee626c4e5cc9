/* The continuous adjoint. test_torchdiffeq.c compares it with torchdiffeq's. */
#include "base/numbers.h"
#include "solver/adjoint.h"
#include "support/batch.h"
#include "support/check.h"

static const odl_network small = {
    .layer_count = 1, .layers = {4}, .linear_term = true, .precision = ODL_F64};

/* Two Euler steps of 1/2 on y' = a y give y(1) = (1 + a / 2)^2, whose derivative at -1 is 1/2. On
 * the way back y is 1/4 and then 3/8, its adjoint 1 and then 1/2, and half their products sum to
 * 7/32. */
TEST(it_is_not_the_gradient_of_the_steps_taken) {
    ODL_SCOPED_ARENA(arena);
    const odl_network linear = {.precision = ODL_F64};
    const odl_driver_options options = {.solver = {"euler", .step = 0.5}};
    batch *b = batch_create((batch_shape){linear, 1, .count = 1, .times = 1}, &arena);
    const size_t a = b->graph.blocks[0].first;
    odl_fill(b->parameters, 0, b->graph.parameters);
    b->parameters[a] = -1;
    b->starts[0] = b->times[0] = b->state_adjoints[0] = 1;
    batch_gradient(b, options);
    assert_near(b->gradient[a], 0.5, 1e-15);
    batch_adjoint(b, options);
    assert_near(b->gradient[a], 0.21875, 1e-15);
}

static double relative_distance(const double *values, const double *reference, size_t count) {
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += odl_square(values[i] - reference[i]);
    return sqrt(squares / odl_dot(reference, reference, count));
}

static double distance_from_exact(batch *b, odl_solver solver) {
    ODL_SCOPED_ARENA(arena);
    const size_t weights = b->graph.parameters, starts = b->shape.count * b->shape.states;
    batch_gradient(b, (odl_driver_options){.solver = solver});
    const double *by_weight = odl_arena_copy(&arena, b->gradient, weights, sizeof(double));
    const double *by_start = odl_arena_copy(&arena, b->start_adjoints, starts, sizeof(double));
    batch_adjoint(b, (odl_driver_options){.solver = solver});
    return relative_distance(b->gradient, by_weight, weights) +
           relative_distance(b->start_adjoints, by_start, starts);
}

/* A step 32 times shorter must show most of the order. At the longer one, Adams methods hardly
 * get past their more accurate starting steps. */
static void check_convergence(size_t inputs, odl_hold hold) {
    ODL_SCOPED_ARENA(arena);
    batch *b = batch_create((batch_shape){small, 2, inputs, hold, .count = 5, .times = 8}, &arena);
    for (size_t m = 0; m < odl_method_count(); m++) {
        const odl_method_info method = odl_method_at(m);
        const double coarse = distance_from_exact(b, (odl_solver){method.name, .step = 0.08});
        const double fine = distance_from_exact(b, (odl_solver){method.name, .step = 0.0025});
        if (!(fine < coarse / fmax(16, pow(32, method.order - 1.5)) + 1e-12 && fine < 0.1))
            fail_msg("%s is off by %g, and then by %g", method.name, coarse, fine);
        if (method.can_adapt)
            assert_below(distance_from_exact(b, (odl_solver){method.name, .rtol = 1e-6}), 2e-3);
    }
}

TEST(it_tends_to_the_exact_gradient) {
    check_convergence(0, ODL_HOLD_ZERO);
}

TEST(it_tends_to_the_exact_gradient_across_breaks) {
    check_convergence(1, ODL_HOLD_ZERO);
    check_convergence(2, ODL_HOLD_LINEAR);
}

TEST(neither_threads_nor_the_size_of_the_loss_change_a_bit) {
    ODL_SCOPED_ARENA(arena);
    batch *b = batch_create((batch_shape){small, 2, 1, .count = 70, .times = 8}, &arena);
    const size_t weights = b->graph.parameters;
    const odl_solver solver = {"dopri5", .rtol = 1e-4, .atol = 1e-6};
    batch_adjoint(b, (odl_driver_options){solver, .threads = 1});
    const double *first = odl_arena_copy(&arena, b->gradient, weights, sizeof(double));
    for (size_t i = 0; i < batch_output_count(b); i++)
        b->state_adjoints[i] *= 0x1p-40;
    batch_adjoint(b, (odl_driver_options){solver, .threads = 3});
    for (size_t p = 0; p < weights; p++)
        assert_near(b->gradient[p] * 0x1p40, first[p], 0);
}

TEST(it_refuses_a_system_that_is_more_than_a_slope) {
    ODL_SCOPED_ARENA(arena);
    const batch *b = batch_create((batch_shape){small, 2, .count = 1, .times = 2}, &arena);
    const odl_field *f = b->system.slope;
    const odl_system systems[] = {{f, .outputs = f}, {f, .start = f}, {f, .jump = f}};
    const char *const words[] = {"an output map; use --gradient exact", "a start map", "jumps"};
    const odl_driver_options options = {.solver = {"euler", .step = 0.5}, .batch = 1};
    odl_adjoint *adjoint = NULL;
    for (size_t k = 0; k < ODL_COUNT(systems); k++)
        assert_fails(odl_adjoint_create(&systems[k], &options, &arena, &adjoint, &error),
                     ODL_ERROR_ARGUMENT, words[k]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_not_the_gradient_of_the_steps_taken),
        cmocka_unit_test(it_tends_to_the_exact_gradient),
        cmocka_unit_test(it_tends_to_the_exact_gradient_across_breaks),
        cmocka_unit_test(neither_threads_nor_the_size_of_the_loss_change_a_bit),
        cmocka_unit_test(it_refuses_a_system_that_is_more_than_a_slope),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
