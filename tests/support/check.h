/* cmocka, and assertions about numbers and statuses. */
#ifndef TESTS_SUPPORT_CHECK_H
#define TESTS_SUPPORT_CHECK_H

#include <odelock/odelock.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* |actual - expected| <= tolerance, which NaN fails. */
#define assert_near(actual, expected, tolerance)                                                   \
    check_near(actual, expected, tolerance, #actual, __FILE__, __LINE__)
#define assert_below(actual, bound) check_below(actual, bound, #actual, __FILE__, __LINE__)

/* `call` names an odl_error called `error`, which these declare. */
#define assert_ok(call) assert_fails(call, ODL_OK, "")
#define assert_fails(call, status, words)                                                          \
    do {                                                                                           \
        odl_error error = {0};                                                                     \
        check_status(call, &error, status, words, __FILE__, __LINE__);                             \
    } while (0)

void check_near(double actual, double expected, double tolerance, const char *what,
                const char *file, int line);
void check_below(double actual, double bound, const char *what, const char *file, int line);
void check_status(odl_status actual, const odl_error *error, odl_status expected, const char *words,
                  const char *file, int line);

#endif
