/* y' = a y + t, as a graph and as a function whose products the caller finds. */
#include "support/check.h"

#include "base/numbers.h"

enum { TIMES = 3, MOST_STANDING = 4096 };

static const char graph[] =
    "{\"precision\": \"f64\", \"nodes\": [[\"state\", 0], [\"parameter\", \"a\"], [\"input\", 0], "
    "[\"multiply\", 0, 1], [\"add\", 3, 2]], \"slope\": [4], \"outputs\": [], \"start\": [], "
    "\"jump\": []}";
static const double a = -0.7, start = 2, by_outputs[TIMES] = {0.3, -1, 2};
static const void *const parameters[] = {&a};

typedef struct results {
    double outputs[TIMES], by_a, by_start;
} results;

static odl_batch_problem problem_at(const double *times) {
    return (odl_batch_problem){parameters, 1, &start, TIMES, times, .time_precision = ODL_F64};
}

static odl_batch *create(odl_solver solver, odl_step_rules rules) {
    odl_batch *batch = NULL;
    assert_ok(odl_batch_create(
        &(odl_batch_options){.solver = solver, .graph = graph, .rules = rules}, &batch, &error));
    return batch;
}

static void pull_back(odl_batch *batch, const odl_batch_problem *problem, results *r) {
    assert_ok(odl_batch_pull_back(batch, problem, by_outputs, (void *[]){&r->by_a}, &r->by_start,
                                  &error));
}

static results by_graph(odl_solver solver, odl_step_rules rules, const odl_batch_problem *problem) {
    results r;
    odl_batch *batch = create(solver, rules);
    assert_ok(odl_batch_solve(batch, problem, r.outputs, &error));
    pull_back(batch, problem, &r);
    odl_batch_free(batch);
    return r;
}

/* What a framework would record. */
typedef struct record {
    double point, slope;
    size_t count, places[MOST_STANDING];
    double points[MOST_STANDING];
} record;

static bool slope(double t, size_t place, void *user) {
    record *r = user;
    while (r->count > 0 && r->places[r->count - 1] >= place)
        r->count--;
    r->places[r->count] = place;
    r->points[r->count++] = r->point;
    r->slope = a * r->point + t;
    return r->count < MOST_STANDING;
}

static bool jacobian(double t, double *dfdy, void *user) {
    (void)t, (void)user;
    *dfdy = a;
    return true;
}

static results by_function(odl_solver solver, odl_step_rules rules,
                           const odl_batch_problem *problem) {
    static record kept;
    kept.count = 0;
    const odl_batch_function function = {1,        ODL_F64, &kept.point, &kept.slope, slope,
                                         jacobian, &kept,   solver,      rules};
    results r = {0};
    odl_batch_tape *tape = NULL;
    assert_ok(odl_batch_solve_function(&function, problem, r.outputs, &tape, &error));
    odl_batch_tape_rewind(tape, by_outputs);
    double by_point = 0;
    bool is_zero = false;
    for (size_t k = kept.count; k-- > 0;) {
        double by_slope = 0;
        assert_ok(
            odl_batch_tape_pull(tape, &by_point, kept.places[k], &by_slope, &is_zero, &error));
        by_point = a * by_slope;
        r.by_a += kept.points[k] * by_slope;
    }
    assert_ok(odl_batch_tape_pull(tape, &by_point, 0, &r.by_start, &is_zero, &error));
    odl_batch_tape_free(tape);
    return r;
}

static void assert_same(results found, results expected, double tolerance) {
    for (size_t o = 0; o < TIMES; o++)
        assert_near(found.outputs[o], expected.outputs[o], tolerance);
    assert_near(found.by_a, expected.by_a, tolerance);
    assert_near(found.by_start, expected.by_start, tolerance);
}

/* y = (y0 + t0 / a + 1 / a^2) e^(a (t - t0)) - t / a - 1 / a^2 */
static results exact(const double *times) {
    results r = {0};
    const double t0 = times[0], amplitude = start + t0 / a + 1 / (a * a), cubed = 2 / (a * a * a);
    for (size_t o = 0; o < TIMES; o++) {
        const double t = times[o], growth = exp(a * (t - t0));
        r.outputs[o] = amplitude * growth - t / a - 1 / (a * a);
        r.by_start += by_outputs[o] * growth;
        r.by_a += by_outputs[o] *
                  ((amplitude * (t - t0) - t0 / (a * a) - cubed) * growth + t / (a * a) + cubed);
    }
    return r;
}

TEST(both_match_the_closed_form_through_rejections_stops_and_newton) {
    const odl_solver solvers[] = {{.method = "dopri5", .rtol = 1e-10, .atol = 1e-10},
                                  {.method = "dopri8", .rtol = 1e-10, .atol = 1e-10},
                                  {.method = "radauIIA5", .rtol = 1e-8, .atol = 1e-8},
                                  {.method = "gl6", .step = 0.07},
                                  {.method = "implicit_adams", .step = 0.007}};
    const double times[][TIMES] = {{1, 1.3, 2.5}, {1, 0.2, -1}}, stops[] = {0.5, 9, 2};
    const odl_step_rules rules = {.first_step = 10};
    for (size_t k = 0; k < 2 * ODL_COUNT(solvers); k++) {
        odl_batch_problem problem = problem_at(times[k % 2]);
        problem.stops = stops;
        problem.stop_count = solvers[k / 2].step == 0 ? ODL_COUNT(stops) : 0;
        assert_same(by_graph(solvers[k / 2], rules, &problem), exact(times[k % 2]), 1e-6);
        assert_same(by_function(solvers[k / 2], rules, &problem), exact(times[k % 2]), 1e-6);
    }
}

TEST(outputs_between_the_points_of_a_grid_lie_on_straight_lines) {
    const double times[] = {1, 1.75, 2}, grid[] = {1, 1.5, 1.5, 2};
    const double middle = start + 0.5 * (a * start + 1), end = middle + 0.5 * (a * middle + 1.5);
    const double by_end = by_outputs[1] / 2 + by_outputs[2], gain = 1 + 0.5 * a;
    const double by_middle = by_outputs[1] / 2 + gain * by_end;
    const results expected = {{start, (middle + end) / 2, end},
                              0.5 * (middle * by_end + start * by_middle),
                              by_outputs[0] + gain * by_middle};
    const odl_solver euler = {.method = "euler", .step = 1e-30};
    odl_batch_problem problem = problem_at(times);
    problem.grid = grid;
    problem.grid_count = ODL_COUNT(grid);
    assert_same(by_graph(euler, (odl_step_rules){0}, &problem), expected, 1e-15);
    assert_same(by_function(euler, (odl_step_rules){0}, &problem), expected, 1e-15);
}

/* The finer step overfills the tape, which is then not kept. */
TEST(a_ticket_changes_no_bit_whether_or_not_it_holds) {
    const double times[] = {1, 1.3, 2.5}, other_times[] = {0, -1, -2}, steps[] = {0.1, 5e-5};
    for (size_t k = 0; k < ODL_COUNT(steps); k++) {
        const odl_solver solver = {.method = "rk4", .step = steps[k]};
        odl_batch_problem problem = problem_at(times), other = problem_at(other_times);
        const results expected = by_graph(solver, (odl_step_rules){0}, &problem);
        odl_batch *batch = create(solver, (odl_step_rules){0});
        results found;
        problem.ticket = &(uint64_t){0};
        other.ticket = &(uint64_t){0};
        assert_ok(odl_batch_solve(batch, &problem, found.outputs, &error));
        for (size_t turn = 0; turn < 3; turn++) {
            if (turn == 2)
                assert_ok(odl_batch_solve(batch, &other, (double[TIMES]){0}, &error));
            pull_back(batch, &problem, &found);
            assert_same(found, expected, 0);
        }
        odl_batch_free(batch);
    }
}

static bool keep_the_slope(double t, size_t place, void *user) {
    (void)t, (void)place, (void)user;
    return true;
}

TEST(what_cannot_be_done_is_refused) {
    const double times[] = {0, 1, 2};
    double point = 0, outputs[TIMES];
    const odl_batch_problem problem = problem_at(times);
    odl_batch_function f = {1,      ODL_F64,        &point,
                            &start, keep_the_slope, .solver = {"euler", .step = 1e-6}};
    odl_batch_tape *tape = NULL;
    assert_fails(odl_batch_solve_function(&f, &problem, outputs, &tape, &error), ODL_ERROR_LIMIT,
                 "the record for the gradient is full");
    assert_null(tape);
    f.solver.method = "gl4";
    assert_fails(odl_batch_solve_function(&f, &problem, outputs, NULL, &error), ODL_ERROR_ARGUMENT,
                 "Jacobian");
    f.solver = (odl_solver){0};
    f.rules = (odl_step_rules){.longest_step = 0.1, .steps_between_outputs = 5};
    assert_fails(odl_batch_solve_function(&f, &problem, outputs, NULL, &error), ODL_ERROR_BUDGET,
                 "5 steps between two outputs");
    f.rules = (odl_step_rules){.part_count = 1, .parts = &(odl_state_part){2, 1, 1}};
    assert_fails(odl_batch_solve_function(&f, &problem, outputs, NULL, &error), ODL_ERROR_ARGUMENT,
                 "each part");
}

TEST(a_graph_is_audited_and_locked) {
    const double times[] = {1, 1.5, 2};
    odl_ode_runs runs = {.ode = &(odl_ode){.states = 1},
                         .solver = {.method = "euler", .step = 0.5},
                         .start_count = 1,
                         .starts = &start,
                         .time_count = TIMES,
                         .times = times,
                         .stop_count = 1,
                         .stops = (double[]){1.2},
                         .output_count = 1,
                         .output_of_state = (size_t[]){0},
                         .output_names = (const char *[]){"level"},
                         .graph = graph,
                         .parameters = parameters};
    const odl_audit_options options = odl_audit_defaults();
    odl_audit *audit = NULL;
    assert_ok(odl_audit_ode(&runs, &options, &audit, &error));
    assert_int_equal(audit->verdict, ODL_DEPENDENT);
    assert_near(audit->worst.reference[2], exact(times).outputs[2], 1e-8);
    odl_audit_free(audit);
    const odl_solver adaptive = {.method = "dopri5"};
    assert_fails(odl_check_ode_solver(&runs, &adaptive, &error), ODL_ERROR_LOCKED, "changes level");
    runs.solver = (odl_solver){.method = "rk4", .step = 0.05};
    assert_ok(odl_check_ode_solver(&runs, &adaptive, &error));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_match_the_closed_form_through_rejections_stops_and_newton),
        cmocka_unit_test(outputs_between_the_points_of_a_grid_lie_on_straight_lines),
        cmocka_unit_test(a_ticket_changes_no_bit_whether_or_not_it_holds),
        cmocka_unit_test(what_cannot_be_done_is_refused),
        cmocka_unit_test(a_graph_is_audited_and_locked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
