/* The report of an audit without a model. The command line's tests cover the others. */
#include "support/check.h"

#include <string.h>

static bool oscillator(__attribute__((unused)) double t, const double *y,
                       __attribute__((unused)) const double *u, double *dydt,
                       __attribute__((unused)) void *user) {
    dydt[0] = y[1];
    dydt[1] = -y[0];
    return true;
}

static odl_report *report_on(const char *method, bool verdict_only) {
    const odl_ode ode = {.states = 2, .slope = oscillator};
    const double start[] = {1, 0}, times[] = {0, 0.5, 1, 1.5, 2};
    const odl_ode_runs runs = {&ode, {.method = method}, 1, start, 5, .times = times};
    odl_audit_options auditing = odl_audit_defaults();
    auditing.verdict_only = verdict_only;
    const odl_report_options options = odl_report_defaults();
    odl_audit *audit = NULL;
    odl_report *report = NULL;
    assert_ok(odl_audit_ode(&runs, &auditing, &audit, &error));
    assert_ok(odl_report_audit(audit, NULL, NULL, NULL, &options, &report, &error));
    odl_audit_free(audit);
    return report;
}

TEST(states_are_numbered_and_there_is_no_field) {
    odl_report *report = report_on("euler", false);
    assert_non_null(strstr(odl_report_html(report), "Depends on its solver"));
    assert_non_null(strstr(odl_report_html(report), "Plot of y[1] against y[0]"));
    assert_non_null(strstr(odl_report_html(report), "step of euler"));
    assert_null(strstr(odl_report_html(report), "learnt field"));
    odl_report_free(report);
}

TEST(an_adaptive_method_is_drawn_against_its_tolerance) {
    odl_report *report = report_on("dopri5", false);
    assert_non_null(strstr(odl_report_html(report), "Independent of its solver"));
    assert_non_null(strstr(odl_report_html(report), "rtol of dopri5"));
    odl_report_free(report);
}

TEST(a_bare_verdict_has_no_empty_sections) {
    odl_report *report = report_on("euler", true);
    assert_non_null(strstr(odl_report_html(report), "Phase portrait"));
    assert_null(strstr(odl_report_html(report), "Error against step"));
    assert_null(strstr(odl_report_html(report), "Stability"));
    assert_null(strstr(odl_report_html(report), "Cheapest"));
    odl_report_free(report);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(states_are_numbered_and_there_is_no_field),
        cmocka_unit_test(an_adaptive_method_is_drawn_against_its_tolerance),
        cmocka_unit_test(a_bare_verdict_has_no_empty_sections),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
