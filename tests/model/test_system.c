/* Output maps, starts, doses and delays against closed forms. */
#include "base/numbers.h"
#include "model/model.h"
#include "solver/rows.h"
#include "support/check.h"

enum { ROWS = 9 };
static const double times[ROWS] = {0, 0.5, 1, 1, 1.5, 2, 2.75, 3, 4};

/* x' = u - x from x + 1, with x jumping by the input d, and y = 2 x + u. */
static odl_dynamics lag(odl_arena *arena) {
    odl_dynamics d = {.graph = {.states = 1, .inputs = 2},
                      .slope = odl_function_create(1, arena),
                      .outputs = odl_function_create(1, arena),
                      .start = odl_function_create(1, arena),
                      .jump = odl_function_create(1, arena)};
    odl_graph *graph = &d.graph;
    const size_t *variables = odl_graph_variables(graph, arena).nodes, x = variables[0],
                 u = variables[1];
    d.slope.nodes[0] = odl_graph_apply(graph, ODL_OP_SUBTRACT, u, x, arena);
    d.outputs.nodes[0] = odl_graph_apply(graph, ODL_OP_ADD,
                                         odl_graph_apply(graph, ODL_OP_ADD, x, x, arena), u, arena);
    d.start.nodes[0] =
        odl_graph_apply(graph, ODL_OP_ADD, x, odl_graph_constant(graph, 1, arena), arena);
    d.jump.nodes[0] = odl_graph_apply(graph, ODL_OP_ADD, x, variables[2], arena);
    return d;
}

/* u steps from 0 to 1 at t = 1.5 and acts `delay` later. Doses of 2 and 3 are both given at t = 1,
 * and one of 4 at t = 3. A measurement comes before a dose at its time. */
static double exact(double t, double delay) {
    const double arrival = 1.5 + delay, u = t >= arrival;
    const double x =
        exp(-t) + u * (1 - exp(arrival - t)) + (t > 1) * 5 * exp(1 - t) + (t > 3) * 4 * exp(3 - t);
    return 2 * x + u;
}

static void check(odl_solver solver, double delay, double tolerance) {
    ODL_SCOPED_ARENA(arena);
    const double inputs[ROWS][2] = {{0, NAN}, {0, 0},   {0, 2}, {0, 3},  {1, NAN},
                                    {1, NAN}, {1, NAN}, {1, 4}, {1, NAN}};
    const odl_input_timing timings[] = {{.delay = delay}, {.is_dose = true}};
    const odl_dynamics dynamics = lag(&arena);
    const odl_system system = odl_dynamics_system(&dynamics, &arena);
    const odl_row_store store = odl_row_store_create(ROWS, 1, 1, false, &arena);
    odl_trajectory run = {
        .signal = odl_signal_create_timed(
            &(odl_samples){ROWS, 2, 0, times, inputs[0], ODL_HOLD_ZERO}, timings, &arena),
        .start = &(double){0},
        .opens_series = true,
        .times = times,
        .count = ROWS};
    odl_driver *driver = NULL;
    odl_row_store_lend(&store, 0, &run);
    odl_system_set(&system, NULL, 1);
    assert_ok(odl_solver_resolve(&solver, 0, &error));
    assert_ok(odl_driver_create(&system,
                                &(odl_driver_options){.solver = solver, .batch = 1, .threads = 1},
                                &arena, &driver, &error));
    assert_ok(odl_driver_solve(driver, &run, 1, &error));
    for (size_t r = 0; r < ROWS; r++)
        assert_near(run.outputs[r], exact(times[r], delay), tolerance);
}

TEST(a_lag_with_doses_and_a_delay_follows_its_closed_form) {
    const double delays[] = {0, 0.5, 0.37, 1.25};
    for (size_t k = 0; k < ODL_COUNT(delays); k++) {
        check((odl_solver){.method = "rk4", .step = 0.03}, delays[k], 1e-7);
        check((odl_solver){.method = "dopri5", .rtol = 1e-10, .atol = 1e-12}, delays[k], 1e-8);
        check((odl_solver){.method = "radauIIA5", .rtol = 1e-10, .atol = 1e-12}, delays[k], 1e-7);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lag_with_doses_and_a_delay_follows_its_closed_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
