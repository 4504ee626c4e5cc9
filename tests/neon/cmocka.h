/* As much of cmocka as the kernels' tests use, for a cross-compiler that has only a C library.
 * The first failure ends the program. */
#ifndef TESTS_NEON_CMOCKA_H
#define TESTS_NEON_CMOCKA_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

struct CMUnitTest {
    const char *name;
    void (*run)(void **state);
};

#define cmocka_unit_test(function)                                                                 \
    { #function, function }
#define cmocka_run_group_tests(tests, set_up, tear_down)                                           \
    run_tests(tests, sizeof(tests) / sizeof *(tests))
#define print_error(...) fprintf(stderr, __VA_ARGS__)
#define assert_true(condition) require(condition, __FILE__, __LINE__)
#define assert_false(condition) assert_true(!(condition))
#define _fail(file, line) require(false, file, line)

static inline void require(bool condition, const char *file, int line) {
    if (condition)
        return;
    print_error("%s:%d: failed\n", file, line);
    exit(EXIT_FAILURE);
}

static inline int run_tests(const struct CMUnitTest *tests, size_t count) {
    for (size_t i = 0; i < count; i++) {
        tests[i].run(NULL);
        printf("passed: %s\n", tests[i].name);
    }
    return EXIT_SUCCESS;
}

#endif
