#include "fit/guess.h"

#include "base/error.h"
#include "base/lu.h"

enum { MOST_REGRESSION_ROWS = 20000 };

static void copy_measured(const odl_training *training, odl_candidate *candidate, size_t series) {
    const odl_series *source = training->scaled.series[series].source;
    const size_t n = candidate->model->graph.states;
    double *state_estimates = odl_state_estimate(training, candidate, series, 0);
    for (size_t i = 0; i < training->scaled.measured; i++) {
        for (size_t r = 0; r < source->rows; r++)
            state_estimates[r * n + i] = odl_scaled_row(&training->scaled, series, r)[i];
        odl_fill_missing(source->times, source->rows, ODL_HOLD_LINEAR, state_estimates + i, n);
        for (size_t r = 0; r < source->rows && isnan(state_estimates[r * n + i]); r++)
            state_estimates[r * n + i] = 0;
    }
}

/* The least-squares slope of one column of the state estimates about a row, in scaled time. */
static double rate_of_change(const odl_training *training, const odl_candidate *candidate,
                             size_t series, size_t row, size_t column, size_t reach) {
    const odl_series *source = training->scaled.series[series].source;
    const size_t first = row - odl_min(row, reach);
    const size_t end = odl_min(row + reach + 1, source->rows);
    double mean = 0, covariance = 0, variance = 0;
    for (size_t r = first; r < end; r++)
        mean += (source->times[r] - source->times[row]) / (double)(end - first);
    for (size_t r = first; r < end; r++) {
        const double t =
            (source->times[r] - source->times[row] - mean) / candidate->model->time_scale;
        covariance += t * odl_state_estimate(training, candidate, series, r)[column];
        variance += t * t;
    }
    return variance > 1e-30 ? covariance / variance : 0;
}

/* On the first `states` columns of a state estimates, the inputs and a constant. What it explains
 * is those columns' rates, or the same columns of another state estimates. */
typedef struct regression {
    size_t states, size;
    odl_lu normal;
    double *weights;     /* [states][size] */
    double *unexplained; /* [states]: the share of each mean square */
    double *x;           /* [size], scratch */
} regression;

static void regressors(const odl_training *training, const odl_candidate *candidate, size_t series,
                       size_t row, const regression *fit, double *x) {
    const odl_signal *signal = training->scaled.series[series].signal;
    const double time = training->scaled.series[series].source->times[row];
    odl_copy(x, odl_state_estimate(training, candidate, series, row), fit->states);
    for (size_t i = 0; signal && i < signal->inputs; i++)
        x[fit->states + i] = odl_signal_value(signal, odl_signal_piece_at(signal, time), i, time);
    x[fit->size - 1] = 1;
}

static odl_status regress(const odl_training *training, odl_row_ranges ranges,
                          const odl_candidate *candidate, const odl_candidate *other, size_t states,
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
            regressors(training, candidate, s->series, row, fit, x);
            for (size_t j = 0; j < size; j++)
                odl_add_scaled(normal + j * size, x[j], x, size);
            for (size_t i = 0; i < states; i++) {
                const double target =
                    other ? odl_state_estimate(training, other, s->series, row)[i]
                          : rate_of_change(training, candidate, s->series, row, i, training->lag);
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

static double mean_product(const odl_training *training, const odl_candidate *candidate, size_t a,
                           size_t b) {
    const size_t n = candidate->model->graph.states, rows = training->scaled.rows;
    double sum = 0;
    for (size_t r = 0; r < rows; r++)
        sum += candidate->state_estimates[r * n + a] * candidate->state_estimates[r * n + b];
    return sum / (double)rows;
}

/* Makes column `to` of the state estimates what is new in the smoothed rate of column `from`: the
 * part that the columns before it do not explain, with unit mean square. */
static void differentiate(const odl_training *training, odl_candidate *candidate, size_t from,
                          size_t to) {
    const odl_scaled *scaled = &training->scaled;
    const size_t n = candidate->model->graph.states;
    const size_t reach = odl_max(training->lag, (size_t)fmin(training->rows_per_change * 0.3, 50));
    for (size_t s = 0; s < scaled->count; s++)
        for (size_t r = 0; r < scaled->series[s].source->rows; r++)
            odl_state_estimate(training, candidate, s, r)[to] =
                rate_of_change(training, candidate, s, r, from, reach);
    for (size_t other = 0; other < to; other++) {
        const double along = mean_product(training, candidate, to, other) /
                             (mean_product(training, candidate, other, other) + 1e-12);
        for (size_t r = 0; r < scaled->rows; r++)
            candidate->state_estimates[r * n + to] -=
                along * candidate->state_estimates[r * n + other];
    }
    const double size = sqrt(mean_product(training, candidate, to, to)) + 1e-3;
    for (size_t r = 0; r < scaled->rows; r++)
        candidate->state_estimates[r * n + to] /= size;
}

odl_status odl_guess_states(const odl_training *training, odl_candidate *candidate,
                            odl_error *error) {
    const size_t measured = training->scaled.measured, n = candidate->model->graph.states;
    for (size_t s = 0; s < training->scaled.count; s++)
        copy_measured(training, candidate, s);
    if (n == measured)
        return ODL_OK;
    ODL_SCOPED_ARENA(arena);
    regression fit;
    ODL_TRY(regress(training, training->whole, candidate, NULL, measured, &arena, &fit, error));
    for (size_t hidden = measured; hidden < odl_min(n, 2 * measured); hidden++) {
        size_t least_explained = 0;
        for (size_t i = 1; i < measured; i++)
            if (fit.unexplained[i] > fit.unexplained[least_explained])
                least_explained = i;
        fit.unexplained[least_explained] = -INFINITY;
        differentiate(training, candidate, least_explained, hidden);
    }
    for (size_t hidden = 2 * measured; hidden < n; hidden++)
        differentiate(training, candidate, hidden - measured, hidden);
    return ODL_OK;
}

/* Whether a row lies in one of the ranges, which are in order. `cursor` starts at 0, and rows
 * are asked for in order. */
static bool is_covered(odl_row_ranges ranges, size_t *cursor, size_t series, size_t row) {
    for (; *cursor < ranges.count; ++*cursor) {
        const odl_row_range s = ranges.items[*cursor];
        if (s.series > series || (s.series == series && row < s.end))
            return s.series == series && row >= s.first;
    }
    return false;
}

odl_status odl_guess_unseen_rows(const odl_training *training, odl_row_ranges seen,
                                 odl_candidate *candidate, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    ODL_SCOPED_CANDIDATE(guess);
    const size_t measured = training->scaled.measured, n = candidate->model->graph.states;
    regression fit;
    ODL_TRY(odl_candidate_create(training, n - measured, &(odl_network){0}, &guess, error));
    ODL_TRY(odl_guess_states(training, &guess, error));
    ODL_TRY(regress(training, seen, &guess, candidate, n, &arena, &fit, error));
    for (size_t s = 0, cursor = 0; s < training->scaled.count; s++) {
        for (size_t row = 0; row < training->scaled.series[s].source->rows; row++) {
            if (is_covered(seen, &cursor, s, row))
                continue;
            double *state = odl_state_estimate(training, candidate, s, row);
            regressors(training, &guess, s, row, &fit, fit.x);
            for (size_t i = 0; i < n; i++)
                state[i] =
                    i < measured ? fit.x[i] : odl_dot(fit.weights + i * fit.size, fit.x, fit.size);
        }
    }
    return ODL_OK;
}

odl_status odl_guess_affine(const odl_training *training, odl_row_ranges ranges,
                            odl_candidate *candidate, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_model *model = candidate->model;
    const odl_layer *layer = &model->graph.calls[0].layout.layers[0];
    regression fit;
    ODL_TRY(regress(training, ranges, candidate, NULL, layer->out, &arena, &fit, error));
    for (size_t out = 0; out < layer->out; out++) {
        for (size_t in = 0; in < layer->in; in++)
            model->parameters[odl_weight_at(layer, out, in)] = fit.weights[out * fit.size + in];
        model->parameters[layer->biases + out] = fit.weights[out * fit.size + layer->in];
    }
    odl_model_set_parameters(model, model->parameters);
    return ODL_OK;
}

static void draw_unit(odl_model *model, size_t l, size_t unit, odl_random *random) {
    const odl_layer *layer = &model->graph.calls[0].layout.layers[l];
    for (size_t in = 0; in < layer->in; in++)
        model->parameters[odl_weight_at(layer, unit, in)] =
            odl_random_normal(random) / sqrt((double)layer->in);
    model->parameters[layer->biases + unit] = (l == 0 ? 1 : 0.1) * odl_random_normal(random);
}

/* A unit with no weights in has no gradient for its weights out, and the other way round. */
static bool is_dead(const odl_model *model, size_t l, size_t unit) {
    const odl_layer *layer = &model->graph.calls[0].layout.layers[l], *next = layer + 1;
    double into = 0, out_of = 0;
    for (size_t in = 0; in < layer->in; in++)
        into += odl_square(model->parameters[odl_weight_at(layer, unit, in)]);
    for (size_t out = 0; out < next->out; out++)
        out_of += odl_square(model->parameters[odl_weight_at(next, out, unit)]);
    return into < 1e-3 && out_of < 1e-6;
}

void odl_guess_dead_units(odl_model *model, odl_random *random) {
    for (size_t l = 0; l + 1 < model->graph.calls[0].layout.depth; l++) {
        const odl_layer *next = &model->graph.calls[0].layout.layers[l + 1];
        for (size_t unit = 0; unit < next->in; unit++) {
            if (!is_dead(model, l, unit))
                continue;
            draw_unit(model, l, unit, random);
            for (size_t out = 0; out < next->out; out++)
                model->parameters[odl_weight_at(next, out, unit)] = 0;
        }
    }
    odl_model_set_parameters(model, model->parameters);
}

void odl_guess_plain(odl_model *model, odl_random *random) {
    for (size_t l = 0; l < model->graph.calls[0].layout.depth; l++) {
        const odl_layer *layer = &model->graph.calls[0].layout.layers[l];
        for (size_t k = 0; k < layer->in * layer->out; k++)
            model->parameters[layer->weights + k] = 0.1 * odl_random_normal(random);
    }
    odl_model_set_parameters(model, model->parameters);
}

odl_status odl_guess_widened(const odl_training *training, const odl_candidate *affine,
                             const odl_network *network, odl_random *random, odl_candidate *widened,
                             odl_error *error) {
    const odl_model *from = affine->model;
    ODL_TRY(odl_candidate_create(training, odl_model_hidden_states(from), network, widened, error));
    odl_model *model = widened->model;
    const odl_layout *layout = &model->graph.calls[0].layout;
    const odl_layer *map = &from->graph.calls[0].layout.layers[0];
    odl_guess_dead_units(model, random);
    if (network->linear_term && !network->cubed_states) {
        odl_copy(model->parameters + layout->linear.weights, from->parameters + map->weights,
                 map->in * map->out);
        odl_copy(model->parameters + layout->layers[layout->depth - 1].biases,
                 from->parameters + map->biases, map->out);
        widened->prior_mean = odl_arena_copy(&widened->arena, from->parameters + map->weights,
                                             map->in * map->out, sizeof(double));
    }

    model->solver = from->solver;
    model->warmup = from->warmup;
    widened->curve = affine->curve;
    if (widened->arena.failed)
        return ODL_OUT_OF_MEMORY(error);

    return ODL_OK;
}
