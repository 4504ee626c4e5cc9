#include "linear/lags.h"

#include "base/numbers.h"
#include "linear/cholesky.h"

/* The regressors are the constant, the outputs' lags, and then each input's from the oldest on. */
typedef struct regression {
    size_t inputs, outputs;
    size_t output_lags, input_lags, least;
    size_t size;   /* of the regressors; the present outputs follow them */
    size_t stride; /* of the Gram matrix */
    double rows;
    const double *gram;
} regression;

static size_t regressors(const regression *r) {
    return 1 + r->outputs * r->output_lags + r->inputs * r->input_lags;
}

static size_t longest_lag(const regression *r) {
    return odl_max(r->output_lags, r->least + r->input_lags - 1);
}

/* Takes the most lags that the rows support. Returns whether they support any. */
static bool choose_lags(regression *r, const odl_grid *grid) {
    const size_t most_output_lags = odl_max(MOST_REGRESSORS / 4 / r->outputs, 1);
    for (r->input_lags = MOST_DELAY + DELAY_OUTPUT_LAGS; r->input_lags > 1; r->input_lags--) {
        r->output_lags =
            odl_min(odl_min(DELAY_OUTPUT_LAGS, most_output_lags), odl_divide_up(r->input_lags, 4));
        r->size = regressors(r);
        const size_t rows = odl_grid_windows(grid, longest_lag(r));
        r->rows = (double)rows;
        r->stride = odl_gram_stride(r->size + r->outputs);
        if (r->size <= MOST_REGRESSORS && rows >= ROWS_PER_REGRESSOR * r->size &&
            2 * rows >= grid->rows)
            return true;
    }
    return false;
}

static double *lagged_gram(const regression *r, const odl_grid *grid, odl_arena *arena) {
    odl_lag *lags = ODL_NEW(arena, odl_lag, r->size + r->outputs);
    if (!lags)
        return NULL;
    size_t count = 0;
    for (size_t lag = 1; lag <= r->output_lags; lag++)
        for (size_t o = 0; o < r->outputs; o++)
            lags[count++] = (odl_lag){r->inputs + o, lag};
    for (size_t i = 0; i < r->inputs; i++)
        for (size_t lag = r->input_lags; lag-- > 0;)
            lags[count++] = (odl_lag){i, r->least + lag};
    for (size_t o = 0; o < r->outputs; o++)
        lags[count++] = (odl_lag){r->inputs + o, 0};
    return odl_grid_gram(grid, lags, count, arena);
}

/* The Cholesky factor, with one input's lags in the place of the last input's. */
static double *factor_with_last(const regression *r, size_t input, odl_arena *arena) {
    const size_t total = r->size + r->outputs, last = r->size - r->input_lags;
    const size_t own = r->size - (r->inputs - input) * r->input_lags;
    size_t *order = ODL_NEW(arena, size_t, total);
    double *factor = ODL_NEW(arena, double, r->stride * r->stride);
    if (arena->failed)
        return NULL;
    for (size_t c = 0; c < total; c++)
        order[c] = c;
    for (size_t lag = 0; lag < r->input_lags; lag++) {
        order[own + lag] = last + lag;
        order[last + lag] = own + lag;
    }
    for (size_t a = 0; a < total; a++)
        for (size_t b = a; b < total; b++)
            factor[a * r->stride + b] =
                r->gram[odl_min(order[a], order[b]) * r->stride + odl_max(order[a], order[b])];
    return odl_cholesky(factor, total, r->stride, arena) ? factor : NULL;
}

/* Drops the input's newest lags one by one, which adds rows of the factor to the outputs' sums of
 * squares. The first lag is where the deviance, less a price for each lag dropped, is least. The
 * price is twice what a useless lag gains by chance and more, but low enough that the many lags
 * after a response do not outweigh the response. */
static size_t first_lag(const regression *r, const double *factor, double *squares) {
    const size_t m = r->outputs;
    const double freedom = r->rows - (double)r->size, price = 2 * (double)m + log(r->rows);
    for (size_t o = 0; o < m; o++)
        for (size_t row = r->size; row <= r->size + o; row++)
            squares[o] += odl_square(factor[row * r->stride + r->size + o]);
    double criterion = 0, lowest = 0;
    size_t first = 0;
    for (size_t dropped = 1; dropped <= r->input_lags; dropped++) {
        const double *row = factor + (r->size - dropped) * r->stride + r->size;
        for (size_t o = 0; o < m; o++) {
            criterion += freedom * log1p(odl_square(row[o]) / squares[o]);
            squares[o] += odl_square(row[o]);
        }
        criterion -= price;
        if (criterion < lowest) {
            lowest = criterion;
            first = dropped;
        } else if (criterion > lowest + price) {
            break;
        }
    }
    return first == r->input_lags ? 1 : r->least + first;
}

void odl_first_lags(const odl_grid *grid, size_t least, size_t *first, odl_arena *arena) {
    regression r = {.inputs = grid->inputs, .outputs = grid->outputs, .least = least};
    if (r.inputs > 0 && choose_lags(&r, grid))
        r.gram = lagged_gram(&r, grid, arena);
    for (size_t i = 0; i < r.inputs; i++) {
        ODL_SCOPED_ARENA(scratch);
        double *squares = ODL_NEW(&scratch, double, r.outputs);
        const double *factor = r.gram ? factor_with_last(&r, i, &scratch) : NULL;
        first[i] = factor ? first_lag(&r, factor, squares) : 1;
        arena->failed |= scratch.failed;
    }
}
