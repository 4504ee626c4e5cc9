/* Where steps fall, and what does not move them: output times, units and the clock's origin. */
#include "base/numbers.h"
#include "support/batch.h"
#include "support/check.h"
#include "support/scalar.h"

static const double epoch = 1.7e9;

static double decay(double t, double y, double u) {
    (void)t, (void)u;
    return -y;
}

static double slow_decay(double t, double y, double u) {
    return 0.01 * decay(t, y, u);
}

static double fast_decay(double t, double y, double u) {
    return 5 * decay(t, y, u);
}

static double wave(double t, double y, double u) {
    (void)y, (void)u;
    return cos(t);
}

static double wave_since_epoch(double t, double y, double u) {
    return wave(t - epoch, y, u);
}

static double logistic(double t, double y, double u) {
    (void)t, (void)u;
    return y * (1 - y);
}

/* Powers of two, so that the change of units is itself free of rounding. */
static const double time_unit = 0x1p30, state_unit = 0x1p-70;

static double logistic_in_other_units(double t, double y, double u) {
    return logistic(t, y / state_unit, u) * state_unit / time_unit;
}

TEST(output_times_do_not_move_the_steps) {
    scalar system = {.slope = decay};
    const double times[] = {0, 0.01, 0.02, 0.02, 1, 1.234, 2, 3, 4, 5};
    double out[ODL_COUNT(times)];
    odl_solver solver;
    for (size_t cursor = 0; next_solver(&cursor, &solver);) {
        assert_ok(scalar_solve(&system, solver, 1, times, ODL_COUNT(times), out, &error));
        assert_near(out[9], scalar_at(&system, solver, 0, 1, 5), 0);
        assert_near(out[2], out[3], 0);
        if (solver.step > 0)
            assert_near(out[5], scalar_at(&system, solver, 0, 1, 1.234), 0);
    }
}

TEST(an_output_between_steps_is_not_read_off_a_straight_line) {
    assert_near(scalar_at(&(scalar){.slope = decay}, (odl_solver){"rk4", .step = 0.5}, 0, 1, 0.25),
                0.7788, 1e-4);
}

TEST(an_output_within_rounding_of_the_grid_is_on_it) {
    scalar system = {.slope = decay};
    const odl_solver solver = {"rk4", .step = 0.1};
    const double on_grid = scalar_at(&system, solver, 0, 1, 3 * 0.1);
    const double near_misses[] = {0.3, nextafter(3 * 0.1, 1)};
    for (size_t i = 0; i < ODL_COUNT(near_misses); i++) {
        assert_near(scalar_at(&system, solver, 0, 1, near_misses[i]), on_grid, 0);
        assert_int_equal(system.calls, 3 * 4);
    }
}

TEST(adams_methods_are_stable_at_an_ordinary_step) {
    scalar system = {.slope = decay};
    assert_near(scalar_at(&system, (odl_solver){"explicit_adams", .step = 0.1}, 0, 1, 10), exp(-10),
                3e-8);
    assert_near(scalar_at(&system, (odl_solver){"implicit_adams", .step = 0.1}, 0, 1, 10), exp(-10),
                3e-9);
}

TEST(a_late_clock_loses_no_accuracy) {
    odl_solver solver;
    for (size_t cursor = 0; next_solver(&cursor, &solver);) {
        const double early = scalar_at(&(scalar){.slope = wave}, solver, 0, 0, 2);
        /* The callback's own times are rounded to 2e-7, which the 11-step weights amplify. */
        assert_near(scalar_at(&(scalar){.slope = wave_since_epoch}, solver, epoch, 0, epoch + 2),
                    early, solver.step > 0 ? 5e-6 : solver.rtol);
    }
    assert_near(
        scalar_at(&(scalar){.slope = wave_since_epoch}, odl_solver_defaults(), epoch, 0, epoch + 2),
        sin(2), 1e-6);
}

TEST(adaptive_methods_call_the_field_only_between_the_first_and_last_time) {
    scalar system = {.slope = slow_decay};
    odl_solver solver;
    for (size_t cursor = 0; next_solver(&cursor, &solver);) {
        for (int backward = 0; solver.step == 0 && backward < 2; backward++) {
            scalar_at(&system, solver, backward ? 0.9 : 0.3, 1, backward ? 0.3 : 0.9);
            assert_true(system.earliest >= 0.3 && system.latest <= 0.9);
        }
    }
}

TEST(a_tiny_state_is_still_solved_implicitly) {
    const odl_solver solver = {"implicit_euler", .step = 1};
    assert_near(scalar_at(&(scalar){.slope = fast_decay}, solver, 0, 1e-12, 1) / 1e-12, 1.0 / 6,
                1e-15);
}

TEST(units_of_time_and_state_change_nothing) {
    scalar plain = {.slope = logistic}, other = {.slope = logistic_in_other_units};
    odl_solver solver;
    for (size_t cursor = 0; next_solver(&cursor, &solver);) {
        const double expected = scalar_at(&plain, solver, 0, 0.1, 2.05);
        solver.step *= time_unit;
        solver.atol *= state_unit;
        const double actual = scalar_at(&other, solver, 0, 0.1 * state_unit, 2.05 * time_unit);
        assert_near(actual / state_unit, expected, 0);
        assert_int_equal(other.calls, plain.calls);
    }
}

TEST(a_state_at_rest_stays_there) {
    odl_solver solver;
    for (size_t cursor = 0; next_solver(&cursor, &solver);) {
        assert_near(scalar_at(&(scalar){.slope = logistic}, solver, 0, 0, 3), 0, 0);
        assert_near(scalar_at(&(scalar){.slope = logistic}, solver, 0, 1, 3), 1, 0);
    }
}

TEST(a_run_of_no_length_gives_the_start) {
    scalar system = {.slope = decay};
    odl_solver solver;
    for (size_t cursor = 0; next_solver(&cursor, &solver);) {
        assert_near(scalar_at(&system, solver, 2, 7, 2), 7, 0);
        assert_int_equal(system.calls, 0);
    }
}

TEST(explicit_steps_cost_what_their_descriptors_say) {
    scalar system = {.slope = decay};
    for (size_t m = 0; m < odl_method_count(); m++) {
        const odl_method_info method = odl_method_at(m);
        const odl_solver solver = {method.name, .step = 0.1};
        scalar_at(&system, solver, 0, 1, 1);
        const size_t for_ten_steps = system.calls;
        scalar_at(&system, solver, 0, 1, 2);
        assert_int_equal(system.counts.steps, 20);
        assert_int_equal(system.counts.evaluations, system.calls);
        if (!method.implicit)
            assert_int_equal(system.calls - for_ten_steps, 10 * method.evaluations);
    }
}

/* A network without hidden layers, whose field is y' = matrix y, and trajectories from 0 to *end.
 */
static batch *linear_batch(const double *matrix, size_t states, size_t count, const double *end,
                           odl_arena *arena) {
    batch *b = batch_create((batch_shape){.states = states, .count = count, .times = 1}, arena);
    odl_fill(b->parameters, 0, b->graph.parameters);
    odl_fill(b->starts, 0, count * states);
    for (size_t i = 0; i < states * states; i++)
        b->parameters[odl_block_at(b->graph.blocks, i / states, i % states)] = matrix[i];
    for (size_t i = 0; i < count; i++) {
        b->trajectories[i].start_time = 0;
        b->trajectories[i].times = end;
    }
    return b;
}

TEST(resting_neighbours_do_not_loosen_the_error_control) {
    ODL_SCOPED_ARENA(arena);
    const double rotation[] = {0, 1, -1, 0}, end = 20;
    const odl_driver_options options = {.solver = {"dopri5", .rtol = 1e-3}};
    batch *alone = linear_batch(rotation, 2, 1, &end, &arena);
    batch *crowd = linear_batch(rotation, 2, 1000, &end, &arena);
    alone->starts[0] = crowd->starts[0] = 1;
    batch_solve(alone, options);
    batch_solve(crowd, options);
    assert_near(alone->states[0], cos(20), 0.01);
    assert_near(crowd->states[0], alone->states[0], 0);
}

/* y(1) = (1 + a / 2)^2. The continuous adjoint, under the same steps, would give 0.219. */
TEST(the_gradient_is_that_of_the_steps_taken) {
    ODL_SCOPED_ARENA(arena);
    const double a = -1, end = 1;
    batch *b = linear_batch(&a, 1, 1, &end, &arena);
    b->starts[0] = b->state_adjoints[0] = 1;
    batch_gradient(b, (odl_driver_options){.solver = {"euler", .step = 0.5}});
    assert_near(b->gradient[odl_block_at(b->graph.blocks, 0, 0)], 0.5, 0);
    assert_near(b->start_adjoints[0], 0.25, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(output_times_do_not_move_the_steps),
        cmocka_unit_test(an_output_between_steps_is_not_read_off_a_straight_line),
        cmocka_unit_test(an_output_within_rounding_of_the_grid_is_on_it),
        cmocka_unit_test(adams_methods_are_stable_at_an_ordinary_step),
        cmocka_unit_test(a_late_clock_loses_no_accuracy),
        cmocka_unit_test(adaptive_methods_call_the_field_only_between_the_first_and_last_time),
        cmocka_unit_test(a_tiny_state_is_still_solved_implicitly),
        cmocka_unit_test(units_of_time_and_state_change_nothing),
        cmocka_unit_test(a_state_at_rest_stays_there),
        cmocka_unit_test(a_run_of_no_length_gives_the_start),
        cmocka_unit_test(explicit_steps_cost_what_their_descriptors_say),
        cmocka_unit_test(resting_neighbours_do_not_loosen_the_error_control),
        cmocka_unit_test(the_gradient_is_that_of_the_steps_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
