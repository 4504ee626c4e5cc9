/* One Gram matrix holds every lag. Each question picks columns from it, in such an order that the
 * rows of their Cholesky factor are the sums of squares that it asks for. */
#include "linear/lags.h"

#include "base/numbers.h"
#include "linear/cholesky.h"

/* The columns are the constant, the outputs' lags from 0 on, and each input's from 0 on. */
typedef struct lagged {
    size_t inputs, outputs;
    size_t output_lags, input_lags; /* counting lag 0 */
    size_t size;
    double rows;
    const odl_lag *lags; /* [size - 1], after the constant */
    const double *gram;
} lagged;

/* Some of those columns, and then their factor. */
typedef struct regression {
    size_t *columns;
    size_t count, stride;
    double *factor;
} regression;

static size_t input_column(const lagged *l, size_t input, size_t lag) {
    return 1 + l->outputs * l->output_lags + input * l->input_lags + lag;
}

/* Takes the most lags that the rows support. Returns whether they support any. */
static bool choose_lags(lagged *l, const odl_grid *grid, size_t wanted) {
    const size_t most = odl_min(odl_max(MOST_REGRESSORS / 4 / l->outputs, 1), DELAY_OUTPUT_LAGS);
    for (l->input_lags = wanted; l->input_lags > 1; l->input_lags--) {
        l->output_lags = 1 + odl_min(most, odl_divide_up(l->input_lags, 4));
        l->size = input_column(l, l->inputs, 0);
        const size_t rows = odl_grid_windows(grid, l->input_lags - 1);
        l->rows = (double)rows;
        if (l->size <= MOST_REGRESSORS && rows >= ROWS_PER_REGRESSOR * l->size &&
            2 * rows >= grid->rows)
            return true;
    }
    return false;
}

/* Sets `l`, with up to `wanted` lags of each input. Returns whether it could. */
static bool sum_lags(lagged *l, const odl_grid *grid, size_t wanted, odl_arena *arena) {
    *l = (lagged){.inputs = grid->inputs, .outputs = grid->outputs};
    odl_lag *lags = choose_lags(l, grid, wanted) ? ODL_NEW(arena, odl_lag, l->size) : NULL;
    if (!lags)
        return false;
    size_t count = 0;
    for (size_t lag = 0; lag < l->output_lags; lag++)
        for (size_t o = 0; o < l->outputs; o++)
            lags[count++] = (odl_lag){l->inputs + o, lag};
    for (size_t i = 0; i < l->inputs; i++)
        for (size_t lag = 0; lag < l->input_lags; lag++)
            lags[count++] = (odl_lag){i, lag};
    l->lags = lags;
    l->gram = odl_grid_gram(grid, lags, count, arena);
    return l->gram != NULL;
}

/* Appends the outputs' lags [first, end). */
static void add_outputs(regression *r, const lagged *l, size_t first, size_t end) {
    for (size_t c = first * l->outputs; c < end * l->outputs; c++)
        r->columns[r->count++] = 1 + c;
}

/* Appends an input's lags [first, end), the oldest first. */
static void add_input(regression *r, const lagged *l, size_t input, size_t first, size_t end) {
    for (size_t lag = end; lag-- > first;)
        r->columns[r->count++] = input_column(l, input, lag);
}

static bool factor(regression *r, const double *gram, size_t size, odl_arena *arena) {
    const size_t stride = odl_gram_stride(size), *columns = r->columns;
    r->stride = odl_gram_stride(r->count);
    r->factor = ODL_NEW(arena, double, r->stride * r->stride);
    for (size_t a = 0; r->factor && a < r->count; a++)
        for (size_t b = a; b < r->count; b++)
            r->factor[a * r->stride + b] =
                gram[odl_min(columns[a], columns[b]) * stride + odl_max(columns[a], columns[b])];
    return r->factor && odl_cholesky(r->factor, r->count, r->stride, arena);
}

/* The sum of squares of a column that the first `regressors` columns leave. */
static double unexplained(const regression *r, size_t column, size_t regressors) {
    double squares = 0;
    for (size_t row = regressors; row <= column; row++)
        squares += odl_square(r->factor[row * r->stride + column]);
    return squares;
}

/* The present inputs, regressed on past inputs, then past outputs, then present outputs. */
typedef struct control {
    lagged lagged;
    regression regression;
    size_t own, past, present; /* regressors, up to the end of each of those groups */
} control;

static bool regress_inputs(control *c, const odl_grid *grid, odl_arena *arena) {
    const lagged *l = &c->lagged;
    regression *r = &c->regression;
    if (!sum_lags(&c->lagged, grid, FEEDBACK_LAGS, arena))
        return false;
    *r = (regression){.columns = ODL_NEW(arena, size_t, l->size), .count = 1};
    if (!r->columns)
        return false;
    for (size_t i = 0; i < l->inputs; i++)
        add_input(r, l, i, 1, l->input_lags);
    c->own = r->count;
    add_outputs(r, l, 1, l->output_lags);
    c->past = r->count;
    add_outputs(r, l, 0, 1);
    c->present = r->count;
    for (size_t i = 0; i < l->inputs; i++)
        add_input(r, l, i, 0, 1);
    return factor(r, l->gram, l->size, arena);
}

/* How far the regressors [first, end) lower the logarithm of an input's variance. It is 0 unless it
 * is well above chance. */
static double gain_of(const control *c, size_t input, size_t first, size_t end) {
    const double rows = c->lagged.rows, trifle = PREDICTED_INPUT * rows;
    const double gain = log((unexplained(&c->regression, c->present + input, first) + trifle) /
                            (unexplained(&c->regression, c->present + input, end) + trifle));
    return gain > (double)(end - first + 1) * log(rows) / (rows - (double)end) ? gain : 0;
}

/* Leaves out of `calm` the rows where an input differs by far from what the past predicts. */
static void drop_leaps(const control *c, size_t input, odl_grid *calm, odl_arena *arena) {
    const regression *r = &c->regression;
    const size_t width = calm->inputs + calm->outputs, reach = c->lagged.input_lags - 1;
    double *weights = ODL_NEW(arena, double, c->past), *news = ODL_NEW(arena, double, calm->rows);
    double *sorted = ODL_NEW(arena, double, calm->rows);
    if (arena->failed)
        return;
    odl_back_substitute(r->factor, r->stride, c->past, c->past, c->present + input, weights);
    size_t count = 0;
    for (size_t row = 0; row < calm->rows; row++) {
        if (calm->ages[row] < reach)
            continue;
        double error = calm->values[row * width + input] - weights[0];
        for (size_t j = 1; j < c->past; j++) {
            const odl_lag lag = c->lagged.lags[r->columns[j] - 1];
            error -= weights[j] * calm->values[(row - lag.lag) * width + lag.column];
        }
        sorted[count++] = news[row] = fabs(error);
    }
    const double leap = count > 0 ? LEAP * odl_quantile(sorted, count, 0.5) : 0;
    for (size_t row = 0; row < calm->rows; row++)
        if (news[row] > leap)
            calm->ages[row] = 0;
}

/* A controller that acts within the row hides from Granger's test, since past inputs then repeat
 * past outputs. It shows by heteroskedasticity (Rigobon 2003). A direct term ties an input to the
 * present outputs most closely where the input leaps, and a controller everywhere else. */
static void find_feedback(const odl_grid *grid, odl_influence *influences, odl_arena *arena) {
    control all, quiet;
    odl_grid calm = *grid;
    calm.ages = odl_arena_copy(arena, grid->ages, grid->rows, sizeof(size_t));
    if (!regress_inputs(&all, grid, arena))
        return;
    for (size_t i = 0; i < grid->inputs; i++) {
        for (size_t end = all.own + grid->outputs; end <= all.past; end += grid->outputs)
            influences[i].fed_back |= gain_of(&all, i, all.own, end) > FEEDBACK_GAIN;
        drop_leaps(&all, i, &calm, arena);
    }
    if (!regress_inputs(&quiet, &calm, arena))
        return;
    for (size_t i = 0; i < grid->inputs; i++)
        influences[i].fed_back |=
            gain_of(&quiet, i, quiet.past, quiet.present) >
            gain_of(&all, i, all.past, all.present) * CALM_RATIO + FEEDBACK_GAIN;
}

/* How far the regressors [first, end) lower the deviance of the outputs, which are the last
 * columns. */
static double deviance_between(const lagged *l, const regression *r, size_t first, size_t end) {
    const size_t regressors = r->count - l->outputs;
    double fall = 0;
    for (size_t column = regressors; column < r->count; column++)
        fall += log(unexplained(r, column, first) / unexplained(r, column, end));
    return (l->rows - (double)regressors) * fall;
}

/* Drops the last `lags` regressors one by one, and returns how many can be spared: where the
 * deviance, less a price for each, is least. The price is well above what a useless lag gains by
 * chance, and the walk ends at the first lag that is clearly needed. */
static size_t count_spare(const lagged *l, const regression *r, size_t lags) {
    const size_t regressors = r->count - l->outputs;
    const double price = 2 * (double)l->outputs + log(l->rows);
    double criterion = 0, lowest = 0;
    size_t spare = 0;
    for (size_t dropped = 1; dropped <= lags && criterion <= lowest + price; dropped++) {
        criterion += deviance_between(l, r, regressors - dropped, regressors - dropped + 1) - price;
        if (criterion < lowest) {
            lowest = criterion;
            spare = dropped;
        }
    }
    return spare;
}

/* Of an input with itself `lag` rows earlier. The Gram matrix's first row holds the columns' sums.
 */
static double autocorrelation(const lagged *l, size_t input, size_t lag) {
    const size_t stride = odl_gram_stride(l->size), a = input_column(l, input, 0), b = a + lag;
    const double *sums = l->gram;
    return (l->gram[a * stride + b] - sums[a] * sums[b] / l->rows) /
           sqrt((l->gram[a * stride + a] - sums[a] * sums[a] / l->rows) *
                (l->gram[b * stride + b] - sums[b] * sums[b] / l->rows));
}

static size_t find_half_period(const lagged *l, size_t input) {
    for (size_t lag = 1; lag + 1 < l->input_lags; lag++)
        if (autocorrelation(l, input, lag) < fmin(-CYCLIC, autocorrelation(l, input, lag + 1)))
            return lag;
    return 0;
}

/* What the lags of one input that come before some end add to a model of all else. */
typedef struct effect {
    size_t first_lag; /* that cannot be spared, or that end */
    double worth;     /* the fall in the deviance, less what chance gives */
} effect;

static effect effect_of(const lagged *l, size_t input, size_t end, const odl_influence *influences,
                        odl_arena *arena) {
    const size_t least = influences[input].fed_back, lags = end - least;
    regression r = {.columns = ODL_NEW(arena, size_t, l->size), .count = 1};
    if (!r.columns)
        return (effect){end, 0};
    add_outputs(&r, l, 1, l->output_lags);
    for (size_t turn = 1; turn <= l->inputs; turn++) {
        const size_t i = (input + turn) % l->inputs;
        add_input(&r, l, i, influences[i].fed_back, i == input ? end : l->input_lags);
    }
    const size_t regressors = r.count;
    add_outputs(&r, l, 0, 1);
    if (!factor(&r, l->gram, l->size, arena))
        return (effect){end, 0};
    return (effect){least + count_spare(l, &r, lags),
                    deviance_between(l, &r, regressors - lags, regressors) -
                        (double)(lags * l->outputs)};
}

/* Where an input repeats its changes, as a staircase of even steps does, the answer to one passes
 * for a late answer to the one before. So the early lags stand if they alone do about as well. */
static void find_first_lag(const lagged *l, size_t input, odl_influence *influences,
                           odl_arena *arena) {
    const effect all = effect_of(l, input, l->input_lags, influences, arena);
    size_t first = all.first_lag;
    while (first > 1 && first < l->input_lags) {
        const effect early = effect_of(l, input, first, influences, arena);
        if (early.first_lag == first || early.worth < WORTH_OF_ALIAS * all.worth)
            break;
        first = early.first_lag;
    }
    const size_t half_period = influences[input].half_period = find_half_period(l, input);
    if (first < (half_period > 0 ? half_period : l->input_lags))
        influences[input].first_lag = first;
}

odl_influence *odl_find_influences(const odl_grid *grid, odl_arena *arena) {
    odl_influence *influences = ODL_NEW(arena, odl_influence, grid->inputs);
    for (size_t i = 0; influences && i < grid->inputs; i++)
        influences[i].first_lag = 1;
    lagged l;
    if (influences && grid->inputs > 0 &&
        sum_lags(&l, grid, MOST_DELAY + DELAY_OUTPUT_LAGS, arena)) {
        find_feedback(grid, influences, arena);
        for (size_t i = 0; i < l.inputs; i++)
            find_first_lag(&l, i, influences, arena);
    }
    return arena->failed ? NULL : influences;
}
