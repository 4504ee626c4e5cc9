#include "support/check.h"

#include "base/numbers.h"

enum { STATES = 2, WIDTH = 5, STARTS = 7, TIMES = 3, CELLS = TIMES * STARTS * STATES };

/* Where each tensor lies in a vector of all the parameters. */
enum {
    FIRST_BIAS = WIDTH * STATES,
    LAST_WEIGHT = FIRST_BIAS + WIDTH,
    LAST_BIAS = LAST_WEIGHT + STATES * WIDTH,
    PARAMETERS = LAST_BIAS + STATES,
};
#define TENSORS(all)                                                                               \
    { all, (all) + FIRST_BIAS, (all) + LAST_WEIGHT, (all) + LAST_BIAS }

static const odl_network network = {.layer_count = 1, .layers = {WIDTH}};
static const odl_solver euler = {.method = "euler", .step = 0.1};
static const double forward_times[TIMES] = {1, 1.23, 1.6}, backward_times[TIMES] = {1, 0.9, 0.35};

static void fill(double *values, size_t count, double phase) {
    for (size_t i = 0; i < count; i++)
        values[i] = 0.7 * sin(phase + 2.3 * (double)(i * i));
}

static odl_batch *create(odl_network layers, odl_solver solver, int threads) {
    const odl_batch_options options = {STATES, layers, solver, .threads = threads};
    odl_batch *batch = NULL;
    assert_ok(odl_batch_create(&options, &batch, &error));
    return batch;
}

static bool slope(double t, const double *y, const double *u, double *dydt, void *user) {
    (void)t, (void)u;
    const double *all = user;
    double hidden[WIDTH];
    for (size_t h = 0; h < WIDTH; h++)
        hidden[h] = tanh(odl_dot(all + h * STATES, y, STATES) + all[FIRST_BIAS + h]);
    for (size_t i = 0; i < STATES; i++)
        dydt[i] = odl_dot(all + LAST_WEIGHT + i * WIDTH, hidden, WIDTH) + all[LAST_BIAS + i];
    return true;
}

static void check_solve(odl_solver solver, const double *times) {
    double parameters[PARAMETERS], starts[STARTS * STATES], outputs[TIMES][STARTS][STATES];
    fill(parameters, PARAMETERS, 1);
    fill(starts, ODL_COUNT(starts), 2);
    odl_batch *batch = create(network, solver, 0);
    const void *tensors[] = TENSORS(parameters);
    const odl_batch_problem problem = {tensors, STARTS, starts,
                                       TIMES,   times,  .time_precision = ODL_F64};
    assert_ok(odl_batch_solve(batch, &problem, outputs, &error));
    const odl_ode ode = {.states = STATES, .slope = slope, .user = parameters};
    for (size_t k = 0; k < STARTS; k++) {
        double alone[TIMES * STATES];
        assert_ok(odl_solve(&ode, &solver, starts + k * STATES, times, TIMES, alone, NULL, &error));
        for (size_t c = 0; c < ODL_COUNT(alone); c++)
            assert_near(outputs[c / STATES][k][c % STATES], alone[c], 1e-12);
    }
    odl_batch_free(batch);
}

TEST(a_batch_matches_the_network_written_out) {
    check_solve(euler, forward_times);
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
    double gradient[PARAMETERS], by_starts[STARTS * STATES];
    fill(parameters, PARAMETERS, 1);
    fill(starts, ODL_COUNT(starts), 2);
    fill(by_outputs, CELLS, 3);
    odl_batch *batch = create(network, solver, 0);
    const void *tensors[] = TENSORS(parameters);
    void *by_tensors[] = TENSORS(gradient);
    const odl_batch_problem problem = {tensors, STARTS, starts,
                                       TIMES,   times,  .time_precision = ODL_F64};
    assert_ok(odl_batch_pull_back(batch, &problem, by_outputs, by_tensors, by_starts, &error));
    for (size_t p = 0; p < PARAMETERS; p++)
        assert_near(gradient[p], difference(batch, &problem, by_outputs, &parameters[p]), 1e-7);
    for (size_t s = 0; s < ODL_COUNT(starts); s++)
        assert_near(by_starts[s], difference(batch, &problem, by_outputs, &starts[s]), 1e-7);
    odl_batch_free(batch);
}

TEST(gradients_match_differences) {
    check_gradients(euler, forward_times);
    check_gradients((odl_solver){.method = "rk4", .step = 0.1}, backward_times);
    check_gradients((odl_solver){.method = "dopri8", .rtol = 1e-12, .atol = 1e-12}, forward_times);
}

TEST(threads_and_earlier_calls_change_no_bit) {
    enum { MANY = 2000 };
    static double starts[MANY * STATES], by_outputs[TIMES * MANY * STATES];
    double parameters[PARAMETERS], fresh[PARAMETERS], reused[PARAMETERS];
    fill(parameters, PARAMETERS, 1);
    fill(starts, ODL_COUNT(starts), 2);
    fill(by_outputs, ODL_COUNT(by_outputs), 3);
    const odl_solver solver = {.method = "dopri5"};
    odl_batch *alone = create(network, solver, 1), *shared = create(network, solver, 3);
    const void *tensors[] = TENSORS(parameters);
    void *into_fresh[] = TENSORS(fresh), *into_reused[] = TENSORS(reused);
    const odl_batch_problem many = {tensors, MANY,          starts,
                                    TIMES,   forward_times, .time_precision = ODL_F64};
    const odl_batch_problem few = {
        tensors, 3, starts, 2, backward_times, .time_precision = ODL_F64};
    assert_ok(odl_batch_pull_back(alone, &many, by_outputs, into_fresh, NULL, &error));
    assert_ok(odl_batch_pull_back(shared, &few, by_outputs, into_reused, NULL, &error));
    for (int repeat = 0; repeat < 2; repeat++) {
        assert_ok(odl_batch_pull_back(shared, &many, by_outputs, into_reused, NULL, &error));
        assert_memory_equal(fresh, reused, sizeof fresh);
    }
    odl_batch_free(alone);
    odl_batch_free(shared);
}

TEST(floats_go_in_and_come_out) {
    const float weight[] = {0, 0, 0, -1}, start[] = {0, 1}, by_outputs[] = {0, 0, 0, 1};
    const double times[] = {0, 1};
    float outputs[2][STATES], by_weight[ODL_COUNT(weight)], by_start[STATES];
    odl_batch *batch = create((odl_network){.precision = ODL_F32},
                              (odl_solver){.method = "euler", .step = 0.5}, 0);
    const odl_batch_problem problem = {(const void *[]){weight, NULL}, 1, start, 2, times,
                                       .time_precision = ODL_F64};
    assert_ok(odl_batch_solve(batch, &problem, outputs, &error));
    assert_ok(odl_batch_pull_back(batch, &problem, by_outputs, (void *[]){by_weight, NULL},
                                  by_start, &error));
    assert_near(outputs[1][1], 0.25, 0);
    assert_near(by_start[1], 0.25, 0);
    assert_near(by_weight[3], 0.5, 0);
    odl_batch_free(batch);
}

TEST(times_that_are_floats_fall_on_the_grid) {
    const double weight[] = {0, 0, 0, -1}, start[] = {0, 1};
    const float times[] = {0.1F, 0.4F, 0.40001F};
    double outputs[TIMES][STATES];
    odl_batch *batch = create((odl_network){0}, euler, 0);
    const odl_batch_problem problem = {(const void *[]){weight, NULL}, 1, start, TIMES, times,
                                       .time_precision = ODL_F32};
    assert_ok(odl_batch_solve(batch, &problem, outputs, &error));
    assert_near(outputs[1][1], 0.729, 1e-15);
    assert_near(outputs[2][1], 0.729 * (1 - 1e-5), 1e-6);
    odl_batch_free(batch);
}

TEST(a_failure_names_its_start_and_spoils_nothing) {
    double weight[] = {0, 0, 0, 1e6}, starts[] = {1, 0, 0, 1}, outputs[CELLS] = {0};
    const double times[] = {0, 100};
    odl_batch *batch = create((odl_network){0}, euler, 0);
    odl_batch_problem problem = {(const void *[]){weight, NULL}, 2, starts, 2, times,
                                 .time_precision = ODL_F64};
    assert_fails(odl_batch_pull_back(batch, &problem, outputs, (void *[2]){0}, NULL, &error),
                 ODL_ERROR_BLOW_UP, "start 1: the solution blows up");
    assert_fails(odl_batch_solve(batch, &problem, outputs, &error), ODL_ERROR_BLOW_UP, "start 1");
    weight[3] = -1e-2;
    assert_ok(odl_batch_solve(batch, &problem, outputs, &error));
    assert_near(outputs[7], pow(0.999, 1000), 1e-12);

    starts[3] = NAN;
    assert_fails(odl_batch_solve(batch, &problem, outputs, &error), ODL_ERROR_ARGUMENT, "start");
    problem.start_count = 1;
    weight[0] = INFINITY;
    assert_fails(odl_batch_solve(batch, &problem, outputs, &error), ODL_ERROR_ARGUMENT, "weights");
    problem.start_count = 0;
    assert_fails(odl_batch_solve(batch, &problem, outputs, &error), ODL_ERROR_ARGUMENT, "at least");
    odl_batch_free(batch);
}

TEST(unusable_options_are_refused) {
    odl_batch_options options = odl_batch_defaults();
    odl_batch *batch = NULL;
    options.states = 1;
    options.solver.method = "rk4";
    assert_fails(odl_batch_create(&options, &batch, &error), ODL_ERROR_ARGUMENT, "step");
    options.network.linear_term = true;
    assert_fails(odl_batch_create(&options, &batch, &error), ODL_ERROR_ARGUMENT, "linear term");
    assert_null(batch);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_batch_matches_the_network_written_out),
        cmocka_unit_test(gradients_match_differences),
        cmocka_unit_test(threads_and_earlier_calls_change_no_bit),
        cmocka_unit_test(floats_go_in_and_come_out),
        cmocka_unit_test(times_that_are_floats_fall_on_the_grid),
        cmocka_unit_test(a_failure_names_its_start_and_spoils_nothing),
        cmocka_unit_test(unusable_options_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
