/* Steps around the breaks of sampled inputs. */
#include "base/numbers.h"
#include "support/batch.h"
#include "support/check.h"
#include "support/scalar.h"

static double integrator(double t, double y, double u) {
    (void)t, (void)y;
    return u;
}

static double lag(double t, double y, double u) {
    (void)t;
    return u - y;
}

TEST(a_step_in_the_input_is_not_felt_before_it_comes) {
    scalar system = {.slope = integrator, 2, (const double[]){0, 1}, (const double[]){0, 1}};
    const double steps[] = {0.1, 0.3, 1, 5};
    double out[3];
    odl_solver solver;
    for (size_t cursor = 0; next_solver(&cursor, &solver);) {
        for (size_t i = 0; i < ODL_COUNT(steps); i++) {
            solver.step = solver.step > 0 ? steps[i] : 0;
            assert_ok(scalar_solve(&system, solver, 0, (const double[]){0, 1, 2}, 3, out, &error));
            assert_near(out[1], 0, 0);
            assert_near(out[2], 1, 1e-13);
            assert_ok(scalar_solve(&system, solver, 1, (const double[]){2, 1, 0}, 3, out, &error));
            assert_near(out[1], 0, 1e-13);
            assert_near(out[2], out[1], 0);
        }
    }
}

TEST(a_short_pulse_is_not_stepped_over) {
    scalar system = {
        .slope = integrator, 3, (const double[]){0, 5, 5.1}, (const double[]){0, 10, 0}};
    odl_solver solver;
    for (size_t cursor = 0; next_solver(&cursor, &solver);) {
        solver.step *= 7;
        assert_near(scalar_at(&system, solver, 0, 0, 10), 1, 1e-13);
        assert_near(scalar_at(&system, solver, 10, 0, 0), -1, 1e-13);
    }
}

TEST(linear_hold_is_integrated_exactly_from_second_order_on) {
    scalar system = {.slope = integrator,
                     3,
                     (const double[]){0.25, 1.02, 2.25},
                     (const double[]){0, 2, 1},
                     ODL_HOLD_LINEAR};
    const double area = 0.77 + 1.23 * 1.5 + 0.78; /* the last value is held up to 3.03 */
    for (size_t m = 0; m < odl_method_count(); m++) {
        const odl_solver solver = {odl_method_at(m).name, .step = 0.1};
        if (odl_method_at(m).order == 1)
            continue;
        assert_near(scalar_at(&system, solver, 0, 0, 3.03), area, 1e-13);
        assert_near(scalar_at(&system, solver, 3.03, area, 0), 0, 1e-13);
    }
}

TEST(a_break_restarts_the_grid_and_any_multistep_formula) {
    scalar system = {.slope = lag, 2, (const double[]){0, 0.73}, (const double[]){1, -2}};
    odl_solver solver;
    for (size_t cursor = 0; next_solver(&cursor, &solver);) {
        if (solver.step == 0)
            continue;
        const double at_break = scalar_at(&system, solver, 0, 0, 0.73);
        assert_near(scalar_at(&system, solver, 0, 0, 2),
                    scalar_at(&system, solver, 0.73, at_break, 2), 1e-12);
    }
}

TEST(rows_that_change_nothing_are_not_breaks) {
    const double times[] = {0, 0.13, 0.57, 1};
    scalar flat = {.slope = lag, 4, times, (const double[]){3, 3, 3, 3}};
    scalar ramp = {.slope = lag, 4, times, times, ODL_HOLD_LINEAR};
    const odl_solver solver = {"euler", .step = 0.25};
    assert_near(scalar_at(&flat, solver, 0, 0, 1), 3 * (1 - pow(0.75, 4)), 1e-15);
    assert_near(scalar_at(&ramp, solver, 0, 0, 1), pow(0.75, 4), 1e-15);
}

/* Sample times such as 0.3 and grid points such as 3 * 0.1 differ in their last bits. */
TEST(breaks_within_rounding_of_the_grid_leave_no_slivers) {
    enum { ROWS = 200 };
    const double origins[] = {0, 1.7e9};
    for (size_t o = 0; o < ODL_COUNT(origins); o++) {
        double times[ROWS], values[ROWS];
        for (size_t r = 0; r < ROWS; r++) {
            times[r] = origins[o] + (double)r * 3 / 10;
            values[r] = (double)(r % 2);
        }
        scalar system = {.slope = lag, ROWS, times, values};
        scalar_at(&system, (odl_solver){"euler", .step = 0.1}, times[0], 0, times[ROWS - 1]);
        assert_int_equal(system.counts.steps, 3 * (ROWS - 1));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_in_the_input_is_not_felt_before_it_comes),
        cmocka_unit_test(a_short_pulse_is_not_stepped_over),
        cmocka_unit_test(linear_hold_is_integrated_exactly_from_second_order_on),
        cmocka_unit_test(a_break_restarts_the_grid_and_any_multistep_formula),
        cmocka_unit_test(rows_that_change_nothing_are_not_breaks),
        cmocka_unit_test(breaks_within_rounding_of_the_grid_leave_no_slivers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
