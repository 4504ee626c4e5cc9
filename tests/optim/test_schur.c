/* The block elimination against LAPACK on the whole Jacobian. */
#include "base/numbers.h"
#include "base/random.h"
#include "optim/schur.h"
#include "support/check.h"

#include <lapacke.h>

enum { BLOCK = 3, BLOCKS = 7, ROWS_PER_BLOCK = 45, CHUNKS = 3, MOST_SHARED = 75 };
enum { MOST_UNKNOWNS = MOST_SHARED + BLOCKS * BLOCK };
enum { MOST_ROWS = BLOCKS * (ROWS_PER_BLOCK + BLOCK) + 2 * MOST_UNKNOWNS };

static const double BLOCK_DAMPING = 0.3, SHARED_DAMPING = 2;

/* The same problem both ways. The dense rows are weighted, and end with the damping's. */
typedef struct problem {
    odl_arena arena;
    odl_schur *schur;
    size_t shared, size, rows;
    double *jacobian;  /* [MOST_ROWS][size] */
    double *residuals; /* [MOST_ROWS] */
} problem;

static double *new_dense_row(problem *p, double residual) {
    p->residuals[p->rows] = residual;
    return p->jacobian + p->rows++ * p->size;
}

static void add_random_row(problem *p, size_t block, size_t r, odl_random *random) {
    double derivatives[MOST_SHARED + BLOCK + 8] = {0};
    for (size_t k = 0; k < p->shared + BLOCK; k++)
        derivatives[k] = odl_random_normal(random);
    const double residual = odl_random_normal(random), root = 0.5 + odl_random_uniform(random);
    const size_t chunk = block * CHUNKS / BLOCKS;
    double *dense = new_dense_row(p, root * residual), *own = dense + p->shared + block * BLOCK;
    odl_add_scaled(dense, root, derivatives, p->shared);
    odl_add_scaled(own, root, derivatives + p->shared, BLOCK);
    if (r < ROWS_PER_BLOCK && r % 4 == 0) {
        odl_schur_add_gradient(p->schur, chunk, block, derivatives, residual, root * root);
        odl_schur_add(p->schur, chunk, block, derivatives, 0, root * root);
    } else if (r < ROWS_PER_BLOCK) {
        odl_schur_add(p->schur, chunk, block, derivatives, residual, root * root);
    } else {
        odl_schur_add_link(p->schur, chunk, block, r - ROWS_PER_BLOCK, derivatives, residual,
                           root * root);
        own[BLOCK + r - ROWS_PER_BLOCK] = -root;
    }
}

static void set_up(problem *p, size_t shared) {
    *p = (problem){.shared = shared, .size = shared + (size_t)BLOCKS * BLOCK};
    p->jacobian = ODL_NEW(&p->arena, double, (MOST_ROWS * p->size));
    p->residuals = ODL_NEW(&p->arena, double, MOST_ROWS);
    p->schur = odl_schur_create(
        (odl_schur_shape){shared, BLOCK, BLOCKS, odl_round_up(shared + BLOCK + 1, 8), CHUNKS, 2},
        &p->arena);
    odl_random random = odl_random_seeded(1, shared);
    odl_schur_clear(p->schur);
    for (size_t block = 0; block < BLOCKS; block++) {
        /* Block 3 is a window that lies wholly in a gap of the data, and block 4 ends a series. */
        const bool linked = block != 4 && block + 1 < BLOCKS;
        for (size_t r = block == 3 ? ROWS_PER_BLOCK : 0; r < ROWS_PER_BLOCK + (linked ? BLOCK : 0);
             r++)
            add_random_row(p, block, r, &random);
    }
    odl_schur_close(p->schur);
    for (size_t k = 0; k < p->size; k++) {
        const double value = odl_random_normal(&random);
        odl_schur_add_penalty(p->schur, k, value, 0.25);
        new_dense_row(p, 0.5 * value)[k] = 0.5;
    }
    odl_schur_eliminate(p->schur, BLOCK_DAMPING);
    for (size_t k = 0; k < p->size; k++)
        new_dense_row(p, 0)[k] = sqrt(k < shared ? SHARED_DAMPING : BLOCK_DAMPING);
}

/* The step that minimises |residuals + J step|, by QR. */
static const double *dense_step(problem *p) {
    double *a = odl_arena_copy(&p->arena, p->jacobian, p->rows * p->size, sizeof(double));
    double *b = ODL_NEW(&p->arena, double, p->rows);
    odl_add_scaled(b, -1, p->residuals, p->rows);
    assert_int_equal(
        LAPACKE_dgels(LAPACK_ROW_MAJOR, 'N', (int)p->rows, (int)p->size, 1, a, (int)p->size, b, 1),
        0);
    return b;
}

static void check_step(size_t shared) {
    problem p;
    set_up(&p, shared);
    double step[MOST_UNKNOWNS], expected_fall = 0;
    odl_schur_solve(p.schur, 100, step); /* leaves no trace */
    const double fall = odl_schur_solve(p.schur, SHARED_DAMPING, step);
    const double *expected = dense_step(&p);
    for (size_t k = 0; k < p.size; k++)
        assert_near(step[k], expected[k], 1e-12);
    for (size_t r = 0; r < p.rows - p.size; r++)
        expected_fall +=
            odl_square(p.residuals[r]) -
            odl_square(p.residuals[r] + odl_dot(p.jacobian + r * p.size, step, p.size));
    assert_near(fall, expected_fall, 1e-10);
    odl_arena_release(&p.arena);
}

TEST(the_step_is_the_least_squares_solution) {
    const size_t sizes[] = {0, 1, 12, 37, MOST_SHARED};
    for (size_t k = 0; k < ODL_COUNT(sizes); k++)
        check_step(sizes[k]);
}

/* If the residuals after a step are off by some amount, the right step is the one that would have
 * been taken had they been off by it from the start. */
TEST(a_correction_allows_for_what_the_linear_model_missed) {
    problem p;
    set_up(&p, 37);
    double step[MOST_UNKNOWNS], gradient[MOST_UNKNOWNS] = {0};
    odl_schur_solve(p.schur, SHARED_DAMPING, step);
    for (size_t r = 0; r < p.rows - p.size; r++) {
        const double *row = p.jacobian + r * p.size;
        p.residuals[r] += sin((double)r);
        odl_add_scaled(gradient, 2 * (p.residuals[r] + odl_dot(row, step, p.size)), row, p.size);
    }
    odl_schur_correct(p.schur, gradient, step);
    const double *expected = dense_step(&p);
    for (size_t k = 0; k < p.size; k++)
        assert_near(step[k], expected[k], 1e-12);
    odl_arena_release(&p.arena);
}

TEST(an_indefinite_system_promises_nothing) {
    problem p;
    set_up(&p, 12);
    double step[MOST_UNKNOWNS];
    assert_near(odl_schur_solve(p.schur, -1e6, step), 0, 0);
    odl_arena_release(&p.arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_step_is_the_least_squares_solution),
        cmocka_unit_test(a_correction_allows_for_what_the_linear_model_missed),
        cmocka_unit_test(an_indefinite_system_promises_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
