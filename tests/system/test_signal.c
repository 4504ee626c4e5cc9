#include "support/check.h"
#include "system/signal.h"

#include <math.h>

static odl_signal *signal_of(const double *times, const double *values, size_t rows, odl_hold hold,
                             odl_arena *arena) {
    return odl_signal_create(&(odl_samples){rows, 1, 0, times, values, hold}, arena);
}

static double at(const odl_signal *signal, double time) {
    return odl_signal_value(signal, odl_signal_piece_at(signal, time), 0, time);
}

TEST(zero_hold_breaks_only_where_the_value_changes) {
    ODL_SCOPED_ARENA(arena);
    const double times[] = {0, 1, 2, 3, 3, 4}, values[] = {NAN, 5, NAN, 9, 7, 7};
    const odl_signal *signal = signal_of(times, values, 6, ODL_HOLD_ZERO, &arena);
    assert_int_equal(signal->pieces, 2);
    assert_near(at(signal, 0), 5, 0);
    assert_near(at(signal, 2.9), 5, 0);
    assert_near(at(signal, 3), 7, 0);
    assert_near(at(signal, 100), 7, 0);
}

TEST(linear_hold_bridges_gaps_and_holds_outside_the_rows) {
    ODL_SCOPED_ARENA(arena);
    const double times[] = {0, 1, 3, 4}, values[] = {1, NAN, 7, 5};
    odl_signal *signal = signal_of(times, values, 4, ODL_HOLD_LINEAR, &arena);
    const double probes[] = {-1, 0.5, 2, 3.5, 9}, expected[] = {1, 2, 5, 6, 5};
    for (size_t i = 0; i < 5; i++)
        assert_near(at(signal, probes[i]), expected[i], 1e-15);
    odl_signal_mirror(signal);
    for (size_t i = 0; i < 5; i++)
        assert_near(at(signal, -probes[i]), expected[i], 1e-15);
}

TEST(a_rounded_ramp_is_one_piece) {
    ODL_SCOPED_ARENA(arena);
    enum { ROWS = 5000 };
    double times[ROWS], values[ROWS];
    for (size_t r = 0; r < ROWS; r++) {
        times[r] = 0.1 * (double)r;
        values[r] = 0.03 * (double)r - 20;
    }
    /* The held start, the ramp and the held end. */
    assert_int_equal(signal_of(times, values, ROWS, ODL_HOLD_LINEAR, &arena)->pieces, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zero_hold_breaks_only_where_the_value_changes),
        cmocka_unit_test(linear_hold_bridges_gaps_and_holds_outside_the_rows),
        cmocka_unit_test(a_rounded_ramp_is_one_piece),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
