#include "support/check.h"

#include <math.h>

static void check_resolves_to(odl_solver solver, const char *expected) {
    char text[100];
    for (int pass = 1; pass <= 2; pass++) { /* the second, with another default, changes nothing */
        assert_ok(odl_solver_resolve(&solver, 0.25 * pass, &error));
        assert_string_equal(odl_solver_describe(&solver, text, sizeof text), expected);
        assert_true((solver.step > 0) != (solver.rtol > 0));
        assert_true((solver.rtol > 0) == (solver.atol > 0));
        assert_int_equal(solver.max_steps, 0);
    }
}

static void check_refused(odl_solver solver, const char *words) {
    assert_fails(odl_solver_resolve(&solver, 0, &error), ODL_ERROR_ARGUMENT, words);
}

TEST(what_is_not_given_is_filled_in) {
    check_resolves_to(odl_solver_defaults(), "dopri5, rtol 1e-07, atol 1e-09");
    check_resolves_to((odl_solver){.method = "RK4"}, "rk4, step 0.25");
    check_resolves_to((odl_solver){.method = "tsit5", .rtol = 1e-3},
                      "tsit5, rtol 0.001, atol 1e-09");
    check_resolves_to((odl_solver){.method = "explicit_adams"},
                      "explicit_adams of order 4, step 0.25");
    check_resolves_to((odl_solver){.method = "implicit_adams", .adams_order = 11, .step = 2},
                      "implicit_adams of order 11, step 2");
}

TEST(a_step_or_a_tolerance_chooses_how_a_pair_runs) {
    check_resolves_to((odl_solver){.method = "dopri5", .step = 0.1}, "dopri5, step 0.1");
    check_resolves_to((odl_solver){.method = "radauiia5"}, "radauIIA5, step 0.25");
    check_resolves_to((odl_solver){.method = "trbdf2", .atol = 1e-4},
                      "trbdf2, rtol 1e-07, atol 0.0001");
}

TEST(an_unknown_name_lists_every_method) {
    for (size_t i = 0; i < odl_method_count(); i++)
        check_refused((odl_solver){.method = "rk45"}, odl_method_at(i).name);
}

TEST(contradictions_are_refused_with_the_remedy) {
    check_refused((odl_solver){.step = 0.1, .rtol = 1e-3}, "both a step and a tolerance");
    check_refused((odl_solver){.method = "rk4", .atol = 1e-3}, "use one of dopri8, dopri5");
    check_refused((odl_solver){.method = "rk4", .step = 1, .adams_order = 4}, "explicit_adams");
    check_refused((odl_solver){.method = "rk4"}, "rk4 needs a step");
    check_refused((odl_solver){.method = "trbdf2"}, "or give tolerances");
}

TEST(values_out_of_range_are_refused) {
    check_refused((odl_solver){.step = -0.1}, "the step is -0.1");
    check_refused((odl_solver){.step = INFINITY}, "the step is inf");
    check_refused((odl_solver){.rtol = NAN}, "rtol is nan");
    check_refused((odl_solver){.atol = -1}, "atol is -1");
    check_refused((odl_solver){.method = "explicit_adams", .adams_order = 12}, "from 1 to 11");
    check_refused((odl_solver){.method = "explicit_adams", .adams_order = -1}, "from 1 to 11");
}

TEST(there_is_no_method_past_the_last) {
    assert_non_null(odl_method_at(odl_method_count() - 1).name);
    assert_null(odl_method_at(odl_method_count()).name);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_not_given_is_filled_in),
        cmocka_unit_test(a_step_or_a_tolerance_chooses_how_a_pair_runs),
        cmocka_unit_test(an_unknown_name_lists_every_method),
        cmocka_unit_test(contradictions_are_refused_with_the_remedy),
        cmocka_unit_test(values_out_of_range_are_refused),
        cmocka_unit_test(there_is_no_method_past_the_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
