#include "base/numbers.h"
#include "support/check.h"

static odl_data *generate(const char *name, odl_example_options options) {
    odl_data *data = NULL;
    assert_ok(odl_example_generate(name, &options, &data, &error));
    return data;
}

/* The expected state is from SciPy's DOP853 at rtol 1e-13. */
TEST(the_spiral_is_the_papers) {
    odl_data *data = generate("spiral", (odl_example_options){.seed = 7});
    const odl_series *run = odl_data_series(data, 0);
    assert_int_equal(odl_data_describe(data).rows, 1000);
    assert_near(run->times[999], 25, 1e-14);
    assert_near(run->states[1998], -0.443623486699, 1e-9);
    assert_near(run->states[1999], 0.279440641619, 1e-9);
    odl_data_free(data);
}

static double lotka_volterra_invariant(const double *y) {
    return y[0] - 3 * log(y[0]) + y[1] - 1.5 * log(y[1]);
}

TEST(lotka_volterra_keeps_its_invariant_at_random_times) {
    odl_data *data = generate("lotka-volterra", (odl_example_options){.random_times = true});
    const odl_series *run = odl_data_series(data, 3);
    assert_true(fabs(run->times[2] - 2 * run->times[1]) > 1e-6);
    for (size_t r = 1; r < run->rows; r++)
        assert_near(lotka_volterra_invariant(run->states + 2 * r),
                    lotka_volterra_invariant(run->states), 1e-9);
    odl_data_free(data);
}

/* Each system has a quantity whose rate of change is known in closed form. */
typedef struct balance {
    double energy, power;
} balance;

static balance pendulum_balance(const double *y, __attribute__((unused)) const double *u) {
    return (balance){y[1] * y[1] / 2 - cos(y[0]), -0.1 * y[1] * y[1]};
}

static balance van_der_pol_balance(const double *y, __attribute__((unused)) const double *u) {
    return (balance){odl_dot(y, y, 2) / 2, (1 - y[0] * y[0]) * y[1] * y[1]};
}

static balance lorenz_balance(const double *y, __attribute__((unused)) const double *u) {
    return (balance){(odl_dot(y, y, 2) + odl_square(y[2] - 38)) / 2,
                     -10 * y[0] * y[0] - y[1] * y[1] - 8.0 / 3 * y[2] * (y[2] - 38)};
}

static balance spring_balance(const double *y, const double *u) {
    return (balance){odl_dot(y, y, 2) / 2 + pow(y[0], 4) / 8, y[1] * (u[0] - 0.4 * y[1])};
}

TEST(energy_changes_by_the_work_done) {
    const struct {
        const char *name;
        balance (*at)(const double *y, const double *u);
        double tolerance; /* of the trapezoidal rule */
    } cases[] = {{"pendulum", pendulum_balance, 1e-7},
                 {"van-der-pol", van_der_pol_balance, 1e-4},
                 {"lorenz", lorenz_balance, 1e-2},
                 {"driven-spring", spring_balance, 1e-6}};
    const odl_example_options options = {.series = 1, .points = 20001, .interval = 2e-4};
    for (size_t c = 0; c < ODL_COUNT(cases); c++) {
        odl_data *data = generate(cases[c].name, options);
        const odl_series *run = odl_data_series(data, 0);
        const odl_columns columns = odl_data_describe(data).columns;
        double imbalance = 0;
        for (size_t r = 0; r + 1 < run->rows; r++) {
            const double *y = run->states + r * columns.state_count;
            const double *u = run->inputs + r * columns.input_count;
            const balance before = cases[c].at(y, u),
                          after = cases[c].at(y + columns.state_count, u);
            imbalance +=
                after.energy - before.energy - options.interval * (before.power + after.power) / 2;
        }
        assert_near(imbalance, 0, cases[c].tolerance);
        odl_data_free(data);
    }
}

TEST(noise_and_gaps_have_the_size_asked_for_and_leave_the_runs_alone) {
    odl_data *clean = generate("lorenz", (odl_example_options){.seed = 3});
    odl_data *noisy =
        generate("lorenz", (odl_example_options){.seed = 3, .noise = 0.1, .missing = 0.2});
    const size_t rows = odl_data_describe(clean).rows;
    assert_near((double)odl_data_describe(noisy).missing_states / (3.0 * (double)rows), 0.2, 0.02);
    double cells = 0, sum = 0, squares = 0, noise = 0;
    for (size_t r = 0; r < rows; r++) {
        const double z = odl_data_series(clean, 0)->states[3 * r + 2];
        const double measured = odl_data_series(noisy, 0)->states[3 * r + 2];
        if (isnan(measured))
            continue;
        cells++;
        sum += z;
        squares += z * z;
        noise += odl_square(measured - z);
    }
    assert_near(sqrt(noise / (squares - sum * sum / cells)), 0.1, 0.01);
    odl_data_free(clean);
    odl_data_free(noisy);
}

TEST(senseless_requests_are_refused) {
    const odl_example_options usual = odl_example_defaults(), empty = {.missing = 1},
                              huge = {.series = 1000000, .points = 1000},
                              endless = {.interval = 1e9};
    odl_data *data = NULL;
    assert_fails(odl_example_generate("pendulm", &usual, &data, &error), ODL_ERROR_ARGUMENT,
                 "spiral, pendulum");
    assert_fails(odl_example_generate("spiral", &empty, &data, &error), ODL_ERROR_ARGUMENT,
                 "missing");
    assert_fails(odl_example_generate("spiral", &huge, &data, &error), ODL_ERROR_LIMIT, "at most");
    assert_fails(odl_example_generate("spiral", &endless, &data, &error), ODL_ERROR_LIMIT,
                 "at most");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_spiral_is_the_papers),
        cmocka_unit_test(lotka_volterra_keeps_its_invariant_at_random_times),
        cmocka_unit_test(energy_changes_by_the_work_done),
        cmocka_unit_test(noise_and_gaps_have_the_size_asked_for_and_leave_the_runs_alone),
        cmocka_unit_test(senseless_requests_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
