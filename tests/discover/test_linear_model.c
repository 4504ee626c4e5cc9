/* The parts of the search that have independent answers: subsets against trying them all, and the
 * noise's traits against their closed forms. */
#include "base/matrix.h"
#include "base/numbers.h"
#include "base/random.h"
#include "discover/formulas.h"
#include "discover/noise.h"
#include "discover/subsets.h"
#include "support/check.h"

enum { ROWS = 40, COLUMNS = 13, STRIDE = 16, CELLS = 20000 };

/* Powers of x, which are nearly dependent, and a target that three of them make. */
static odl_regression powers(odl_arena *arena) {
    odl_random random = odl_random_seeded(1, 0);
    const odl_regression r = {ROWS,
                              STRIDE,
                              COLUMNS,
                              ODL_NEW(arena, double, (ROWS * STRIDE)),
                              ODL_NEW(arena, double, STRIDE),
                              0,
                              ROWS};
    for (size_t row = 0; row < ROWS; row++) {
        double *own = r.design + row * STRIDE;
        for (size_t c = 0; c < COLUMNS; c++)
            own[c] = pow(0.1 + 1.2 * (double)row / ROWS, (double)c);
        own[COLUMNS] = 2 * own[1] - 5 * own[4] + 3 * own[7] + 1e-3 * odl_random_normal(&random);
        for (size_t c = 0; c <= COLUMNS; c++)
            r.scales[c] += own[c] * own[c];
    }
    for (size_t c = 0; c <= COLUMNS; c++) {
        r.scales[c] = 1 / sqrt(r.scales[c]);
        for (size_t row = 0; row < ROWS; row++)
            r.design[row * STRIDE + c] *= r.scales[c];
    }
    return r;
}

/* By LAPACK, of the columns that are the bits of `set`. */
static double squares_of(const odl_regression *r, unsigned set) {
    ODL_SCOPED_ARENA(arena);
    const size_t size = (size_t)__builtin_popcount(set);
    double a[ROWS * COLUMNS], b[ROWS], squares = 0;
    for (size_t row = 0, at = 0; row < ROWS; row++) {
        b[row] = r->design[row * STRIDE + COLUMNS];
        for (size_t c = 0; c < COLUMNS; c++)
            if (set >> c & 1)
                a[at++] = r->design[row * STRIDE + c];
    }
    const double *x = odl_matrix_least_squares(a, b, ROWS, size, 1, &arena);
    for (size_t row = 0; row < ROWS; row++)
        squares += odl_square(odl_dot(a + row * size, x, size) - b[row]);
    return squares;
}

TEST(the_best_subset_of_each_size_is_that_of_trying_them_all) {
    ODL_SCOPED_ARENA(arena);
    const odl_regression r = powers(&arena);
    odl_group groups[COLUMNS];
    for (size_t c = 0; c < COLUMNS; c++)
        groups[c] = (odl_group){c, 1, 1, odl_scramble(c)};
    const odl_subset_problem problem = {&r, COLUMNS, groups,           ROWS, 4,    4, 8, 1,
                                        1,  1,       &(odl_subset){0}, 1,    false};
    const odl_best_subsets best = odl_subsets_search(&problem, &arena);
    assert_int_equal(best.count, 5);
    for (int size = 1; size <= 4; size++) {
        double least = INFINITY;
        for (unsigned set = 1; set < 1U << COLUMNS; set++)
            least = __builtin_popcount(set) == size ? fmin(least, squares_of(&r, set)) : least;
        assert_near(best.items[size].subset.cost, ROWS * log(least) + size, 1e-3);
    }
    const double coefficients[COLUMNS] = {[1] = 2, [4] = -5, [7] = 3};
    for (size_t k = 0; k < 3; k++)
        assert_near(best.items[3].values[k][0], coefficients[best.items[3].subset.groups[k]], 0.01);
}

/* Under e' = a e + noise, (1 + a) / (1 - a) cells tell as much of a mean as one would. */
TEST(the_correlation_of_an_autoregression) {
    ODL_SCOPED_ARENA(arena);
    double *misses = ODL_NEW(&arena, double, CELLS), *ones = ODL_NEW(&arena, double, CELLS);
    odl_fill(ones, 1, CELLS);
    for (int tenths = 0; tenths <= 8; tenths += 4) {
        const double a = 0.1 * tenths;
        odl_random random = odl_random_seeded(2, 0);
        for (size_t k = 1; k < CELLS; k++)
            misses[k] = a * misses[k - 1] + odl_random_normal(&random);
        const odl_noise_traits traits =
            odl_column_traits((odl_residuals){CELLS, 1, misses, ones}, 0, &arena);
        assert_near(traits.correlation * (1 - a) / (1 + a), 1, 0.15);
    }
}

TEST(the_knee_of_noise_that_grows) {
    ODL_SCOPED_ARENA(arena);
    double *misses = ODL_NEW(&arena, double, CELLS), *ones = ODL_NEW(&arena, double, CELLS);
    double *levels = ODL_NEW(&arena, double, CELLS);
    const odl_residuals residuals = {CELLS, 1, misses, ones};
    odl_random random = odl_random_seeded(3, 0);
    for (size_t k = 0; k < CELLS; k++) {
        levels[k] = 10 * sin(0.001 * (double)k);
        misses[k] = odl_random_normal(&random);
        ones[k] = 1;
    }
    assert_true(isinf(odl_noise_knee(residuals, levels, 0, &arena)));
    for (size_t k = 0; k < CELLS; k++)
        misses[k] = misses[k] * hypot(2, levels[k]) + 50 * cos(0.002 * (double)k);
    assert_near(log2(odl_noise_knee(residuals, levels, 0, &arena) / 2), 0, 0.6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_subset_of_each_size_is_that_of_trying_them_all),
        cmocka_unit_test(the_correlation_of_an_autoregression),
        cmocka_unit_test(the_knee_of_noise_that_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
