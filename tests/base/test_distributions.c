#include "base/distributions.h"
#include "support/check.h"

#include <math.h>

TEST(students_bounds_have_their_closed_forms) {
    static const double levels[] = {0.01, 0.5, 0.95, 0.9999};
    for (const double *p = levels; p < levels + 4; p++) {
        assert_near(odl_student_bound(*p, 1) / tan(*p * M_PI / 2), 1, 1e-9);
        assert_near(odl_student_bound(*p, 2) / (*p * sqrt(2 / (1 - *p * *p))), 1, 1e-9);
        assert_near(erf(odl_student_bound(*p, INFINITY) / M_SQRT2), *p, 1e-12);
    }
}

/* Fisher's expansion: t = z + (z^3 + z) / (4 f) + O(1 / f^2). */
TEST(with_many_degrees_of_freedom_they_near_the_normals) {
    const double z = odl_student_bound(0.95, INFINITY);
    static const double freedoms[] = {1000.5, 3e4, 5e6};
    for (const double *f = freedoms; f < freedoms + 3; f++)
        assert_near(odl_student_bound(0.95, *f), z + (z * z * z + z) / (4 * *f),
                    3 / (*f * *f) + 1e-7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(students_bounds_have_their_closed_forms),
        cmocka_unit_test(with_many_degrees_of_freedom_they_near_the_normals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
