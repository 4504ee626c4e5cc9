#include "fit/poles.h"
#include "model/architecture.h"
#include "support/check.h"

#include <math.h>

/* A is block triangular, with the poles 0.3 +- 2i and -1. */
static const double A[3][3] = {{0.3, 2, 0.7}, {-2, 0.3, -0.4}, {0, 0, -1}};

TEST(the_instability_sums_the_growing_poles_and_its_derivatives_are_exact) {
    ODL_SCOPED_ARENA(arena);
    odl_dynamics dynamics;
    assert_ok(odl_architecture_dynamics(&(odl_architecture){.states = 3}, 1, 1, &arena, &dynamics,
                                        &error));
    const odl_graph *graph = &dynamics.graph;
    const odl_parameter_block *matrix = odl_graph_block(graph, ODL_SLOPE_CALL, ODL_LINEAR_WEIGHTS);
    double *p = ODL_NEW(&arena, double, graph->parameters),
           *derivatives = ODL_NEW(&arena, double, graph->parameters);
    for (size_t k = 0; k < 9; k++)
        p[odl_block_at(matrix, k / 3, k % 3)] = A[k / 3][k % 3];
    odl_poles poles, moved;
    assert_ok(odl_poles_of(graph, p, &poles, derivatives, &error));
    assert_true(fabs(poles.instability - 0.6) < 1e-12 &&
                fabs(poles.fastest - hypot(0.3, 2)) < 1e-12);
    const double h = 1e-7;
    for (size_t k = 0; k < graph->parameters; k++) {
        p[k] += h;
        assert_ok(odl_poles_of(graph, p, &moved, NULL, &error));
        p[k] -= h;
        assert_true(fabs((moved.instability - poles.instability) / h - derivatives[k]) < 1e-6);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_instability_sums_the_growing_poles_and_its_derivatives_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
