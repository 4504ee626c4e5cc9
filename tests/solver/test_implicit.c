/* What implicit methods are chosen for: stiff systems, damping and conserved quantities. */
#include "base/numbers.h"
#include "support/check.h"
#include "support/scalar.h"

/* Robertson's reactions (1966), whose rates span nine orders of magnitude. */
static bool reactions(double t, const double *y, const double *u, double *dydt, void *user) {
    (void)t, (void)u, (void)user;
    dydt[0] = -0.04 * y[0] + 1e4 * y[1] * y[2];
    dydt[2] = 3e7 * y[1] * y[1];
    dydt[1] = -dydt[0] - dydt[2];
    return true;
}

static bool reactions_jacobian(double t, const double *y, const double *u, double *dfdy,
                               void *user) {
    (void)t, (void)u, (void)user;
    const double first[] = {-0.04, 1e4 * y[2], 1e4 * y[1]}, last[] = {0, 6e7 * y[1], 0};
    for (size_t j = 0; j < 3; j++) {
        dfdy[j] = first[j];
        dfdy[3 + j] = -first[j] - last[j];
        dfdy[6 + j] = last[j];
    }
    return true;
}

/* From SciPy's Radau at rtol 1e-11. */
static const double reactions_at_40[] = {0.7158270687194, 9.185534764558e-6, 0.2841637457458};
static const double reactions_at_4e10[] = {5.208345176798e-8, 2.083338177925e-13, 0.9999999479163};

/* With the Jacobian, and then with differences in its place. */
static void check_reactions(odl_solver solver, double end, const double *expected,
                            double relative) {
    odl_solve_counts counts[2];
    for (size_t differenced = 0; differenced < 2; differenced++) {
        const odl_ode ode = {3, reactions, .jacobian = differenced ? NULL : reactions_jacobian};
        const double start[] = {1, 0, 0}, times[] = {0, end};
        double y[2][3];
        assert_ok(
            odl_solve(&ode, &solver, start, times, 2, &y[0][0], &counts[differenced], &error));
        for (size_t i = 0; i < 3; i++)
            assert_near(y[1][i] / expected[i], 1, relative);
        assert_below((double)counts[differenced].steps, 2000);
    }
    assert_true(counts[0].evaluations < counts[1].evaluations);
}

TEST(adaptive_steps_follow_stiff_reactions_to_their_end) {
    check_reactions((odl_solver){"radauIIA5", .rtol = 1e-6, .atol = 1e-16}, 4e10, reactions_at_4e10,
                    1e-6);
    check_reactions((odl_solver){"trbdf2", .rtol = 1e-6, .atol = 1e-16}, 4e10, reactions_at_4e10,
                    2e-4);
}

TEST(newton_converges_at_fixed_steps_far_longer_than_the_transient) {
    check_reactions((odl_solver){"implicit_euler", .step = 0.1}, 40, reactions_at_40, 2e-3);
    check_reactions((odl_solver){"sdirk2", .step = 0.1}, 40, reactions_at_40, 1e-5);
    check_reactions((odl_solver){"radauIIA3", .step = 0.1}, 40, reactions_at_40, 1e-7);
    check_reactions((odl_solver){"gl6", .step = 0.1}, 40, reactions_at_40, 1e-6);
}

static double very_fast_decay(double t, double y, double u) {
    (void)t, (void)u;
    return -1e8 * y;
}

TEST(only_l_stable_methods_damp_a_very_fast_mode) {
    const struct {
        const char *method;
        double factor; /* the stability function at minus infinity */
    } cases[] = {{"implicit_euler", 0}, {"sdirk2", 0},    {"trbdf2", 0},
                 {"radauIIA3", 0},      {"radauIIA5", 0}, {"implicit_midpoint", -1},
                 {"trapezoid", -1},     {"gl4", 1},       {"gl6", -1}};
    scalar system = {.slope = very_fast_decay};
    for (size_t i = 0; i < ODL_COUNT(cases); i++)
        assert_near(scalar_at(&system, (odl_solver){cases[i].method, .step = 1}, 0, 1, 1),
                    cases[i].factor, 1e-6);
}

static double released(double t, double y, double u) {
    (void)u;
    return 1 - (t < 1.05 ? 1e8 : 0) * (y - cos(t));
}

/* A Jacobian from before the release makes both Newton's updates and the error look tiny. */
TEST(adaptive_steps_notice_that_stiffness_has_ended) {
    const char *methods[] = {"radauIIA5", "trbdf2"};
    scalar system = {.slope = released};
    for (size_t m = 0; m < ODL_COUNT(methods); m++) {
        for (int digits = 2; digits <= 7; digits++) {
            const double tolerance = pow(10, -digits);
            const odl_solver solver = {methods[m], .rtol = tolerance, .atol = tolerance};
            assert_near(scalar_at(&system, solver, 0, 1, 3), cos(1.05) + 1.95, 20 * tolerance);
        }
    }
}

/* Side steps use the kept Jacobian and stages, and must leave them as they were. */
TEST(outputs_do_not_change_adaptive_implicit_steps) {
    enum { TIMES = 201 };
    const char *methods[] = {"radauIIA5", "trbdf2"};
    const odl_ode ode = {.states = 3, .slope = reactions};
    double times[TIMES] = {0}, many[TIMES][3], two[2][3];
    for (size_t k = 1; k < TIMES; k++)
        times[k] = 1e-5 * pow(1.15, (double)k);
    for (size_t k = 0; k < 6 * ODL_COUNT(methods); k++) {
        const odl_solver solver = {methods[k % 2], .rtol = pow(0.3, (double)k + 3), .atol = 1e-10};
        const double start[] = {1, 0, 0}, ends[] = {0, times[TIMES - 1]};
        assert_ok(odl_solve(&ode, &solver, start, times, TIMES, &many[0][0], NULL, &error));
        assert_ok(odl_solve(&ode, &solver, start, ends, 2, &two[0][0], NULL, &error));
        assert_memory_equal(many[TIMES - 1], two[1], sizeof two[1]);
    }
}

/* Euler's equations of a free rigid body, which keep the length of y. */
static bool rigid_body(double t, const double *y, const double *u, double *dydt, void *user) {
    (void)t, (void)u, (void)user;
    dydt[0] = 0.5 * y[1] * y[2];
    dydt[1] = -y[2] * y[0];
    dydt[2] = 0.5 * y[0] * y[1];
    return true;
}

/* This holds only if the stages converge to rounding. */
TEST(gauss_methods_keep_a_quadratic_invariant) {
    const char *methods[] = {"implicit_midpoint", "gl4", "gl6"};
    const odl_ode ode = {.states = 3, .slope = rigid_body};
    const double start[] = {0.6, 0, 0.8}, times[] = {0, 500};
    double y[2][3];
    for (size_t m = 0; m < ODL_COUNT(methods); m++) {
        assert_ok(odl_solve(&ode, &(odl_solver){methods[m], .step = 0.5}, start, times, 2, &y[0][0],
                            NULL, &error));
        assert_near(odl_dot(y[1], y[1], 3), 1, 1e-13);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adaptive_steps_follow_stiff_reactions_to_their_end),
        cmocka_unit_test(newton_converges_at_fixed_steps_far_longer_than_the_transient),
        cmocka_unit_test(only_l_stable_methods_damp_a_very_fast_mode),
        cmocka_unit_test(adaptive_steps_notice_that_stiffness_has_ended),
        cmocka_unit_test(outputs_do_not_change_adaptive_implicit_steps),
        cmocka_unit_test(gauss_methods_keep_a_quadratic_invariant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
