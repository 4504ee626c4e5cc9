/* The standard test problems, against SUNDIALS. */
#include "base/numbers.h"
#include "peers.h"
#include "support/check.h"

static void check_agreement(const problem *p, const double *reference, const char *method,
                            double tolerance, double bound) {
    double y[MOST_STATES];
    if (solve_with_odelock(p, method, tolerance, p->end, y) == 0)
        fail_msg("%s failed on %s", method, p->name);
    const double error = problem_error(p, y, reference);
    if (!(error <= bound))
        fail_msg("%s is off by %g on %s", method, error, p->name);
}

/* The eccentric orbits turn a local error into one some thousand times as large. */
TEST(the_detest_problems_agree) {
    for (size_t k = 0; k < DETEST_PROBLEMS; k++) {
        const problem p = detest_problem(k);
        double reference[MOST_STATES];
        assert_true(solve_for_reference(&p, false, p.end, reference));
        check_agreement(&p, reference, "dopri8", 1e-12, 1e-9);
        check_agreement(&p, reference, "dopri5", 1e-11, 1e-8);
        check_agreement(&p, reference, "tsit5", 1e-11, 1e-8);
        check_agreement(&p, reference, "bosh3", 1e-9, 1e-6);
        check_agreement(&p, reference, "radauIIA5", 1e-8, 1e-6);
    }
}

TEST(the_stiff_problems_agree) {
    for (size_t k = 0; k < STIFF_PROBLEMS; k++) {
        const problem p = stiff_problem(k);
        double reference[MOST_STATES];
        assert_true(solve_for_reference(&p, true, p.end, reference));
        check_agreement(&p, reference, "radauIIA5", 1e-9, 1e-8);
        check_agreement(&p, reference, "radauIIA5", 1e-4, 1e-3);
        check_agreement(&p, reference, "trbdf2", 1e-8, 1e-4);
    }
}

/* At these tolerances the two err about alike. */
TEST(stiff_work_stays_near_that_of_cvode) {
    double y[MOST_STATES];
    for (size_t k = 0; k < STIFF_PROBLEMS; k++) {
        const problem p = stiff_problem(k);
        assert_below((double)solve_with_odelock(&p, "radauIIA5", 1e-4, p.end, y),
                     2 * (double)solve_with_peer(&p, PEER_BDF, 1e-7, p.end, y));
    }
}

static double first_state_at_end(size_t index) {
    const problem p = detest_problem(index);
    double y[MOST_STATES];
    assert_true(solve_with_odelock(&p, "dopri8", 1e-13, p.end, y) > 0);
    return y[0];
}

/* Both sides solve the same equations, so a slip in writing them down would escape the above. */
TEST(problems_with_a_known_solution_have_it) {
    enum { A1 = 0, A2, A3, A4, B4 = 8, D1 = 15, E1 = 20, E4 = 23, E5 };
    assert_near(first_state_at_end(A1), exp(-20), 1e-12);
    assert_near(first_state_at_end(A2), 1 / sqrt(21), 1e-11);
    assert_near(first_state_at_end(A3), exp(sin(20)), 1e-11);
    assert_near(first_state_at_end(A4), 20 / (1 + 19 * exp(-5)), 1e-10);
    assert_near(first_state_at_end(B4), (2 + cos(20)) * cos(20), 1e-10);
    assert_near(first_state_at_end(E1), sqrt(2 / (21 * M_PI)) * sin(21), 1e-11);
    assert_near(first_state_at_end(E4), 30 + log(cosh(20 * sqrt(0.032 * 0.4))) / 0.4, 1e-10);
    assert_near(first_state_at_end(E5), 12.5 * log(5) - 6, 1e-10);
    for (size_t k = 0; k < 5; k++) {
        const double eccentricity = 0.1 + 0.2 * (double)k;
        double anomaly = 20;
        for (size_t i = 0; i < 400; i++)
            anomaly = 20 + eccentricity * sin(anomaly);
        assert_near(first_state_at_end(D1 + k), cos(anomaly) - eccentricity, 1e-9);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_detest_problems_agree),
        cmocka_unit_test(the_stiff_problems_agree),
        cmocka_unit_test(stiff_work_stays_near_that_of_cvode),
        cmocka_unit_test(problems_with_a_known_solution_have_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
