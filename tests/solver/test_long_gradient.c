/* The default tape bounds the memory of a gradient, however many steps the solve takes. */
#include "base/numbers.h"
#include "support/batch.h"
#include "support/check.h"

#include <sys/resource.h>

enum { STATES = 2, TIMES = 11, MEGABYTE = 1000000, BOUND = 100 * MEGABYTE };

static double half_squares(void *context, size_t index, const odl_trajectory *trajectory) {
    (void)context;
    (void)index;
    const size_t count = trajectory->count * STATES;
    odl_copy(trajectory->state_adjoints, trajectory->states, count);
    return odl_dot(trajectory->states, trajectory->states, count) / 2;
}

/* Differentiates one trajectory over a unit of time. `tape_bytes` is 0 for the default. */
static batch *gradient_over(size_t steps, size_t tape_bytes, odl_arena *arena) {
    const odl_network network = {.layer_count = 1, .layers = {16}, .precision = ODL_F64};
    batch *b = batch_create((batch_shape){network, STATES, .count = 1, .times = TIMES}, arena);
    for (size_t i = 0; i < TIMES; i++)
        b->times[i] = (double)i / (TIMES - 1);
    odl_system_set(&b->system, b->parameters, b->rate);

    ODL_SCOPED_ARENA(scratch);
    odl_driver *driver = NULL;
    odl_driver_options options = {{.method = "rk4", .step = 1 / (double)steps},
                                  ODL_GRADIENT,
                                  .batch = 1,
                                  .tape_bytes = tape_bytes};
    assert_ok(odl_solver_resolve(&options.solver, 0, &error));
    assert_ok(odl_driver_create(&b->system, &options, &scratch, &driver, &error));
    assert_ok(odl_driver_gradient(driver, b->trajectories, 1, half_squares, NULL, &b->loss,
                                  b->gradient, &error));
    assert_int_equal(b->trajectories[0].steps, steps);
    return b;
}

/* The most that this process has ever had resident, so the frugal test has to come first. */
static void check_peak_bytes(size_t least, size_t most) {
#ifdef __SANITIZE_ADDRESS__ /* which has memory of its own, and keeps what is freed */
    (void)least;
    (void)most;
#else
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_SELF, &usage), 0);
    assert_in_range(usage.ru_maxrss * 1024, least, most);
#endif
}

TEST(a_million_steps_take_under_100_megabytes) {
    ODL_SCOPED_ARENA(arena);
    const batch *fine = gradient_over(1000000, 0, &arena);
    check_peak_bytes(0, BOUND);

    /* rk4 has converged long before, in a solve that fits on the tape. */
    const batch *coarse = gradient_over(2000, 0, &arena);
    const size_t count = fine->graph.parameters;
    const double length = sqrt(odl_dot(coarse->gradient, coarse->gradient, count));
    for (size_t p = 0; p < count; p++)
        assert_near(fine->gradient[p] / length, coarse->gradient[p] / length, 1e-9);
}

TEST(the_default_tape_gives_the_bits_of_a_whole_one) {
    ODL_SCOPED_ARENA(arena);
    const size_t steps = 40000, ample = 10 * (size_t)BOUND;
    const batch *recomputed = gradient_over(steps, 0, &arena);
    const batch *taped = gradient_over(steps, ample, &arena);
    /* The whole tape was too long for the default, and fitted in the ample one. */
    check_peak_bytes(2 * BOUND / 3, ample / 2);

    assert_near(recomputed->loss, taped->loss, 0);
    assert_memory_equal(recomputed->gradient, taped->gradient,
                        taped->graph.parameters * sizeof(double));
    assert_memory_equal(recomputed->start_adjoints, taped->start_adjoints, STATES * sizeof(double));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_million_steps_take_under_100_megabytes),
        cmocka_unit_test(the_default_tape_gives_the_bits_of_a_whole_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
