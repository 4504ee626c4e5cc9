/* How the error of each method falls with its step or tolerance, against exact solutions. */
#include "base/numbers.h"
#include "support/check.h"

enum { MAX_OUTPUTS = 300 };

static const double first_time = 0.5;
static const double growth = 0.4;

/* In polar form r' = growth (1 - r^2) r and angle' = 1. With `wobble`, both rates vary in time. */
typedef struct spiral {
    double wobble;
    double span; /* negative for a run backward in time */
} spiral;

static const spiral spirals[] = {{0, 2}, {0, -2}, {0.7, 2}, {0.7, -2}};

static bool spiral_slope(double t, const double *y, const double *u, double *dydt, void *user) {
    (void)u;
    const spiral *problem = user;
    const double outward = growth * (1 + problem->wobble * sin(t)) * (1 - odl_dot(y, y, 2));
    const double around = 1 + problem->wobble * cos(2 * t);
    dydt[0] = outward * y[0] - around * y[1];
    dydt[1] = outward * y[1] + around * y[0];
    return true;
}

static void spiral_solution(const spiral *problem, double t, double *y) {
    const double radius = 1 / sqrt(1 + 2 * exp(-2 * growth * (t - problem->wobble * cos(t))));
    const double angle = t + problem->wobble * sin(2 * t) / 2;
    y[0] = radius * cos(angle);
    y[1] = radius * sin(angle);
}

/* The largest error at `outputs` even times, each `early` of their spacing before its place. */
static double largest_error(spiral problem, const odl_solver *solver, size_t outputs,
                            double early) {
    double times[MAX_OUTPUTS] = {first_time}, y[MAX_OUTPUTS][2], exact[2];
    for (size_t i = 1; i <= outputs; i++)
        times[i] = first_time + problem.span * ((double)i - early) / (double)outputs;
    spiral_solution(&problem, first_time, exact);
    const odl_ode ode = {.states = 2, .slope = spiral_slope, .user = &problem};
    assert_ok(odl_solve(&ode, solver, exact, times, outputs + 1, &y[0][0], NULL, &error));

    double largest = 0;
    for (size_t i = 0; i <= outputs; i++) {
        spiral_solution(&problem, times[i], exact);
        largest = odl_larger(largest, hypot(y[i][0] - exact[0], y[i][1] - exact[1]));
    }
    return largest;
}

static void check_order(odl_solver solver, int order, double early) {
    /* Enough steps for the leading term to rule, and too few for rounding to. */
    const size_t steps = order > 6 ? 6 : order > 4 ? 24 : 128;
    for (size_t p = 0; p < ODL_COUNT(spirals); p++) {
        double errors[2];
        for (size_t halvings = 0; halvings < 2; halvings++) {
            solver.step = fabs(spirals[p].span) / (double)(steps << halvings);
            errors[halvings] = largest_error(spirals[p], &solver, steps << halvings, early);
        }
        const double observed = log2(errors[0] / errors[1]);
        /* The high-order pairs are built to have a tiny leading term, so the next one shows. */
        const double below = order > 4 ? 0.6 : 0.2, above = order > 4 ? 1 : 0.2;
        if (!(observed > order - below && observed < order + above))
            fail_msg("%s shows order %.2f, not %d, on spiral %zu (errors %g and %g)", solver.method,
                     observed, order, p, errors[0], errors[1]);
    }
}

TEST(each_method_has_its_order_at_its_steps) {
    for (size_t m = 0; m < odl_method_count(); m++)
        check_order((odl_solver){.method = odl_method_at(m).name}, odl_method_at(m).order, 0);
}

TEST(each_method_keeps_its_order_between_steps) {
    for (size_t m = 0; m < odl_method_count(); m++)
        check_order((odl_solver){.method = odl_method_at(m).name}, odl_method_at(m).order, 0.37);
}

TEST(adams_methods_have_the_order_asked_for) {
    for (int order = 1; order <= 4; order++) {
        check_order((odl_solver){.method = "explicit_adams", .adams_order = order}, order, 0.37);
        check_order((odl_solver){.method = "implicit_adams", .adams_order = order}, order, 0.37);
    }
}

/* Of the global error to the tolerance. */
static double allowed_ratio(const char *method, double tolerance) {
    if (strcmp(method, "fehlberg2") == 0)
        return 2 * 256; /* its estimate is 1/256 of adaptive_heun's */
    if (strcmp(method, "trbdf2") == 0)
        return 2 / cbrt(tolerance); /* it advances with the lower order, so steps' errors add up */
    return 20;
}

TEST(adaptive_errors_follow_the_tolerance_between_steps) {
    const double tolerances[] = {1e-4, 1e-6, 1e-8};
    for (size_t m = 0; m < odl_method_count(); m++) {
        const odl_method_info method = odl_method_at(m);
        for (size_t i = 0; method.can_adapt && i < ODL_COUNT(tolerances); i++) {
            const odl_solver solver = {
                .method = method.name, .rtol = tolerances[i], .atol = tolerances[i]};
            for (size_t p = 0; p < ODL_COUNT(spirals); p++) {
                const double ratio = largest_error(spirals[p], &solver, 200, 0) / tolerances[i];
                if (!(ratio < allowed_ratio(method.name, tolerances[i])))
                    fail_msg("%s is %g tolerances of %g off", method.name, ratio, tolerances[i]);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_method_has_its_order_at_its_steps),
        cmocka_unit_test(each_method_keeps_its_order_between_steps),
        cmocka_unit_test(adams_methods_have_the_order_asked_for),
        cmocka_unit_test(adaptive_errors_follow_the_tolerance_between_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
