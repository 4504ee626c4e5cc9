#include "support/check.h"

#include <math.h>
#include <string.h>

void check_near(double actual, double expected, double tolerance, const char *what,
                const char *file, int line) {
    if (fabs(actual - expected) <= tolerance)
        return;
    print_error("%s is %.17g, not within %g of %.17g\n", what, actual, tolerance, expected);
    _fail(file, line);
}

void check_below(double actual, double bound, const char *what, const char *file, int line) {
    if (actual < bound)
        return;
    print_error("%s is %g, not below %g\n", what, actual, bound);
    _fail(file, line);
}

void check_status(odl_status actual, const odl_error *error, odl_status expected, const char *words,
                  const char *file, int line) {
    if (actual == expected && (actual == ODL_OK || strstr(error->message, words)))
        return;
    print_error("status %d \"%s\", expected %d \"%s\"\n", actual, error->message, expected, words);
    _fail(file, line);
}
