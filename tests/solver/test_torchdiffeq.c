/* Trajectories and gradients against torchdiffeq's, which fixtures/make_torchdiffeq.py stored. */
#include "base/numbers.h"
#include "formats/safetensors.h"
#include "support/batch.h"
#include "support/check.h"

#include <stdio.h>

enum { STATES = 3, WIDTH = 5, TRAJECTORIES = 2, TIMES = 21, ADJOINT_STRIDE = 5 };

static const double step = 0.0625;

static const double *tensor(const odl_safetensors *file, const char *method, const char *part,
                            size_t size) {
    char name[64];
    (void)snprintf(name, sizeof name, "%s%s", method, part);
    const odl_tensor *found = odl_safetensors_tensor(file, name);
    assert_non_null(found);
    assert_int_equal(odl_tensor_size(found), size);
    return found->values;
}

static const double *parameters_in(const odl_safetensors *file, const char *method,
                                   const char *part, const odl_call *call, odl_arena *arena) {
    const odl_layout layout = odl_call_layout(call);
    const double *next = tensor(file, method, part, layout.parameters);
    double *ordered = ODL_NEW(arena, double, layout.parameters);
    for (const odl_layer *layer = layout.layers; layer < layout.layers + layout.depth; layer++) {
        for (size_t out = 0; out < layer->out; out++)
            for (size_t in = 0; in < layer->in; in++)
                ordered[odl_weight_at(layer, out, in)] = *next++;
        for (size_t out = 0; out < layer->out; out++)
            ordered[layer->biases + out] = *next++;
    }
    return ordered;
}

/* With every `stride`th of the stored times. */
static batch *stored_batch(const odl_safetensors *file, size_t stride, odl_arena *arena) {
    const size_t count = odl_divide_up(TIMES, stride);
    const odl_network network = {.layer_count = 2, .layers = {WIDTH, WIDTH}, .precision = ODL_F64};
    batch *b =
        batch_create((batch_shape){network, STATES, .count = TRAJECTORIES, .times = count}, arena);
    const size_t starts = (size_t)TRAJECTORIES * STATES;
    odl_copy(b->parameters, parameters_in(file, "", "parameters", b->graph.calls, arena),
             b->graph.parameters);
    odl_copy(b->starts, tensor(file, "", "starts", starts), starts);
    const double *cotangents = tensor(file, "", "cotangents", starts * TIMES);
    for (size_t i = 0; i < TRAJECTORIES; i++) {
        b->trajectories[i].start_time = 0;
        b->trajectories[i].count = count;
        for (size_t o = 0; o < count; o++) {
            b->times[i * count + o] = tensor(file, "", "times", TIMES)[o * stride];
            odl_copy(b->trajectories[i].state_adjoints + o * STATES,
                     cotangents + (i * TIMES + o * stride) * STATES, STATES);
        }
    }
    return b;
}

static void check_values(const double *actual, const double *expected, size_t count,
                         double tolerance, const char *method, const char *what) {
    for (size_t i = 0; i < count; i++)
        if (!(fabs(actual[i] - expected[i]) <= tolerance))
            fail_msg("%s: %s %zu is off by %g", method, what, i, actual[i] - expected[i]);
}

static void check_run(odl_solver solver, bool adjoint, double state_tolerance,
                      double gradient_tolerance) {
    ODL_SCOPED_ARENA(arena);
    odl_safetensors file;
    assert_ok(odl_safetensors_load(TESTS_DIR "/solver/fixtures/torchdiffeq.safetensors", &arena,
                                   &file, &error));
    batch *b = stored_batch(&file, adjoint ? ADJOINT_STRIDE : 1, &arena);
    (adjoint ? batch_adjoint : batch_gradient)(b, (odl_driver_options){.solver = solver});

    char name[32];
    (void)snprintf(name, sizeof name, "%s%s", adjoint ? "adjoint." : "", solver.method);
    const size_t starts = (size_t)TRAJECTORIES * STATES, outputs = batch_output_count(b);
    check_values(b->states, tensor(&file, name, ".states", outputs), outputs, state_tolerance, name,
                 "state");
    check_values(b->start_adjoints, tensor(&file, name, ".d_starts", starts), starts,
                 gradient_tolerance, name, "start gradient");
    check_values(b->gradient, parameters_in(&file, name, ".d_parameters", b->graph.calls, &arena),
                 b->graph.parameters, gradient_tolerance, name, "weight gradient");
}

static void check_solver(odl_solver solver, double state_tolerance, double gradient_tolerance) {
    check_run(solver, false, state_tolerance, gradient_tolerance);
}

TEST(runge_kutta_methods_match_at_a_fixed_step) {
    const char *methods[] = {"euler", "midpoint", "rk4", "heun2", "heun3"};
    for (size_t m = 0; m < ODL_COUNT(methods); m++)
        check_solver((odl_solver){methods[m], .step = step}, 1e-13, 1e-12);
}

TEST(the_eleven_step_adams_ramp_matches) {
    check_solver((odl_solver){"explicit_adams", .step = step, .adams_order = 11}, 1e-10, 1e-10);
    check_solver((odl_solver){"implicit_adams", .step = step, .adams_order = 11}, 1e-10, 1e-10);
}

TEST(the_continuous_adjoint_matches) {
    const char *methods[] = {"euler", "midpoint", "rk4", "heun3"};
    for (size_t m = 0; m < ODL_COUNT(methods); m++)
        check_run((odl_solver){methods[m], .step = step}, true, 1e-13, 1e-12);
    check_run((odl_solver){"explicit_adams", .step = step, .adams_order = 11}, true, 1e-10, 1e-10);
    check_run((odl_solver){.method = "dopri5"}, true, 1e-5, 1e-4);
}

/* Both sides ran at rtol 1e-7, on states of size 2. A gradient sums over 126 outputs, and no error
 * control watches it. */
TEST(adaptive_methods_agree_to_their_tolerance) {
    const char *methods[] = {"dopri8", "dopri5", "bosh3", "adaptive_heun"};
    for (size_t m = 0; m < ODL_COUNT(methods); m++)
        check_solver((odl_solver){.method = methods[m]}, 1e-6, 2e-5);
    /* This pair's estimate is far below its true error, there as here. */
    check_solver((odl_solver){.method = "fehlberg2"}, 1e-5, 1e-4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runge_kutta_methods_match_at_a_fixed_step),
        cmocka_unit_test(the_eleven_step_adams_ramp_matches),
        cmocka_unit_test(the_continuous_adjoint_matches),
        cmocka_unit_test(adaptive_methods_agree_to_their_tolerance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
