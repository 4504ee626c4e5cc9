#include "fit/poles.h"
#include "model/architecture.h"
#include "support/check.h"

#include <math.h>

/* A is block triangular, with the poles 0.3 +- 2i and -1. */
static const double A[3][3] = {{0.3, 2, 0.7}, {-2, 0.3, -0.4}, {0, 0, -1}};

TEST(the_growth_rates_and_their_derivatives_are_exact) {
    ODL_SCOPED_ARENA(arena);
    odl_dynamics dynamics;
    assert_ok(odl_architecture_dynamics(&(odl_architecture){.states = 3}, 1, 1, &arena, &dynamics,
                                        &error));
    const odl_graph *graph = &dynamics.graph;
    const odl_parameter_block *matrix = odl_graph_block(graph, ODL_SLOPE_CALL, ODL_LINEAR_WEIGHTS);
    double *p = ODL_NEW(&arena, double, graph->parameters);
    for (size_t k = 0; k < 9; k++)
        p[odl_block_at(matrix, k / 3, k % 3)] = A[k / 3][k % 3];
    double rates[3], moved_rates[3],
        *derivatives = ODL_NEW(&arena, double, (3 * graph->parameters));
    odl_poles poles = {.rates = rates, .derivatives = derivatives}, moved = {.rates = moved_rates};
    assert_ok(odl_poles_of(graph, p, &poles, &error));
    assert_true(fabs(poles.growth - 0.3) < 1e-12 && fabs(poles.fastest - hypot(0.3, 2)) < 1e-12);
    assert_true(fabs(rates[0] + rates[1] + rates[2] + 0.4) < 1e-12);
    const double h = 1e-7;
    for (size_t k = 0; k < graph->parameters; k++) {
        p[k] += h;
        assert_ok(odl_poles_of(graph, p, &moved, &error));
        p[k] -= h;
        for (size_t i = 0; i < 3; i++) {
            size_t nearest = 0;
            for (size_t j = 1; j < 3; j++)
                nearest = fabs(moved_rates[j] - rates[i]) < fabs(moved_rates[nearest] - rates[i])
                              ? j
                              : nearest;
            assert_true(fabs((moved_rates[nearest] - rates[i]) / h -
                             derivatives[i * graph->parameters + k]) < 1e-6);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_growth_rates_and_their_derivatives_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
