/* A window is the constant 1, p rows of inputs and outputs from the oldest on, and the present row.
 * With U the Cholesky factor of the windows' Gram matrix, a linear function a of the window has the
 * short vector U a, and those vectors have the same inner products as the functions' long series.
 * So after one pass over the rows, every regression is a small one. */
#include "linear/subspace.h"

#include "base/matrix.h"
#include "base/numbers.h"
#include "linear/cholesky.h"

struct odl_subspace {
    size_t inputs, outputs, states;
    size_t size; /* of the short vectors, which leave out the constant and so have no mean */
    double step;
    double *present;    /* [k + m][size]: the present inputs and outputs */
    double *now, *next; /* [states][size]: the states at this row and at the next */
};

size_t odl_subspace_horizon(const odl_grid *grid, size_t wanted) {
    const size_t width = grid->inputs + grid->outputs;
    size_t horizon = odl_min(wanted, odl_max(MOST_REGRESSORS / width, 1));
    while (horizon > 1 && odl_grid_windows(grid, horizon) < ROWS_PER_REGRESSOR * horizon * width)
        horizon--;
    return odl_grid_windows(grid, horizon) > width + 1 ? horizon : 0;
}

/* Returns transpose(U) without the constant, [size][size]: row c is the short vector of column c.
 */
static double *factor_windows(const odl_grid *grid, size_t horizon, odl_arena *arena) {
    const size_t width = grid->inputs + grid->outputs, size = (horizon + 1) * width;
    const size_t stride = odl_gram_stride(size + 1);
    odl_lag *lags = ODL_NEW(arena, odl_lag, size);
    for (size_t c = 0; lags && c < size; c++)
        lags[c] = (odl_lag){.column = c % width, .lag = horizon - c / width};
    double *gram = lags ? odl_grid_gram(grid, lags, size, arena) : NULL;
    double *columns = ODL_NEW(arena, double, size *size);
    if (!gram || !odl_cholesky(gram, size + 1, stride, arena) || !columns)
        return NULL;
    for (size_t c = 0; c < size; c++)
        for (size_t r = 0; r <= c; r++)
            columns[c * size + r] = gram[(r + 1) * stride + c + 1];
    return columns;
}

/* The ARX model's weights [m][past] on the past rows. Without a direct term the present inputs must
 * not take part, since under feedback they carry the present outputs' noise. */
static double *arx_weights(const odl_subspace *s, const double *columns, size_t past, bool direct,
                           odl_arena *arena) {
    const size_t regressors = past + (direct ? s->inputs : 0);
    double *weights = ODL_NEW(arena, double, s->outputs *past);
    double *x = ODL_NEW(arena, double, regressors);
    for (size_t o = 0; !arena->failed && o < s->outputs; o++) {
        odl_copy(x, columns + (past + s->inputs + o) * s->size, regressors);
        for (size_t c = regressors; c-- > 0;) {
            x[c] /= columns[c * s->size + c];
            odl_add_scaled(x, -x[c], columns + c * s->size, c);
        }
        odl_copy(weights + o * past, x, past);
    }
    return arena->failed ? NULL : weights;
}

/* The weights [future m][past] of the past rows in the predictions 0, 1, ... rows ahead. */
static double *shift_weights(const odl_subspace *s, const double *weights, size_t past,
                             size_t future, odl_arena *arena) {
    const size_t m = s->outputs, width = s->inputs + m;
    double *shifted = weights ? ODL_NEW(arena, double, future *m *past) : NULL;
    for (size_t ahead = 0; shifted && ahead < future; ahead++)
        for (size_t o = 0; o < m; o++)
            odl_copy(shifted + (ahead * m + o) * past + ahead * width, weights + o * past,
                     past - ahead * width);
    return shifted;
}

odl_subspace *odl_subspace_create(const odl_grid *grid, const odl_onset *onsets, size_t horizon,
                                  odl_arena *arena) {
    const size_t k = grid->inputs, m = grid->outputs, width = k + m, past = horizon * width;
    const size_t future = odl_min(horizon, odl_divide_up(2 * MOST_STATES, m)), parts = future * m;
    odl_subspace s = {.inputs = k,
                      .outputs = m,
                      .states = odl_min(parts, MOST_STATES),
                      .size = past + width,
                      .step = grid->step};
    ODL_SCOPED_ARENA(scratch);
    const double *columns = horizon > 0 ? factor_windows(grid, horizon, &scratch) : NULL;
    const bool direct = odl_any_direct(onsets, k);
    const double *weights = columns ? arx_weights(&s, columns, past, direct, &scratch) : NULL;
    const double *shifted = shift_weights(&s, weights, past, future, &scratch);
    const double *predictions =
        odl_matrix_multiply(shifted, columns, parts, past, s.size, &scratch);
    const double *covariance =
        odl_matrix_multiply(predictions, odl_matrix_transpose(predictions, parts, s.size, &scratch),
                            parts, s.size, parts, &scratch);
    const odl_svd svd = odl_matrix_svd(covariance, parts, parts, &scratch);
    const double *states = odl_matrix_multiply(svd.right, shifted, s.states, parts, past, &scratch);
    arena->failed |= scratch.failed;
    if (!states || !columns)
        return NULL;
    s.present = odl_arena_copy(arena, columns + past * s.size, width * s.size, sizeof(double));
    s.now = odl_matrix_multiply(states, columns, s.states, past, s.size, arena);
    s.next = odl_matrix_multiply(states, columns + width * s.size, s.states, past, s.size, arena);
    return odl_arena_copy(arena, &s, 1, sizeof s);
}

/* The vectors [count][size] of `first` and then of `second`, as columns. */
static double *side_by_side(const double *first, size_t first_count, const double *second,
                            size_t second_count, size_t size, odl_arena *arena) {
    const size_t count = first_count + second_count;
    double *joined = ODL_NEW(arena, double, size *count);
    for (size_t c = 0; joined && c < count; c++)
        for (size_t r = 0; r < size; r++)
            joined[r * count + c] =
                c < first_count ? first[c * size + r] : second[(c - first_count) * size + r];
    return joined;
}

/* A pole on the negative axis has no logarithm. It stands for something fast. */
static double complex continuous_pole(double re, double im, double step) {
    return (im == 0 ? log(fmax(re, exp(-FASTEST_POLE))) : clog(re + I * im)) / step;
}

odl_modes odl_subspace_modes(const odl_subspace *s, size_t states, odl_arena *arena) {
    if (!s || states > s->states)
        return (odl_modes){0};
    const size_t n = states, k = s->inputs, m = s->outputs;
    ODL_SCOPED_ARENA(scratch);
    /* The transpose of [A B; C D]. */
    const double *system = odl_matrix_least_squares(
        side_by_side(s->now, n, s->present, k, s->size, &scratch),
        side_by_side(s->next, n, s->present + k * s->size, m, s->size, &scratch), s->size, n + k,
        n + m, &scratch);
    const double *a_and_c = odl_matrix_transpose(system, n, n + m, &scratch);
    const odl_eigen eigen = odl_matrix_eigen(a_and_c, n, &scratch);
    const double *shapes =
        eigen.re ? odl_matrix_multiply(a_and_c + n * n, eigen.vectors, m, n, n, &scratch) : NULL;
    arena->failed |= scratch.failed;
    odl_modes found = odl_modes_create(n, m, arena);
    for (size_t i = 0; shapes && !arena->failed && i<n; i += eigen.im[i]> 0 ? 2 : 1) {
        odl_mode *mode = &found.modes[found.count++];
        mode->pole = continuous_pole(eigen.re[i], eigen.im[i], s->step);
        for (size_t o = 0; o < m; o++)
            mode->shape[o] = shapes[o * n + i] + I * (eigen.im[i] > 0 ? shapes[o * n + i + 1] : 0);
    }
    return found;
}
