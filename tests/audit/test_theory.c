/* Training drives the field to the one whose numerical step is the true flow. */
#include "base/numbers.h"
#include "model/model.h"
#include "support/check.h"
#include "support/fits.h"

/* Fits exp(-t) with one step a sample, and reads the learnt rate off at y = 1/2. */
static double learnt_rate(const char *method, double step) {
    enum { SERIES = 8, ROWS = 6 };
    odl_data *data = NULL;
    assert_ok(odl_data_create(&(odl_columns){.states = (const char *[]){"y"}, .state_count = 1},
                              &data, &error));
    for (size_t s = 0; s < SERIES; s++) {
        double times[ROWS], states[ROWS];
        for (size_t r = 0; r < ROWS; r++) {
            times[r] = (double)r * step;
            states[r] = (1 - 0.1 * (double)s) * exp(-times[r]);
        }
        assert_ok(odl_data_add_series(data, NULL, ROWS, times, states, NULL, &error));
    }
    ODL_SCOPED_MODEL(model);
    model = fitted(data, quick_options(method, 2));
    odl_data_free(data);
    const odl_predict_options one_euler_step = {.solver = {.method = "euler", .step = 1},
                                                .force = true};
    double out[2];
    assert_ok(odl_predict_from(model, (double[]){0.5}, NULL, (double[]){0, 1}, 2, &one_euler_step,
                               out, NULL, &error));
    return (out[1] - out[0]) / out[0];
}

TEST(euler_learns_the_slope_of_the_chord) {
    assert_near(learnt_rate("euler", 0.5), -0.78694, 1e-5);
}

TEST(the_error_of_the_field_falls_at_the_order_of_the_method) {
    const struct {
        const char *method;
        double order;
    } cases[] = {{"euler", 1}, {"midpoint", 2}, {"rk4", 4}};
    for (size_t k = 0; k < ODL_COUNT(cases); k++) {
        const double coarse = learnt_rate(cases[k].method, 0.2) + 1,
                     fine = learnt_rate(cases[k].method, 0.1) + 1;
        assert_near(log2(coarse / fine), cases[k].order, 0.2);
    }
}

/* The audit must also find the very gap that the fit stored. */
static void check_verdict(const odl_data *data, odl_fit_options options, odl_verdict expected) {
    ODL_SCOPED_MODEL(model);
    model = fitted(data, options);
    odl_audit *audit = NULL;
    assert_ok(
        odl_audit_model(model, data, &(odl_audit_options){.verdict_only = true}, &audit, &error));
    assert_int_equal(audit->verdict, expected);
    assert_int_equal(model->verdict, expected);
    assert_int_not_equal(audit->own.status, ODL_TRIAL_UNSTABLE);
    if (audit->horizon == model->horizon) {
        assert_near(audit->gap, model->gap, 1e-9 * model->gap);
        assert_near(audit->own.from_data, model->error, 1e-9 * model->error);
    }
    assert_below(model->error, 0.3);
    odl_audit_free(audit);
}

TEST(coarse_pendulum_fits_are_dependent_and_a_guarded_one_is_not) {
    odl_data *data = example_data("pendulum", 12, 0, 0);
    check_verdict(data, quick_options("euler", 8), ODL_DEPENDENT);
    check_verdict(data, quick_options("midpoint", 8), ODL_DEPENDENT);
    check_verdict(data, quick_options(NULL, 8), ODL_INDEPENDENT);
    odl_data_free(data);
}

TEST(the_same_holds_under_chaos) {
    odl_data *data = example_data("lorenz", 1, 1200, 0);
    odl_fit_options options = quick_options("euler", 8);
    options.iterations = 25;
    check_verdict(data, options, ODL_DEPENDENT);
    options.solver.method = NULL;
    check_verdict(data, options, ODL_INDEPENDENT);
    odl_data_free(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(euler_learns_the_slope_of_the_chord),
        cmocka_unit_test(the_error_of_the_field_falls_at_the_order_of_the_method),
        cmocka_unit_test(coarse_pendulum_fits_are_dependent_and_a_guarded_one_is_not),
        cmocka_unit_test(the_same_holds_under_chaos),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
