/* Stability functions and regions, against textbook values and against the solver itself. */
#include "audit/stability.h"
#include "base/numbers.h"
#include "support/check.h"

static odl_solver at_unit_step(const char *method, int adams_order) {
    odl_solver solver = {.method = method, .step = 1, .adams_order = adams_order};
    assert_ok(odl_solver_resolve(&solver, 0, &error));
    return solver;
}

static bool multiply(double t, const double *y, const double *u, double *dydt, void *user) {
    (void)t, (void)u;
    const odl_complex *z = user;
    dydt[0] = z->re * y[0] - z->im * y[1];
    dydt[1] = z->im * y[0] + z->re * y[1];
    return true;
}

static void check_growth(odl_solver solver, odl_complex z) {
    const odl_ode ode = {.states = 2, .slope = multiply, .user = &z};
    double out[3][2];
    assert_ok(odl_solve(&ode, &solver, (double[]){1, 0}, (double[]){0, 150, 151}, 3, out[0], NULL,
                        &error));
    const odl_stability method = odl_stability_of(&solver);
    assert_near(odl_stability_growth(&method, z),
                hypot(out[2][0], out[2][1]) / hypot(out[1][0], out[1][1]), 1e-5);
}

TEST(growth_is_what_the_solver_does_in_the_long_run) {
    const odl_complex z = {-0.3, 0.9};
    for (size_t m = 0; m < odl_method_count(); m++)
        check_growth(at_unit_step(odl_method_at(m).name, 0), z);
    for (int order = 1; order <= 11; order += order < 4 ? 1 : 7) {
        check_growth(at_unit_step("explicit_adams", order), z);
        check_growth(at_unit_step("implicit_adams", order), z);
    }
}

static odl_spectrum region_of(const char *name, int adams_order, odl_arena *arena) {
    const odl_solver solver = at_unit_step(name, adams_order);
    const odl_stability method = odl_stability_of(&solver);
    odl_spectrum spectrum = {0};
    assert_ok(odl_stability_region(&method, arena, &spectrum, &error));
    return spectrum;
}

static double leftmost(odl_spectrum spectrum) {
    double left = 0;
    for (size_t k = 0; k < spectrum.outline_count; k++)
        for (size_t p = 0; p < spectrum.outlines[k].count; p++)
            left = fmin(left, spectrum.outlines[k].points[p].re);
    return left;
}

/* Holes run the other way round, and so count against it. */
static double area_of(odl_spectrum spectrum) {
    double area = 0;
    for (const odl_outline *o = spectrum.outlines; o < spectrum.outlines + spectrum.outline_count;
         o++) {
        for (size_t p = 0; p < o->count; p++) {
            const odl_complex a = o->points[p], b = o->points[(p + 1) % o->count];
            area += (a.re * b.im - b.re * a.im) / 2;
        }
    }
    return area;
}

TEST(regions_end_where_the_textbooks_say) {
    ODL_SCOPED_ARENA(arena);
    assert_near(leftmost(region_of("euler", 0, &arena)), -2, 1e-3);
    assert_near(leftmost(region_of("rk4", 0, &arena)), -2.7853, 1e-3);
    assert_near(leftmost(region_of("explicit_adams", 2, &arena)), -1, 1e-3);
    assert_near(leftmost(region_of("explicit_adams", 4, &arena)), -0.3, 1e-3);
    assert_near(leftmost(region_of("explicit_adams", 11, &arena)), -0.0034, 1e-4);
    assert_near(leftmost(region_of("implicit_adams", 4, &arena)), -3, 1e-3);
}

TEST(outlines_enclose_the_region) {
    ODL_SCOPED_ARENA(arena);
    assert_near(area_of(region_of("euler", 0, &arena)), M_PI, 0.01);
    const odl_spectrum outside_a_disc = region_of("implicit_euler", 0, &arena);
    const odl_complex low = outside_a_disc.low, high = outside_a_disc.high;
    assert_int_equal(outside_a_disc.outline_count, 2);
    assert_near(area_of(outside_a_disc), (high.re - low.re) * (high.im - low.im) - M_PI, 0.01);
    assert_near(area_of(region_of("trapezoid", 0, &arena)), -low.re * (high.im - low.im), 0.01);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(growth_is_what_the_solver_does_in_the_long_run),
        cmocka_unit_test(regions_end_where_the_textbooks_say),
        cmocka_unit_test(outlines_enclose_the_region),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
