/* odelock-scaling: how one Levenberg-Marquardt iteration grows with the rows, and how its linear
 * algebra compares with OpenBLAS. Prints Markdown tables. */
#include "base/error.h"
#include "base/parallel.h"
#include "base/random.h"
#include "fit/guess.h"
#include "fit/shooting.h"
#include "optim/gram.h"

#include <odelock/examples.h>

#include <cblas.h>
#include <lapack.h>
#include <stdio.h>

enum { WIDTH = 32, SHOOTING_REPEATS = 3, ALGEBRA_REPEATS = 20, JACOBIAN_ROWS = 2000 };

static odl_status print_iteration(odl_training *training, odl_error *error) {
    ODL_SCOPED_CANDIDATE(candidate);
    const odl_architecture architecture = {.states = training->scaled.measured,
                                           .network = {1, {WIDTH}, .linear_term = true}};
    ODL_TRY(odl_candidate_create(training, &architecture, NULL, &candidate, error));
    ODL_TRY(odl_guess_states(&candidate, error));
    const size_t weights = candidate.model->graph.parameters;
    odl_random random = odl_random_seeded(0, 0);
    for (size_t k = 0; k < weights; k++)
        candidate.model->parameters[k] = 0.1 * odl_random_normal(&random);

    const odl_stage stage = {
        .ranges = training->whole, .window = training->window, .continuity = 1};
    odl_objective objective;
    double *x = NULL;
    ODL_TRY(odl_shooting_objective(&stage, &candidate, &training->arena, &objective, &x, error));
    double *step = ODL_NEW(&training->arena, double, objective.size);
    if (!step)
        return ODL_OUT_OF_MEMORY(error);

    const double damping = 1e-3;
    double shortest = INFINITY, cost = 0;
    for (size_t i = 0; i < SHOOTING_REPEATS; i++) {
        const double start = odl_seconds();
        if (objective.linearise(objective.context, x, damping, &cost) != ODL_OK ||
            !isfinite(cost) || !(objective.propose(objective.context, damping, step) > 0))
            return ODL_FAIL(error, ODL_ERROR_BLOW_UP, "the iteration found no step");
        shortest = fmin(shortest, odl_seconds() - start);
    }
    const size_t rows = training->scaled.series[0].source->rows;
    printf("| %zu | %zu | %zu | %.1f | %.2f |\n", rows, weights, objective.size, 1e3 * shortest,
           1e6 * shortest / (double)rows);
    return ODL_OK;
}

static odl_status print_iterations(odl_error *error) {
    printf("One iteration, to linearise and solve, on one series of driven-spring with %zu "
           "threads.\n\n"
           "| rows | weights | unknowns | ms | µs a row |\n| --- | --- | --- | --- | --- |\n",
           odl_worker_count(0));
    for (size_t rows = 10000; rows <= 1000000; rows *= 10) {
        const odl_example_options example = {.series = 1, .points = rows, .noise = 0.01};
        odl_data *data = NULL;
        ODL_TRY(odl_example_generate("driven-spring", &example, &data, error));
        odl_fit_context fit = {.options = odl_fit_defaults()};
        odl_training training;
        fit.options.weight_decay = 1e-6;
        odl_status status = odl_training_create(&fit, data, NULL, &training, error);
        if (status == ODL_OK)
            status = print_iteration(&training, error);
        odl_training_release(&training);
        odl_data_free(data);
        ODL_TRY(status);
    }
    return ODL_OK;
}

/* One side's normal equations, and the least seconds that they have taken. */
typedef struct side {
    double *matrix; /* [size][size] */
    double gram_seconds, factor_seconds;
} side;

static void lap(double *start, double *shortest) {
    const double now = odl_seconds();
    *shortest = fmin(*shortest, now - *start);
    *start = now;
}

static bool run_ours(side *s, const double *jacobian, size_t size, double *scratch) {
    const odl_array_kernels *kernels = odl_kernels_in_use()->arrays;
    odl_fill(s->matrix, 0, size * size);
    double start = odl_seconds();
    odl_gram_add(kernels, s->matrix, jacobian, JACOBIAN_ROWS, size);
    lap(&start, &s->gram_seconds);
    const bool definite = odl_gram_factor(kernels, s->matrix, size, size, scratch);
    lap(&start, &s->factor_seconds);
    return definite;
}

/* Our upper triangle by rows is LAPACK's lower one by columns. */
static bool run_openblas(side *s, const double *jacobian, size_t size) {
    const int n = (int)size;
    odl_fill(s->matrix, 0, size * size);
    double start = odl_seconds();
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, n, JACOBIAN_ROWS, 1, jacobian, n, 1,
                s->matrix, n);
    lap(&start, &s->gram_seconds);
    lapack_int info;
    LAPACK_dpotrf("L", &n, s->matrix, &n, &info);
    const bool definite = info == 0;
    lap(&start, &s->factor_seconds);
    return definite;
}

static double upper_difference(const double *a, const double *b, size_t size) {
    double largest = 0;
    for (size_t row = 0; row < size; row++)
        for (size_t column = row; column < size; column++)
            largest = fmax(largest, fabs(a[row * size + column] - b[row * size + column]));
    return largest;
}

/* `size` is a multiple of eight. */
static odl_status print_algebra(size_t size, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    double *jacobian = ODL_NEW(&arena, double, (JACOBIAN_ROWS * size));
    double *scratch = ODL_NEW(&arena, double, (8 * size));
    side ours = {ODL_NEW(&arena, double, (size * size)), INFINITY, INFINITY};
    side theirs = {ODL_NEW(&arena, double, (size * size)), INFINITY, INFINITY};
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    odl_random random = odl_random_seeded(0, 0);
    for (size_t i = 0; i < JACOBIAN_ROWS * size; i++)
        jacobian[i] = odl_random_normal(&random) / sqrt(JACOBIAN_ROWS);
    for (size_t i = 0; i < ALGEBRA_REPEATS; i++)
        if (!run_ours(&ours, jacobian, size, scratch) || !run_openblas(&theirs, jacobian, size))
            return ODL_FAIL(error, ODL_ERROR_BLOW_UP, "a matrix is not positive definite");
    printf("| %zu | %.3f | %.3f | %.3f | %.3f | %.0e |\n", size, 1e3 * ours.gram_seconds,
           1e3 * theirs.gram_seconds, 1e3 * ours.factor_seconds, 1e3 * theirs.factor_seconds,
           upper_difference(ours.matrix, theirs.matrix, size));
    return ODL_OK;
}

static odl_status print_tables(odl_error *error) {
    ODL_TRY(print_iterations(error));
    openblas_set_num_threads(1);
    printf("\nMilliseconds on one thread for a Jacobian of %d rows: odelock with %s, and %s.\n\n"
           "| weights | our Gram product | dsyrk | our Cholesky | dpotrf | factors differ by |\n"
           "| --- | --- | --- | --- | --- | --- |\n",
           JACOBIAN_ROWS, odl_instruction_set(), openblas_get_config());
    ODL_TRY(print_algebra(200, error));
    return print_algebra(1000, error);
}

int main(void) {
    odl_error error = {0};
    if (print_tables(&error) == ODL_OK)
        return 0;
    (void)fprintf(stderr, "odelock-scaling: %s\n", error.message);
    return 1;
}
