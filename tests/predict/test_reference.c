/* The reference, the horizon, the effective step and the cheapest solver. */
#include "base/numbers.h"
#include "estimate/start.h"
#include "predict/cheapest.h"
#include "predict/horizon.h"
#include "support/check.h"
#include "support/known_models.h"

static const double rotation[] = {0, 1, -1, 0}, corner[] = {1, 0};
static const odl_solver rk4 = {.method = "rk4", .step = 0.01};

typedef struct fixture {
    odl_arena arena;
    odl_model *model;
    odl_data *data;
    odl_run run;
    odl_gauge gauge;
} fixture;

static void release(fixture *f) {
    odl_arena_release(&f->arena);
    odl_model_free(f->model);
    odl_data_free(f->data);
}

#define FIXTURE __attribute__((cleanup(release))) fixture

/* Takes over the model, and solves it as trained. */
static fixture solved(odl_model *model, const double *start, size_t rows, double interval,
                      double (*input)(size_t)) {
    fixture f = {.model = model, .data = start_only(model, start, rows, interval, input)};
    odl_scaled scaled;
    assert_ok(odl_scaled_create(model, f.data, &f.arena, &scaled, &error));
    assert_ok(odl_run_create(model, &scaled, odl_scaled_whole(&scaled, &f.arena),
                             (odl_segment_plan){1, INFINITY, .patient = false}, 1, &f.arena, &f.run,
                             &error));
    assert_ok(odl_run_as_trained(&f.run, &error));
    assert_ok(odl_gauge_create(&f.run, &(odl_gauge_options){0}, &f.arena, &f.gauge, &error));
    return f;
}

TEST(the_reference_is_closer_to_the_truth_than_its_uncertainty) {
    FIXTURE f = solved(linear_model(2, 0, rotation, rk4), (double[]){1e-9, 0}, 101, 0.5, NULL);
    odl_reference reference;
    assert_ok(odl_gap_reference(&f.run, &f.gauge, NULL, &f.arena, &reference, &error));
    assert_below(reference.uncertainty.value, 1e-6);
    assert_near(reference.run.values.outputs[200] / 1e-9, cos(50), reference.uncertainty.value);
}

TEST(a_stiff_field_gets_an_implicit_reference) {
    const odl_solver implicit = {.method = "implicit_euler", .step = 0.1};
    FIXTURE f =
        solved(linear_model(2, 0, (double[]){-1, 0, 1e7, -1e7}, implicit), corner, 21, 0.1, NULL);
    odl_reference reference;
    assert_ok(odl_gap_reference(&f.run, &f.gauge, NULL, &f.arena, &reference, &error));
    assert_string_equal(reference.solver.method, "radauIIA5");
    assert_near(reference.run.values.outputs[41], exp(-2), 1e-7);
}

static double horizon_of(const fixture *f) {
    double horizon = 0;
    assert_ok(odl_gap_horizon(&f->run, &f->model->solver, &f->gauge, &horizon, &error));
    return horizon;
}

TEST(only_chaos_sets_a_horizon) {
    FIXTURE circling = solved(linear_model(2, 0, rotation, rk4), corner, 501, 0.2, NULL);
    FIXTURE growing = solved(linear_model(1, 0, (double[]){1}, rk4), corner, 101, 0.2, NULL);
    FIXTURE chaotic = solved(lorenz_model(rk4), lorenz_start, 601, 0.05, NULL);
    assert_true(isinf(horizon_of(&circling)));
    assert_true(isinf(horizon_of(&growing)));
    /* The largest Lyapunov exponent is 0.9, so tenfold takes 2.5 on average. */
    assert_near(log(horizon_of(&chaotic)), log(2.5), log(3));
}

TEST(cut_segments_retrace_the_run) {
    FIXTURE f = solved(linear_model(2, 0, rotation, rk4), corner, 11, 0.1, NULL);
    odl_run cut;
    assert_ok(odl_gap_segments(&f.run, 0.3, &f.arena, &cut, &error));
    assert_ok(odl_run_as_trained(&cut, &error));
    assert_int_equal(cut.count, 4);
    assert_near(odl_run_span(&cut), 1, 1e-12);
    for (size_t k = 0; k < cut.count; k++) {
        const odl_trajectory *segment = &cut.trajectories[k];
        assert_near(segment->outputs[2 * (segment->count - 1)],
                    cos(segment->times[segment->count - 1]), 1e-9);
    }
}

static double every_seventh_row(size_t row) {
    return floor((double)row / 7);
}

TEST(the_effective_step_is_weighted_by_time) {
    FIXTURE f =
        solved(linear_model(1, 1, (double[]){-1, 1}, rk4), corner, 71, 0.1, every_seventh_row);
    assert_near(odl_effective_step(f.run.trajectories, 1, 0.5), (0.5 * 0.5 + 0.2 * 0.2) / 0.7,
                1e-12);
    assert_near(odl_effective_step(f.run.trajectories, 1, 0.1), 0.1, 1e-12);
    assert_near(odl_effective_step(f.run.trajectories, 1, 5), 0.7, 1e-12);
}

TEST(the_cheapest_solver_meets_its_gap_and_costs_more_for_a_smaller_one) {
    FIXTURE f = solved(linear_model(2, 0, rotation, rk4), corner, 41, 0.25, NULL);
    odl_reference reference;
    odl_fill(f.gauge.tolerances, 1e-6, 2);
    assert_ok(odl_gap_reference(&f.run, &f.gauge, NULL, &f.arena, &reference, &error));
    double cost = 0;
    for (int digits = 1; digits <= 7; digits += 3) {
        odl_priced_solver cheapest;
        assert_ok(odl_gap_cheapest(&reference, pow(10, 6 - digits), 0.25, &cheapest, &error));
        assert_ok(odl_run_solve(&f.run, &cheapest.solver, ODL_F64, &error));
        assert_near(f.run.values.outputs[80], cos(10), 2 * pow(10, -digits));
        assert_below(cost, cheapest.cost);
        cost = cheapest.cost;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_is_closer_to_the_truth_than_its_uncertainty),
        cmocka_unit_test(a_stiff_field_gets_an_implicit_reference),
        cmocka_unit_test(only_chaos_sets_a_horizon),
        cmocka_unit_test(cut_segments_retrace_the_run),
        cmocka_unit_test(the_effective_step_is_weighted_by_time),
        cmocka_unit_test(the_cheapest_solver_meets_its_gap_and_costs_more_for_a_smaller_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
