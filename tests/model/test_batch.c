#include "support/check.h"

#include "base/numbers.h"

enum {
    STATES = 2,
    WIDTH = 5,
    PARAMETERS = (STATES + 1) * WIDTH + (WIDTH + 1) * STATES + STATES * STATES,
    STARTS = 7,
    TIMES = 3,
    CELLS = STARTS * TIMES * STATES,
};

static const double forward_times[TIMES] = {1, 1.23, 1.6}, backward_times[TIMES] = {1, 0.9, 0.35};

static void fill(double *values, size_t count, double phase) {
    for (size_t i = 0; i < count; i++)
        values[i] = 0.7 * sin(phase + 2.3 * (double)(i * i));
}

static odl_batch *create(odl_solver solver, int threads) {
    odl_batch_options options = odl_batch_defaults();
    options.states = STATES;
    options.network = (odl_network){.layer_count = 1, .layers = {WIDTH}, .linear_term = true};
    options.solver = solver;
    options.threads = threads;
    odl_batch *batch = NULL;
    assert_ok(odl_batch_create(&options, &batch, &error));
    assert_int_equal(odl_batch_parameters(batch), PARAMETERS);
    return batch;
}

/* The network, written out from the header's account of the parameters. */
static bool slope(double t, const double *y, const double *u, double *dydt, void *parameters) {
    (void)t, (void)u;
    const struct {
        double first[WIDTH][STATES], first_bias[WIDTH];
        double last[STATES][WIDTH], last_bias[STATES];
        double linear[STATES][STATES];
    } *net = parameters;
    double hidden[WIDTH];
    for (size_t h = 0; h < WIDTH; h++)
        hidden[h] = tanh(odl_dot(net->first[h], y, STATES) + net->first_bias[h]);
    for (size_t i = 0; i < STATES; i++)
        dydt[i] = odl_dot(net->last[i], hidden, WIDTH) + net->last_bias[i] +
                  odl_dot(net->linear[i], y, STATES);
    return true;
}

static void check_solve(odl_solver solver, const double *times) {
    double parameters[PARAMETERS], starts[STARTS][STATES], outputs[STARTS][TIMES * STATES];
    fill(parameters, PARAMETERS, 1);
    fill((double *)starts, sizeof starts / sizeof(double), 2);
    odl_batch *batch = create(solver, 0);
    const odl_batch_problem problem = {parameters, STARTS, (double *)starts, TIMES, times};
    assert_ok(odl_batch_solve(batch, &problem, (double *)outputs, &error));
    const odl_ode ode = {.states = STATES, .slope = slope, .user = parameters};
    for (size_t k = 0; k < STARTS; k++) {
        double expected[TIMES * STATES];
        assert_ok(odl_solve(&ode, &solver, starts[k], times, TIMES, expected, NULL, &error));
        for (size_t c = 0; c < ODL_COUNT(expected); c++)
            assert_near(outputs[k][c], expected[c], 1e-12);
    }
    odl_batch_free(batch);
}

TEST(a_batch_matches_the_network_written_out) {
    check_solve((odl_solver){.method = "euler", .step = 0.1}, forward_times);
    check_solve((odl_solver){.method = "rk4", .step = 0.1}, backward_times);
    check_solve((odl_solver){.method = "dopri5"}, forward_times);
}

/* The central difference of weights . outputs by *value, which is part of the problem. */
static double difference(odl_batch *batch, const odl_batch_problem *problem, const double *weights,
                         double *value) {
    const double centre = *value, nudge = 1e-5;
    double outputs[CELLS], sum = 0;
    for (int side = -1; side <= 1; side += 2) {
        *value = centre + side * nudge;
        assert_ok(odl_batch_solve(batch, problem, outputs, &error));
        sum += side * odl_dot(weights, outputs, CELLS);
    }
    *value = centre;
    return sum / (2 * nudge);
}

static void check_gradients(odl_solver solver, const double *times) {
    double parameters[PARAMETERS], starts[STARTS * STATES], by_outputs[CELLS];
    double by_parameters[PARAMETERS], by_starts[STARTS * STATES];
    fill(parameters, PARAMETERS, 1);
    fill(starts, ODL_COUNT(starts), 2);
    fill(by_outputs, CELLS, 3);
    odl_batch *batch = create(solver, 0);
    const odl_batch_problem problem = {parameters, STARTS, starts, TIMES, times};
    assert_ok(odl_batch_pull_back(batch, &problem, by_outputs, by_parameters, by_starts, &error));
    for (size_t p = 0; p < PARAMETERS; p++)
        assert_near(by_parameters[p], difference(batch, &problem, by_outputs, &parameters[p]),
                    1e-7);
    for (size_t s = 0; s < ODL_COUNT(starts); s++)
        assert_near(by_starts[s], difference(batch, &problem, by_outputs, &starts[s]), 1e-7);
    odl_batch_free(batch);
}

TEST(gradients_match_differences) {
    check_gradients((odl_solver){.method = "euler", .step = 0.1}, forward_times);
    check_gradients((odl_solver){.method = "rk4", .step = 0.1}, backward_times);
    check_gradients((odl_solver){.method = "dopri8", .rtol = 1e-12, .atol = 1e-12}, forward_times);
}

TEST(threads_and_earlier_calls_change_no_bit) {
    enum { MANY = 2000 };
    static double starts[MANY * STATES], by_outputs[MANY * TIMES * STATES],
        by_starts[MANY * STATES];
    double parameters[PARAMETERS], fresh[PARAMETERS], reused[PARAMETERS];
    fill(parameters, PARAMETERS, 1);
    fill(starts, ODL_COUNT(starts), 2);
    fill(by_outputs, ODL_COUNT(by_outputs), 3);
    const odl_solver solver = {.method = "dopri5"};
    odl_batch *alone = create(solver, 1), *shared = create(solver, 3);
    const odl_batch_problem many = {parameters, MANY, starts, TIMES, forward_times};
    const odl_batch_problem few = {parameters, 3, starts, 2, backward_times};
    assert_ok(odl_batch_pull_back(alone, &many, by_outputs, fresh, by_starts, &error));
    assert_ok(odl_batch_pull_back(shared, &few, by_outputs, reused, by_starts, &error));
    for (int repeat = 0; repeat < 2; repeat++) {
        assert_ok(odl_batch_pull_back(shared, &many, by_outputs, reused, by_starts, &error));
        assert_memory_equal(fresh, reused, sizeof fresh);
    }
    odl_batch_free(alone);
    odl_batch_free(shared);
}

TEST(a_failure_names_its_start_and_spoils_nothing) {
    double parameters[PARAMETERS] = {[PARAMETERS - 1] = 1e6}, starts[] = {1, 0, 0, 1};
    double outputs[CELLS] = {0}, by_parameters[PARAMETERS], by_starts[ODL_COUNT(starts)];
    const double times[] = {0, 100};
    odl_batch *batch = create((odl_solver){.method = "euler", .step = 0.1}, 0);
    odl_batch_problem problem = {parameters, 2, starts, 2, times};
    assert_fails(odl_batch_pull_back(batch, &problem, outputs, by_parameters, by_starts, &error),
                 ODL_ERROR_BLOW_UP, "start 1: the solution blows up");
    assert_fails(odl_batch_solve(batch, &problem, outputs, &error), ODL_ERROR_BLOW_UP, "start 1");
    parameters[PARAMETERS - 1] = -1e-2;
    assert_ok(odl_batch_solve(batch, &problem, outputs, &error));
    assert_near(outputs[7], pow(0.999, 1000), 1e-12);

    starts[3] = NAN;
    assert_fails(odl_batch_solve(batch, &problem, outputs, &error), ODL_ERROR_ARGUMENT, "start");
    problem.start_count = 1;
    parameters[0] = INFINITY;
    assert_fails(odl_batch_solve(batch, &problem, outputs, &error), ODL_ERROR_ARGUMENT, "weights");
    problem.start_count = 0;
    assert_fails(odl_batch_solve(batch, &problem, outputs, &error), ODL_ERROR_ARGUMENT, "at least");
    odl_batch_free(batch);
}

TEST(a_fixed_step_method_needs_its_step) {
    const odl_batch_options options = {.states = 1, .solver = {.method = "rk4"}};
    odl_batch *batch = NULL;
    assert_fails(odl_batch_create(&options, &batch, &error), ODL_ERROR_ARGUMENT, "step");
    assert_null(batch);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_batch_matches_the_network_written_out),
        cmocka_unit_test(gradients_match_differences),
        cmocka_unit_test(threads_and_earlier_calls_change_no_bit),
        cmocka_unit_test(a_failure_names_its_start_and_spoils_nothing),
        cmocka_unit_test(a_fixed_step_method_needs_its_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
