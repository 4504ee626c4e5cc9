/* What must change no bit of a result: threads, neighbours, the tape's size and earlier calls. */
#include "base/numbers.h"
#include "support/batch.h"
#include "support/check.h"

enum { STATES = 3, TIMES = 8 };

static batch *create(size_t count, odl_precision precision, odl_arena *arena) {
    const odl_network network = {.layer_count = 2, .layers = {7, 5}, .precision = precision};
    return batch_create((batch_shape){network, STATES, 1, ODL_HOLD_LINEAR, count, .times = TIMES},
                        arena);
}

static void check_bits(const double *a, const double *b, size_t count, odl_solver solver,
                       const char *what) {
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i])
            fail_msg("%s: %s %zu is %.17g, then %.17g", solver_text(solver), what, i, a[i], b[i]);
}

static void check_same_gradient(const batch *a, const batch *b, odl_solver solver) {
    check_bits(a->states, b->states, batch_output_count(a), solver, "output");
    check_bits(&a->loss, &b->loss, 1, solver, "loss");
    check_bits(a->gradient, b->gradient, a->graph.parameters, solver, "weight gradient");
    check_bits(a->start_adjoints, b->start_adjoints, a->shape.count * STATES, solver,
               "start gradient");
}

typedef void solver_check(odl_solver solver, odl_precision precision, odl_arena *arena);

static void for_every_solver(solver_check *check) {
    odl_solver solver;
    for (size_t cursor = 0; next_solver(&cursor, &solver);) {
        ODL_SCOPED_ARENA(arena);
        check(solver, ODL_F32, &arena);
        check(solver, ODL_F64, &arena);
    }
}

static void check_threads(odl_solver solver, odl_precision precision, odl_arena *arena) {
    batch *one = create(150, precision, arena), *several = create(150, precision, arena);
    batch_gradient(one, (odl_driver_options){solver, .threads = 1});
    batch_gradient(several, (odl_driver_options){solver, .threads = 3});
    check_same_gradient(one, several, solver);
}

TEST(the_number_of_threads_changes_no_bit) {
    for_every_solver(check_threads);
}

static void check_neighbours(odl_solver solver, odl_precision precision, odl_arena *arena) {
    batch *crowd = create(70, precision, arena);
    batch_gradient(crowd, (odl_driver_options){.solver = solver});
    const size_t counts[] = {1, 2, 5, 17};
    for (size_t c = 0; c < ODL_COUNT(counts); c++) {
        batch *few = create(counts[c], precision, arena);
        batch_solve(few, (odl_driver_options){.solver = solver});
        check_bits(few->states, crowd->states, batch_output_count(few), solver, "output");
        batch_gradient(few, (odl_driver_options){.solver = solver});
        check_bits(few->states, crowd->states, batch_output_count(few), solver, "taped output");
        check_bits(few->start_adjoints, crowd->start_adjoints, counts[c] * STATES, solver,
                   "start gradient");
    }
}

TEST(neighbours_change_no_bit_of_a_trajectory) {
    for_every_solver(check_neighbours);
}

/* Fails the second trajectory, then mends it and solves again with the same driver. */
static void check_failed_neighbour(odl_solver solver, odl_precision precision, odl_arena *arena) {
    const size_t count = 6, each = (size_t)TIMES * STATES;
    batch *sound = create(count, precision, arena), *spoilt = create(count, precision, arena);
    batch_solve(sound, (odl_driver_options){.solver = solver});
    odl_driver *driver = batch_driver(spoilt, (odl_driver_options){.solver = solver}, arena);
    spoilt->starts[STATES] = NAN;
    assert_int_not_equal(odl_driver_solve(driver, spoilt->trajectories, count, NULL), ODL_OK);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(spoilt->trajectories[i].status == ODL_OK, i != 1);
        if (i != 1)
            check_bits(spoilt->states + i * each, sound->states + i * each, each, solver, "output");
    }
    spoilt->starts[STATES] = sound->starts[STATES];
    assert_ok(odl_driver_solve(driver, spoilt->trajectories, count, &error));
    check_bits(spoilt->states, sound->states, count * each, solver, "later output");
}

TEST(a_failure_touches_neither_its_neighbours_nor_the_next_call) {
    for_every_solver(check_failed_neighbour);
}

static void check_snapshots(odl_solver solver, odl_precision precision, odl_arena *arena) {
    batch *taped = create(7, precision, arena), *recomputed = create(7, precision, arena);
    odl_driver_options ample = {solver, .derivatives = ODL_ALL_TANGENTS}, scant = ample;
    scant.tape_bytes = 1; /* raised to the least that holds a step */
    batch_gradient(taped, ample);
    batch_gradient(recomputed, scant);
    check_same_gradient(taped, recomputed, solver);

    const size_t size = batch_output_count(taped) * (taped->graph.parameters + STATES);
    double *first = ODL_NEW(arena, double, size), *second = ODL_NEW(arena, double, size);
    batch_tangents(taped, ample, first);
    batch_tangents(recomputed, scant, second);
    check_bits(first, second, size, solver, "sensitivity");
}

TEST(snapshots_give_the_derivatives_of_a_whole_tape) {
    for_every_solver(check_snapshots);
}

/* The first solve fills the tapes, the second moves the starts and weights, and the third fails. */
static void check_rerun(odl_solver solver, odl_precision precision, odl_arena *arena) {
    const size_t count = 21;
    batch *fresh = create(count, precision, arena), *again = create(count, precision, arena);
    const odl_driver_options options = {solver, ODL_GRADIENT, .keeps_tapes = true,
                                        .repeats_batch = true};
    odl_driver *driver = batch_driver(again, options, arena);
    assert_ok(odl_driver_solve(driver, again->trajectories, count, &error));
    for (size_t i = 0; i < count * STATES; i++)
        fresh->starts[i] = again->starts[i] += 0.25;
    fresh->parameters[0] = again->parameters[0] += 0.5;
    odl_system_set(&again->system, again->parameters, again->rate);
    assert_ok(odl_driver_solve(driver, again->trajectories, count, &error));
    assert_ok(odl_driver_pull_back(driver, again->trajectories, count, again->gradient, &error));
    batch_gradient(fresh, (odl_driver_options){.solver = solver});
    again->loss = fresh->loss;
    check_same_gradient(fresh, again, solver);

    again->starts[STATES] = NAN;
    assert_int_not_equal(odl_driver_solve(driver, again->trajectories, count, NULL), ODL_OK);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(again->trajectories[i].status == ODL_OK, i != 1);
}

TEST(a_tape_that_is_run_again_gives_the_bits_of_a_whole_solve) {
    for_every_solver(check_rerun);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_number_of_threads_changes_no_bit),
        cmocka_unit_test(neighbours_change_no_bit_of_a_trajectory),
        cmocka_unit_test(a_failure_touches_neither_its_neighbours_nor_the_next_call),
        cmocka_unit_test(snapshots_give_the_derivatives_of_a_whole_tape),
        cmocka_unit_test(a_tape_that_is_run_again_gives_the_bits_of_a_whole_solve),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
