#include "fit/guess.h"

#include "base/error.h"
#include "base/lu.h"

enum { MOST_REGRESSION_ROWS = 20000 };

void odl_guess_columns(odl_row_ranges ranges, odl_candidate *candidate) {
    const size_t n = candidate->model->graph.states;
    for (const odl_row_range *s = ranges.items; s < ranges.items + ranges.count; s++) {
        const double *times = candidate->scaled.series[s->series].source->times + s->first;
        const size_t rows = s->end - s->first;
        double *estimates = odl_state_estimate(candidate, s->series, s->first);
        for (size_t i = 0; i < candidate->scaled.measured; i++) {
            for (size_t r = 0; r < rows; r++)
                estimates[r * n + i] =
                    odl_scaled_row(&candidate->scaled, s->series, s->first + r)[i];
            odl_fill_missing(times, rows, ODL_HOLD_LINEAR, estimates + i, n);
            for (size_t r = 0; r < rows && isnan(estimates[r * n + i]); r++)
                estimates[r * n + i] = 0;
        }
    }
}

/* The least-squares slope of one column of the state estimates about a row, in scaled time. */
static double rate_of_change(const odl_candidate *candidate, size_t series, size_t row,
                             size_t column, size_t reach) {
    const odl_series *source = candidate->scaled.series[series].source;
    const size_t first = row - odl_min(row, reach);
    const size_t end = odl_min(row + reach + 1, source->rows);
    double mean = 0, covariance = 0, variance = 0;
    for (size_t r = first; r < end; r++)
        mean += (source->times[r] - source->times[row]) / (double)(end - first);
    for (size_t r = first; r < end; r++) {
        const double t =
            (source->times[r] - source->times[row] - mean) / candidate->model->time_scale;
        covariance += t * odl_state_estimate(candidate, series, r)[column];
        variance += t * t;
    }
    return variance > 1e-30 ? covariance / variance : 0;
}

/* Of the rates of the first `states` state estimates, on those estimates, the inputs and a
 * constant. */
typedef struct regression {
    size_t states, size;
    odl_lu normal;
    double *weights;     /* [states][size] */
    double *unexplained; /* [states]: the share of each mean square */
    double *x;           /* [size], scratch */
} regression;

static void regressors(const odl_candidate *candidate, size_t series, size_t row,
                       const regression *fit, double *x) {
    odl_copy(x, odl_state_estimate(candidate, series, row), fit->states);
    odl_inputs_at(&candidate->scaled, series, row, x + fit->states);
    x[fit->size - 1] = 1;
}

static odl_status regress(odl_row_ranges ranges, const odl_candidate *candidate, size_t states,
                          odl_arena *arena, regression *fit, odl_error *error) {
    const size_t size = states + candidate->model->graph.inputs + 1;
    *fit = (regression){states,
                        size,
                        {size, ODL_NEW(arena, double, (size * size)), ODL_NEW(arena, size_t, size)},
                        ODL_NEW(arena, double, (states * size)),
                        ODL_NEW(arena, double, states),
                        ODL_NEW(arena, double, size)};
    double *x = fit->x, *normal = fit->normal.matrix;
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    const size_t skip = odl_divide_up(odl_rows_in(ranges), MOST_REGRESSION_ROWS);
    for (const odl_row_range *s = ranges.items; s < ranges.items + ranges.count; s++) {
        for (size_t row = s->first; row < s->end; row += skip) {
            regressors(candidate, s->series, row, fit, x);
            for (size_t j = 0; j < size; j++)
                odl_add_scaled(normal + j * size, x[j], x, size);
            for (size_t i = 0; i < states; i++) {
                const double target =
                    rate_of_change(candidate, s->series, row, i, candidate->training->lag);
                odl_add_scaled(fit->weights + i * size, target, x, size);
                fit->unexplained[i] += target * target;
            }
        }
    }
    const double ridge = 1e-4 * normal[size * size - 1];
    for (size_t j = 0; j < size; j++)
        normal[j * size + j] += ridge;
    if (!odl_lu_factor(&fit->normal))
        return ODL_FAIL(error, ODL_ERROR_DATA, "the data's values are too large to fit");
    for (size_t i = 0; i < states; i++) {
        double *weights = fit->weights + i * size;
        odl_copy(x, weights, size);
        odl_lu_solve(&fit->normal, weights);
        fit->unexplained[i] =
            fit->unexplained[i] > 0 ? 1 - odl_dot(x, weights, size) / fit->unexplained[i] : 0;
    }
    return ODL_OK;
}

static double mean_product(const odl_candidate *candidate, size_t a, size_t b) {
    const size_t n = candidate->model->graph.states, rows = candidate->scaled.rows;
    double sum = 0;
    for (size_t r = 0; r < rows; r++)
        sum += candidate->state_estimates[r * n + a] * candidate->state_estimates[r * n + b];
    return sum / (double)rows;
}

/* Makes column `to` of the state estimates hold what is new in the smoothed rate of column `from`:
 * the part that the columns before it do not explain, with unit mean square. */
static void differentiate(odl_candidate *candidate, size_t from, size_t to) {
    const odl_scaled *scaled = &candidate->scaled;
    const size_t n = candidate->model->graph.states;
    const size_t reach = odl_max(candidate->training->lag,
                                 (size_t)fmin(candidate->training->rows_per_change * 0.3, 50));
    for (size_t s = 0; s < scaled->count; s++)
        for (size_t r = 0; r < scaled->series[s].source->rows; r++)
            odl_state_estimate(candidate, s, r)[to] = rate_of_change(candidate, s, r, from, reach);
    for (size_t other = 0; other < to; other++) {
        const double along =
            mean_product(candidate, to, other) / (mean_product(candidate, other, other) + 1e-12);
        for (size_t r = 0; r < scaled->rows; r++)
            candidate->state_estimates[r * n + to] -=
                along * candidate->state_estimates[r * n + other];
    }
    const double size = sqrt(mean_product(candidate, to, to)) + 1e-3;
    for (size_t r = 0; r < scaled->rows; r++)
        candidate->state_estimates[r * n + to] /= size;
}

odl_status odl_guess_states(odl_candidate *candidate, odl_error *error) {
    const size_t measured = candidate->scaled.measured, n = candidate->model->graph.states;
    odl_guess_columns(candidate->training->whole, candidate);
    if (n == measured)
        return ODL_OK;
    ODL_SCOPED_ARENA(arena);
    regression fit;
    ODL_TRY(regress(candidate->training->whole, candidate, measured, &arena, &fit, error));
    for (size_t hidden = measured; hidden < odl_min(n, 2 * measured); hidden++) {
        size_t least_explained = 0;
        for (size_t i = 1; i < measured; i++)
            if (fit.unexplained[i] > fit.unexplained[least_explained])
                least_explained = i;
        fit.unexplained[least_explained] = -INFINITY;
        differentiate(candidate, least_explained, hidden);
    }
    for (size_t hidden = 2 * measured; hidden < n; hidden++)
        differentiate(candidate, hidden - measured, hidden);
    return ODL_OK;
}

static odl_status regress_rates(odl_row_ranges ranges, odl_candidate *candidate, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_model *model = candidate->model;
    const odl_parameter_block *matrix =
        odl_graph_block(&model->graph, ODL_SLOPE_CALL, ODL_LINEAR_WEIGHTS);
    const odl_parameter_block *biases =
        odl_graph_block(&model->graph, ODL_SLOPE_CALL, ODL_RESULT_BIASES);
    regression fit;
    ODL_TRY(regress(ranges, candidate, matrix->rows, &arena, &fit, error));
    for (size_t r = 0; r < matrix->rows; r++) {
        for (size_t c = 0; c < matrix->columns; c++)
            model->parameters[odl_block_at(matrix, r, c)] = fit.weights[r * fit.size + c];
        model->parameters[odl_block_at(biases, r, 0)] = fit.weights[r * fit.size + matrix->columns];
    }
    odl_model_set_parameters(model, model->parameters);
    return ODL_OK;
}

odl_status odl_guess_linear(const odl_training *training, const odl_architecture *architecture,
                            const double *delays, odl_row_ranges ranges, odl_candidate *candidate,
                            odl_error *error) {
    const odl_architecture linear = {.states = architecture->states,
                                     .network.precision = architecture->network.precision,
                                     .feedthrough = architecture->feedthrough};
    ODL_TRY(odl_candidate_create(training, &linear, delays, candidate, error));
    ODL_TRY(odl_guess_states(candidate, error));
    return regress_rates(ranges, candidate, error);
}
