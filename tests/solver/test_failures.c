/* A solve that cannot succeed ends soon, with a status that names the series, time and remedy. */
#include "base/numbers.h"
#include "support/batch.h"
#include "support/check.h"
#include "support/scalar.h"

#include <stdlib.h>

static double explosion(double t, double y, double u) {
    (void)t, (void)u;
    return y * y;
}

static double stiff_tracking(double t, double y, double u) {
    (void)u;
    return -1e7 * (y - cos(t));
}

static double undefined_after_one(double t, double y, double u) {
    (void)u;
    return t > 1 ? NAN : -y;
}

static double fast_wave(double t, double y, double u) {
    (void)y, (void)u;
    return cos(100 * t);
}

/* From y(0) = 1. No output may be anything but finite or untouched. */
static odl_error failure_of(scalar *system, odl_solver solver, double end) {
    odl_error error = {0};
    double out[3] = {0};
    const odl_status status =
        scalar_solve(system, solver, 1, (const double[]){0, end / 4, end}, 3, out, &error);
    if (status == ODL_OK)
        fail_msg("%s gave %g", solver_text(solver), out[2]);
    assert_int_equal(error.status, status);
    assert_true(odl_all_finite(out, 3));
    assert_non_null(strstr(error.message, "probe"));
    return error;
}

static double time_named_in(const odl_error *error) {
    const char *found = strstr(error->message, "t = ");
    assert_non_null(found);
    return strtod(found + strlen("t = "), NULL);
}

TEST(a_blow_up_is_reported_with_its_time) {
    scalar system = {.slope = explosion};
    for (size_t m = 0; m < odl_method_count(); m++) {
        if (!odl_method_at(m).can_adapt)
            continue;
        const odl_error error =
            failure_of(&system, (odl_solver){odl_method_at(m).name, .rtol = 1e-7}, 2);
        if (error.status != ODL_ERROR_BLOW_UP)
            fail_msg("%s: %s", odl_method_at(m).name, error.message);
        assert_near(time_named_in(&error), 1, 1e-3);
    }
}

TEST(fixed_steps_do_not_pass_through_a_blow_up) {
    scalar system = {.slope = explosion};
    for (size_t m = 0; m < odl_method_count(); m++) {
        const odl_method_info method = odl_method_at(m);
        const odl_error error = failure_of(&system, (odl_solver){method.name, .step = 0.01}, 2);
        assert_int_equal(error.status, method.implicit ? ODL_ERROR_NEWTON : ODL_ERROR_BLOW_UP);
        assert_near(time_named_in(&error), 1, 0.2);
    }
}

TEST(an_explicit_method_gives_up_soon_on_a_stiff_system) {
    scalar system = {.slope = stiff_tracking};
    for (size_t m = 0; m < odl_method_count(); m++) {
        if (!odl_method_at(m).adapts_unasked)
            continue;
        const odl_error error =
            failure_of(&system, (odl_solver){.method = odl_method_at(m).name}, 10);
        assert_non_null(strstr(error.message, "looks stiff"));
        assert_non_null(strstr(error.message, "radauIIA5"));
        assert_below((double)system.counts.steps, 10000);
    }
}

TEST(the_suggested_method_solves_the_stiff_system) {
    scalar system = {.slope = stiff_tracking};
    const double exact = cos(10) + 1e-7 * sin(10);
    assert_near(scalar_at(&system, (odl_solver){"radauIIA5", .rtol = 1e-7}, 0, 1, 10), exact, 1e-6);
    assert_below((double)system.counts.steps, 500);
}

TEST(a_spent_budget_is_not_blamed_on_stiffness) {
    scalar system = {.slope = fast_wave};
    const odl_error error = failure_of(&system, (odl_solver){.max_steps = 3000}, 1000);
    assert_int_equal(error.status, ODL_ERROR_BUDGET);
    assert_int_equal(system.counts.steps + system.counts.rejections, 3000);
}

TEST(a_field_that_turns_nan_is_an_error_at_that_time) {
    scalar system = {.slope = undefined_after_one};
    odl_solver solver;
    for (size_t cursor = 0; next_solver(&cursor, &solver);) {
        const odl_error error = failure_of(&system, solver, 3);
        assert_near(time_named_in(&error), 1, solver.step > 0 ? 0.11 : 0.01);
        assert_below((double)system.calls, 1e5);
    }
}

TEST(a_step_too_small_for_the_run_is_refused_at_once) {
    scalar system = {.slope = fast_wave};
    double out[2];
    assert_fails(scalar_solve(&system, (odl_solver){"euler", .step = 1e-12}, 1,
                              (const double[]){0, 1}, 2, out, &error),
                 ODL_ERROR_LIMIT, "longer step");
    assert_int_equal(system.calls, 0);
}

TEST(a_tolerance_below_rounding_ends_in_a_result_or_an_error) {
    scalar system = {.slope = explosion};
    assert_near(scalar_at(&system, (odl_solver){.rtol = 1e-18, .atol = 1e-30}, 0, 1, 0.5), 2,
                1e-12);
}

static bool refuse_the_twentieth_call(double t, const double *y, const double *u, double *dydt,
                                      void *user) {
    (void)u;
    size_t *calls = user;
    dydt[0] = sin(10 * t) - y[0];
    return ++*calls != 20;
}

TEST(a_callback_that_fails_is_not_called_again) {
    odl_solver solver;
    for (size_t cursor = 0; next_solver(&cursor, &solver);) {
        size_t calls = 0;
        const odl_ode ode = {.states = 1, .slope = refuse_the_twentieth_call, .user = &calls};
        const double start = 1, times[] = {0, 5};
        double out[2];
        assert_fails(odl_solve(&ode, &solver, &start, times, 2, out, NULL, &error),
                     ODL_ERROR_CALLBACK, "callback");
        assert_int_equal(calls, 20);
    }
}

TEST(senseless_arguments_are_refused) {
    scalar system = {.slope = fast_wave};
    const odl_solver solver = odl_solver_defaults();
    const double forward[] = {0, 1}, zigzag[] = {0, 2, 1}, endless[] = {0, INFINITY};
    double out[3];
    assert_fails(scalar_solve(&system, solver, 1, zigzag, 3, out, &error), ODL_ERROR_ARGUMENT,
                 "run one way");
    assert_fails(scalar_solve(&system, solver, 1, endless, 2, out, &error), ODL_ERROR_ARGUMENT,
                 "finite");
    assert_fails(scalar_solve(&system, solver, 1, forward, 0, out, &error), ODL_ERROR_ARGUMENT,
                 "at least one time");
    assert_fails(scalar_solve(&system, solver, NAN, forward, 2, out, &error), ODL_ERROR_ARGUMENT,
                 "start state");
    system = (scalar){.slope = fast_wave, 3, zigzag, zigzag};
    assert_fails(scalar_solve(&system, solver, 1, forward, 2, out, &error), ODL_ERROR_ARGUMENT,
                 "input times go back");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_blow_up_is_reported_with_its_time),
        cmocka_unit_test(fixed_steps_do_not_pass_through_a_blow_up),
        cmocka_unit_test(an_explicit_method_gives_up_soon_on_a_stiff_system),
        cmocka_unit_test(the_suggested_method_solves_the_stiff_system),
        cmocka_unit_test(a_spent_budget_is_not_blamed_on_stiffness),
        cmocka_unit_test(a_field_that_turns_nan_is_an_error_at_that_time),
        cmocka_unit_test(a_step_too_small_for_the_run_is_refused_at_once),
        cmocka_unit_test(a_tolerance_below_rounding_ends_in_a_result_or_an_error),
        cmocka_unit_test(a_callback_that_fails_is_not_called_again),
        cmocka_unit_test(senseless_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
