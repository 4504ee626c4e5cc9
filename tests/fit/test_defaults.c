/* What a fit does when it is told nothing. */
#include "support/check.h"
#include "support/curves.h"
#include "support/fits.h"

#include <math.h>
#include <stdlib.h>

/* Fits by default, checks the model, and returns its error on `test`, or on `data` if that is NULL.
 * Frees both. */
static double error_of_default_fit(odl_data *data, odl_data *test, uint64_t seed,
                                   size_t hidden_states) {
    odl_fit_options options = odl_fit_defaults();
    options.seed = seed;
    odl_model *model = fitted(data, options);
    assert_int_equal(odl_model_describe(model).hidden_states, hidden_states);
    assert_int_equal(odl_model_describe(model).verdict, ODL_INDEPENDENT);
    const double rmse = worst_rmse(model, test ? test : data, 0);
    odl_model_free(model);
    odl_data_free(data);
    odl_data_free(test);
    return rmse;
}

TEST(ten_periods_of_an_oscillation_are_no_flat_line) {
    for (uint64_t seed = 0; seed < 3; seed++)
        assert_below(error_of_default_fit(curve_data((curve){circle, 2, 601, .interval = 0.1}),
                                          NULL, seed, 0),
                     1e-3);
}

TEST(an_oscillation_of_one_column_gets_a_hidden_state) {
    assert_below(
        error_of_default_fit(curve_data((curve){circle, 1, 601, .interval = 0.1}), NULL, 0, 1),
        1e-3);
}

static double two_tones(double t, size_t state) {
    (void)state;
    return exp(-0.01 * t) * cos(t) + 0.7 * sin(1.8 * t);
}

TEST(two_noisy_tones_get_three_hidden_states) {
    const curve clean = {two_tones, 1, 300, .interval = 0.2};
    curve noisy = clean;
    noisy.noise = 0.01;
    assert_below(error_of_default_fit(curve_data(noisy), curve_data(clean), 0, 3), 0.03);
}

static double logistic_pair(double t, size_t state) {
    return state == 0 ? 1 / (1 + 20 * exp(-t)) : exp(-0.3 * t);
}

TEST(units_do_not_matter) {
    const curve plain = {logistic_pair, 2, 60, .interval = 0.15, .noise = 0.01};
    curve other = plain;
    other.time_unit = 3600;
    other.last_unit = 1e6;
    odl_data *data[] = {curve_data(plain), curve_data(other)};
    double errors[2];
    for (size_t k = 0; k < 2; k++) {
        odl_model *model = fitted(data[k], odl_fit_defaults());
        errors[k] = odl_model_describe(model).error;
        odl_model_free(model);
        odl_data_free(data[k]);
    }
    assert_below(errors[0], 0.1);
    assert_near(errors[1], errors[0], 1e-3 * errors[0]);
}

static odl_data *generate(const char *name, odl_example_options options) {
    odl_data *data = NULL;
    assert_ok(odl_example_generate(name, &options, &data, &error));
    return data;
}

TEST(van_der_pol_survives_noise_gaps_and_random_times) {
    const odl_example_options rough = {
        .series = 16, .points = 60, .random_times = true, .noise = 0.02, .missing = 0.2};
    const odl_example_options new_starts = {.seed = 1, .series = 4, .points = 100};
    assert_below(error_of_default_fit(generate("van-der-pol", rough),
                                      generate("van-der-pol", new_starts), 0, 0),
                 0.1);
}

TEST(a_driven_system_is_followed_under_new_inputs) {
    const odl_example_options gappy = {.series = 2, .points = 150, .noise = 0.01, .missing = 0.1};
    const odl_example_options new_inputs = {.seed = 1, .series = 1, .points = 150};
    assert_below(error_of_default_fit(generate("driven-spring", gappy),
                                      generate("driven-spring", new_inputs), 0, 0),
                 0.05);
}

static double decay(double t, size_t state) {
    (void)state;
    return exp(-t);
}

/* Starting each series from its first sample would make this rate about a fifth too large. */
TEST(noise_in_first_samples_does_not_bias_the_model) {
    odl_data *data = curve_data((curve){decay, 1, 3, .interval = 0.1});
    for (size_t s = 0; s < 40; s++) {
        double times[20], states[20];
        for (size_t r = 0; r < 20; r++) {
            times[r] = 0.1 * (double)r;
            states[r] = ((double)(s - s % 2) / 20 - 1) * decay(times[r], 0) + (r > 0   ? 0
                                                                               : s % 2 ? 0.3
                                                                                       : -0.3);
        }
        assert_ok(odl_data_add_series(data, NULL, 20, times, states, NULL, &error));
    }
    odl_fit_options options = odl_fit_defaults();
    options.hidden_states = 0;
    odl_model *model = fitted(data, options);
    const odl_predict_options as_trained = odl_predict_defaults();
    double states[2];
    assert_ok(odl_predict_from(model, &(double){0.8}, NULL, (double[]){0, 1}, 2, &as_trained,
                               states, NULL, &error));
    assert_near(states[1], 0.8 * exp(-1), 0.01);
    odl_model_free(model);
    odl_data_free(data);
}

static double nothing(double t, size_t state) {
    (void)t, (void)state;
    return 0;
}

TEST(noise_is_a_failure_unless_the_iterations_were_given) {
    odl_data *data = curve_data((curve){nothing, 2, 200, .interval = 1, .noise = 1});
    odl_fit_options options = odl_fit_defaults();
    odl_fit_summary *summary = malloc(sizeof *summary);
    odl_model *model = NULL;
    assert_fails(odl_fit(data, &options, &model, NULL, &error), ODL_ERROR_FIT,
                 "no better than the mean");
    assert_null(model);
    options.iterations = 3;
    assert_ok(odl_fit(data, &options, &model, summary, &error));
    assert_false(summary->has_skill);
    free(summary);
    odl_model_free(model);
    odl_data_free(data);
}

TEST(constant_and_tiny_data_fit) {
    assert_below(
        error_of_default_fit(curve_data((curve){nothing, 2, 30, .interval = 1}), NULL, 0, 0), 1e-9);
    assert_below(error_of_default_fit(curve_data((curve){decay, 1, 2, .interval = 1}), NULL, 0, 0),
                 1e-3);
    assert_below(
        error_of_default_fit(curve_data((curve){decay, 1, 7, .interval = 0.5}), NULL, 0, 0), 1e-3);
}

/* x' = -x, y' = 1e4 (x - y), at times spaced evenly in their logarithm. */
static odl_data *stiff_data(double phase) {
    const odl_columns columns = {.states = (const char *[]){"x", "y"}, .state_count = 2};
    odl_data *data = NULL;
    assert_ok(odl_data_create(&columns, &data, &error));
    for (size_t s = 0; s < 4; s++) {
        const double x = cos(phase + 1.7 * (double)s), y = sin(phase + 1.7 * (double)s),
                     slow = x / (1 - 1e-4);
        double times[30], states[30][2];
        for (size_t r = 0; r < 30; r++) {
            const double t = times[r] = r == 0 ? 0 : 5 * pow(1.6, (double)r - 29);
            states[r][0] = x * exp(-t);
            states[r][1] = slow * exp(-t) + (y - slow) * exp(-1e4 * t);
        }
        assert_ok(odl_data_add_series(data, NULL, 30, times, states[0], NULL, &error));
    }
    return data;
}

TEST(a_stiff_system_gets_an_implicit_method) {
    odl_data *data = stiff_data(0), *new_starts = stiff_data(0.6);
    odl_model *model = fitted(data, odl_fit_defaults());
    assert_string_equal(odl_model_describe(model).solver.method, "radauIIA5");
    assert_below(worst_rmse(model, new_starts, 0), 0.003);
    odl_model_free(model);
    odl_data_free(new_starts);
    odl_data_free(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ten_periods_of_an_oscillation_are_no_flat_line),
        cmocka_unit_test(an_oscillation_of_one_column_gets_a_hidden_state),
        cmocka_unit_test(two_noisy_tones_get_three_hidden_states),
        cmocka_unit_test(units_do_not_matter),
        cmocka_unit_test(van_der_pol_survives_noise_gaps_and_random_times),
        cmocka_unit_test(a_driven_system_is_followed_under_new_inputs),
        cmocka_unit_test(noise_in_first_samples_does_not_bias_the_model),
        cmocka_unit_test(noise_is_a_failure_unless_the_iterations_were_given),
        cmocka_unit_test(constant_and_tiny_data_fit),
        cmocka_unit_test(a_stiff_system_gets_an_implicit_method),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
