#include "base/arena.h"
#include "support/check.h"

/* Sizes from nothing to past those that share a block, in memory that was used before. */
TEST(allocations_are_aligned_zeroed_and_apart) {
    enum { COUNT = 1500 };
    for (int round = 0; round < 2; round++) {
        ODL_SCOPED_ARENA(arena);
        unsigned char *taken[COUNT];
        for (size_t size = 0; size < COUNT; size++) {
            taken[size] = ODL_NEW(&arena, unsigned char, size);
            assert_non_null(taken[size]);
            assert_int_equal((uintptr_t)taken[size] % ODL_ALIGNMENT, 0);
            for (size_t i = 0; i < size; i++)
                taken[size][i] += (unsigned char)size;
        }
        size_t wrong = 0;
        for (size_t size = 0; size < COUNT; size++)
            for (size_t i = 0; i < size; i++)
                wrong += taken[size][i] != (unsigned char)size;
        assert_int_equal(wrong, 0);
    }
}

TEST(a_failure_sticks) {
    ODL_SCOPED_ARENA(arena);
    assert_non_null(ODL_NEW(&arena, double, 1));
    assert_null(ODL_NEW(&arena, double, SIZE_MAX / 2));
    assert_null(ODL_NEW(&arena, double, 1));
    assert_true(arena.failed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(allocations_are_aligned_zeroed_and_apart),
        cmocka_unit_test(a_failure_sticks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
