/* Audits of known fields, as models and as callbacks. */
#include "base/numbers.h"
#include "model/model.h"
#include "support/check.h"
#include "support/known_models.h"

static const double damped[] = {-0.1, 1, -1, -0.1}, corner[] = {1, 0, 0};
static const odl_solver euler = {.method = "euler", .step = 0.1},
                        rk4 = {.method = "rk4", .step = 0.1};

static void clear(odl_audit **audit) {
    odl_audit_free(*audit);
}

#define AUDIT __attribute__((cleanup(clear))) odl_audit

/* Takes over the model. */
static odl_audit *audit_from(odl_model *model, const double *start, size_t rows, double interval,
                             double (*input)(size_t), odl_audit_options options) {
    odl_data *data = start_only(model, start, rows, interval, input);
    odl_audit *audit = NULL;
    assert_ok(odl_audit_model(model, data, &options, &audit, &error));
    odl_data_free(data);
    odl_model_free(model);
    return audit;
}

static odl_audit *audit_damped(odl_solver solver, odl_audit_options options) {
    return audit_from(linear_model(2, 0, damped, solver), corner, 101, 0.1, NULL, options);
}

static const odl_trial *trial_of(const odl_audit *audit, const char *method) {
    size_t m = 0;
    while (strcmp(audit->methods[m].solver.method, method) != 0)
        m++;
    return &audit->methods[m];
}

TEST(the_verdict_follows_the_gap_and_the_tolerance) {
    AUDIT *coarse = audit_damped(euler, odl_audit_defaults());
    AUDIT *lenient = audit_damped(
        euler, (odl_audit_options){.tolerance = 1.01 * coarse->gap, .verdict_only = true});
    AUDIT *fine = audit_damped(rk4, odl_audit_defaults());
    assert_int_equal(coarse->verdict, ODL_DEPENDENT);
    assert_non_null(strstr(coarse->sentence, "or repair it"));
    assert_int_equal(trial_of(coarse, "euler")->status, ODL_TRIAL_AGREES);
    assert_int_equal(trial_of(coarse, "dopri5")->status, ODL_TRIAL_DIFFERS);
    assert_string_equal(coarse->cheapest.solver.method, "euler");
    assert_int_equal(lenient->verdict, ODL_INDEPENDENT);
    assert_int_equal(lenient->method_count, 0);
    assert_int_equal(fine->verdict, ODL_INDEPENDENT);
    assert_int_equal(fine->method_count, odl_method_count());
    assert_int_equal(trial_of(fine, "dopri5")->status, ODL_TRIAL_AGREES);
    assert_true(fine->converged && !fine->has_data && isnan(fine->own.from_data));
    assert_near(fine->worst.reference[200], exp(-1) * cos(10), 1e-8);
}

TEST(the_lock_finds_the_same_gaps_and_accepts_the_cheapest_solver) {
    const odl_solver dear = {.method = "rk4", .step = 0.001};
    AUDIT *audit = audit_damped(dear, odl_audit_defaults());
    ODL_SCOPED_MODEL(model);
    model = linear_model(2, 0, damped, dear);
    odl_data *data = start_only(model, corner, 101, 0.1, NULL);
    double states[202];
    odl_run_notes notes;
    const odl_trial *trial = trial_of(audit, "euler");
    assert_fails(odl_predict(model, data, &(odl_predict_options){.solver = trial->solver}, states,
                             &notes, &error),
                 ODL_ERROR_LOCKED, "");
    assert_near(notes.gap, trial->from_own, 1e-15);
    assert_ok(odl_predict(model, data, &(odl_predict_options){.solver = audit->cheapest.solver},
                          states, &notes, &error));
    assert_below(audit->cheapest.cost, audit->own.cost / 100);
    odl_data_free(data);
}

TEST(the_error_falls_with_the_step_at_the_order_of_the_method) {
    AUDIT *audit =
        audit_damped((odl_solver){.method = "midpoint", .step = 0.1}, odl_audit_defaults());
    assert_near(audit->steps[0].solver.step, 0.1 / 16, 1e-15);
    assert_near(audit->steps[audit->step_count - 1].solver.step, 0.8, 1e-15);
    assert_near(audit->steps[1].from_reference / audit->steps[0].from_reference, 4, 0.02);
}

TEST(modes_are_eigenvalues_times_the_step) {
    AUDIT *stable = audit_damped(euler, odl_audit_defaults());
    AUDIT *unstable =
        audit_damped((odl_solver){.method = "euler", .step = 1}, odl_audit_defaults());
    assert_int_equal(stable->spectrum.mode_count, 202);
    for (size_t m = 0; m < stable->spectrum.mode_count; m++) {
        const odl_mode mode = stable->spectrum.modes[m];
        assert_near(mode.z.re, -0.01, 1e-12);
        assert_near(fabs(mode.z.im), 0.1, 1e-12);
        assert_near(mode.growth, hypot(0.99, 0.1), 1e-12);
        assert_true(mode.inside);
    }
    assert_int_equal(unstable->spectrum.unstable_count, unstable->spectrum.mode_count);
    assert_int_equal(unstable->own.status, ODL_TRIAL_UNSTABLE);
    assert_non_null(strstr(unstable->sentence, "the method is unstable"));
}

TEST(instability_is_blamed_on_the_method) {
    const odl_solver radau = {.method = "radauIIA5", .rtol = 1e-7};
    AUDIT *audit = audit_from(linear_model(2, 0, (double[]){-1, 0, 1000, -1000}, radau), corner,
                              101, 0.1, NULL, odl_audit_defaults());
    assert_int_equal(audit->verdict, ODL_INDEPENDENT);
    assert_int_equal(trial_of(audit, "euler")->status, ODL_TRIAL_UNSTABLE);
    assert_int_equal(trial_of(audit, "rk4")->status, ODL_TRIAL_UNSTABLE);
    assert_int_equal(trial_of(audit, "explicit_adams")->status, ODL_TRIAL_UNSTABLE);
    assert_int_equal(trial_of(audit, "implicit_euler")->status, ODL_TRIAL_DIFFERS);
}

TEST(an_imported_chaotic_model_is_judged_over_its_horizon) {
    const odl_audit_options options = {.verdict_only = true};
    AUDIT *fine = audit_from(lorenz_model((odl_solver){.method = "dopri5"}), lorenz_start, 801,
                             0.05, NULL, options);
    AUDIT *coarse = audit_from(lorenz_model((odl_solver){.method = "euler", .step = 0.01}),
                               lorenz_start, 801, 0.05, NULL, options);
    assert_int_equal(fine->verdict, ODL_INDEPENDENT);
    assert_below(fine->horizon, 10);
    assert_int_equal(coarse->verdict, ODL_DEPENDENT);
}

TEST(chaos_within_one_interval_is_named) {
    AUDIT *audit = audit_from(lorenz_model((odl_solver){.method = "dopri5", .rtol = 1e-5}),
                              lorenz_start, 2, 15, NULL, (odl_audit_options){.verdict_only = true});
    assert_non_null(strstr(audit->sentence, "closer times"));
}

TEST(two_rows_a_period_apart_are_judged_by_the_whole_run) {
    const odl_solver solver = {.method = "rk4", .step = M_PI / 50};
    AUDIT *audit = audit_from(linear_model(2, 0, (double[]){0, 1, -1, 0}, solver), corner, 2,
                              2 * M_PI, NULL, odl_audit_defaults());
    assert_int_equal(audit->verdict, ODL_INDEPENDENT);
}

static double restless(size_t row) {
    return sin((double)row);
}

TEST(inputs_that_shorten_the_step_do_not_hide_a_dependence) {
    const odl_solver coarse = {.method = "rk4", .step = 1};
    const double matrix[] = {-1, 1};
    AUDIT *audit = audit_from(linear_model(1, 1, matrix, coarse), corner, 101, 0.1, restless,
                              odl_audit_defaults());
    assert_int_equal(audit->verdict, ODL_DEPENDENT);
    assert_near(audit->own.solver.step, 1, 1e-9);
}

TEST(many_rows_are_sampled_whatever_the_threads) {
    const double rotation[] = {0, 1, -1, 0};
    odl_audit_options options = {.most_rows = 800, .verdict_only = true, .threads = 1};
    AUDIT *alone = audit_from(linear_model(2, 0, rotation, rk4), corner, 50000, 0.1, NULL, options);
    options.threads = 3;
    AUDIT *shared =
        audit_from(linear_model(2, 0, rotation, rk4), corner, 50000, 0.1, NULL, options);
    assert_int_equal(alone->rows, 50000);
    assert_in_range(alone->audited_rows, 700, 1000);
    assert_near(shared->gap, alone->gap, 0);
}

/* rk4 lags by step^4 / 120 in each unit of time, which only a long run adds up to the tolerance. */
TEST(a_slow_drift_shows_though_the_other_solvers_run_a_sample) {
    const double rotation[] = {0, 1, -1, 0}, step = 0.04, rows = 250000;
    AUDIT *audit =
        audit_from(linear_model(2, 0, rotation, (odl_solver){.method = "rk4", .step = step}),
                   corner, (size_t)rows, step, NULL, (odl_audit_options){.threads = 1});
    assert_int_equal(audit->verdict, ODL_DEPENDENT);
    assert_near(audit->gap, pow(step, 5) / 120 * rows / sqrt(3), 2e-6);
    assert_below(trial_of(audit, "rk4")->from_reference, audit->gap / 10);
}

static bool stop(const odl_progress *progress, void *user) {
    (void)progress, (void)user;
    return false;
}

TEST(bad_requests_are_refused) {
    ODL_SCOPED_MODEL(model);
    model = linear_model(2, 0, damped, euler);
    odl_data *one_row = start_only(model, corner, 1, 0.1, NULL),
             *data = start_only(model, corner, 5, 0.1, NULL);
    odl_audit *audit = NULL;
    assert_fails(odl_audit_model(model, one_row, &(odl_audit_options){0}, &audit, &error),
                 ODL_ERROR_DATA, "two different times");
    assert_fails(
        odl_audit_model(model, data, &(odl_audit_options){.tolerance = -1}, &audit, &error),
        ODL_ERROR_ARGUMENT, "tolerance");
    assert_fails(
        odl_audit_model(model, data, &(odl_audit_options){.monitor = {stop, NULL}}, &audit, &error),
        ODL_CANCELLED, "stopped");
    assert_null(audit);
    odl_data_free(one_row);
    odl_data_free(data);
}

typedef struct counter {
    size_t calls, most;
} counter;

static bool damped_slope(double t, const double *y, const double *u, double *dydt, void *user) {
    (void)t, (void)u;
    counter *count = user;
    dydt[0] = odl_dot(damped, y, 2);
    dydt[1] = odl_dot(damped + 2, y, 2);
    return ++count->calls <= count->most;
}

/* From the corner, over 101 times. */
static odl_status audit_callback(const odl_ode *ode, odl_solver solver, double interval,
                                 bool verdict_only, odl_audit **audit, odl_error *error) {
    double times[101];
    for (size_t o = 0; o < ODL_COUNT(times); o++)
        times[o] = (double)o * interval;
    const odl_ode_runs runs = {ode, solver, 1, corner, ODL_COUNT(times), .times = times};
    return odl_audit_ode(&runs, &(odl_audit_options){.verdict_only = verdict_only}, audit, error);
}

TEST(a_callback_gets_the_audit_of_the_same_model_for_few_evaluations) {
    counter count = {0, 1500};
    const odl_ode ode = {.states = 2, .slope = damped_slope, .user = &count};
    AUDIT *of_model = audit_damped(euler, odl_audit_defaults());
    AUDIT *verdict = NULL;
    AUDIT *whole = NULL;
    assert_ok(audit_callback(&ode, (odl_solver){.method = "euler"}, 0.1, true, &verdict, &error));
    assert_near(verdict->gap, of_model->gap, 1e-6);
    count = (counter){0, 30000};
    assert_ok(audit_callback(&ode, euler, 0.1, false, &whole, &error));
    assert_near(trial_of(whole, "heun3")->from_own, trial_of(of_model, "heun3")->from_own, 1e-12);
    assert_int_equal(trial_of(whole, "adaptive_heun")->status, ODL_TRIAL_SKIPPED);
    assert_near(whole->spectrum.modes[0].z.re, -0.01, 1e-6);
}

TEST(a_callback_may_run_backward_and_may_fail) {
    counter count = {0, SIZE_MAX};
    const odl_ode ode = {.states = 2, .slope = damped_slope, .user = &count};
    AUDIT *audit = NULL;
    AUDIT *none = NULL;
    assert_ok(audit_callback(&ode, rk4, -0.1, false, &audit, &error));
    assert_int_equal(audit->verdict, ODL_INDEPENDENT);
    assert_near(audit->worst.times[100], -10, 1e-12);
    assert_near(audit->worst.reference[200], exp(1) * cos(10), 1e-6);
    assert_near(audit->spectrum.modes[0].z.re, 0.01, 1e-6);
    count = (counter){0, count.calls / 2};
    assert_fails(audit_callback(&ode, rk4, -0.1, false, &none, &error), ODL_ERROR_CALLBACK,
                 "callback");
}

static bool square(double t, const double *y, const double *u, double *dydt, void *user) {
    (void)t, (void)u, (void)user;
    dydt[0] = y[0] * y[0];
    return true;
}

TEST(a_blow_up_that_the_solver_steps_over_is_a_dependence) {
    const odl_ode ode = {.states = 1, .slope = square};
    AUDIT *audit = NULL;
    AUDIT *none = NULL;
    assert_ok(audit_callback(&ode, euler, 0.012, false, &audit, &error));
    assert_true(audit->verdict == ODL_DEPENDENT && isinf(audit->gap));
    assert_non_null(strstr(audit->sentence, "true solution blows up"));
    assert_true(isnan(audit->worst.reference[100]));
    assert_fails(audit_callback(&ode, euler, 0.1, false, &none, &error), ODL_ERROR_BLOW_UP,
                 "blows up");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_verdict_follows_the_gap_and_the_tolerance),
        cmocka_unit_test(the_lock_finds_the_same_gaps_and_accepts_the_cheapest_solver),
        cmocka_unit_test(the_error_falls_with_the_step_at_the_order_of_the_method),
        cmocka_unit_test(modes_are_eigenvalues_times_the_step),
        cmocka_unit_test(instability_is_blamed_on_the_method),
        cmocka_unit_test(an_imported_chaotic_model_is_judged_over_its_horizon),
        cmocka_unit_test(inputs_that_shorten_the_step_do_not_hide_a_dependence),
        cmocka_unit_test(many_rows_are_sampled_whatever_the_threads),
        cmocka_unit_test(a_slow_drift_shows_though_the_other_solvers_run_a_sample),
        cmocka_unit_test(two_rows_a_period_apart_are_judged_by_the_whole_run),
        cmocka_unit_test(chaos_within_one_interval_is_named),
        cmocka_unit_test(bad_requests_are_refused),
        cmocka_unit_test(a_callback_gets_the_audit_of_the_same_model_for_few_evaluations),
        cmocka_unit_test(a_callback_may_run_backward_and_may_fail),
        cmocka_unit_test(a_blow_up_that_the_solver_steps_over_is_a_dependence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
