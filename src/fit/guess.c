#include "fit/guess.h"

#include "base/error.h"
#include "base/lu.h"

enum { MOST_REGRESSION_ROWS = 20000 };

static void copy_measured(const odl_training *training, odl_candidate *candidate, size_t series) {
    const odl_series *source = training->scaled.series[series].source;
    const size_t n = candidate->model->layout.states;
    double *track = odl_track_row(training, candidate, series, 0);
    for (size_t i = 0; i < training->scaled.measured; i++) {
        for (size_t r = 0; r < source->rows; r++)
            track[r * n + i] = odl_scaled_row(&training->scaled, series, r)[i];
        odl_fill_gaps(source->times, source->rows, ODL_HOLD_LINEAR, track + i, n);
        for (size_t r = 0; r < source->rows && isnan(track[r * n + i]); r++)
            track[r * n + i] = 0;
    }
}

/* The least-squares slope of one column of the track about a row, in scaled time. */
static double rate_of_change(const odl_training *training, const odl_candidate *candidate,
                             size_t series, size_t row, size_t column) {
    const odl_series *source = training->scaled.series[series].source;
    const size_t first = row - odl_min(row, training->lag);
    const size_t end = odl_min(row + training->lag + 1, source->rows);
    double mean = 0, covariance = 0, variance = 0;
    for (size_t r = first; r < end; r++)
        mean += (source->times[r] - source->times[row]) / (double)(end - first);
    for (size_t r = first; r < end; r++) {
        const double t =
            (source->times[r] - source->times[row] - mean) / candidate->model->time_scale;
        covariance += t * odl_track_row(training, candidate, series, r)[column];
        variance += t * t;
    }
    return variance > 1e-30 ? covariance / variance : 0;
}

/* Of the rates of the first `states` columns, on those columns, the inputs and a constant. */
typedef struct regression {
    size_t states, size;
    odl_lu normal;
    double *weights;     /* [states][size] */
    double *unexplained; /* [states]: the share of each rate's mean square */
} regression;

static void regressors(const odl_training *training, const odl_candidate *candidate, size_t series,
                       size_t row, const regression *fit, double *x) {
    const odl_signal *signal = training->scaled.series[series].signal;
    const double time = training->scaled.series[series].source->times[row];
    odl_copy(x, odl_track_row(training, candidate, series, row), fit->states);
    for (size_t i = 0; signal && i < signal->inputs; i++)
        x[fit->states + i] = odl_signal_value(signal, odl_signal_piece_at(signal, time), i, time);
    x[fit->size - 1] = 1;
}

static odl_status regress(const odl_training *training, odl_stretches stretches,
                          const odl_candidate *candidate, size_t states, odl_arena *arena,
                          regression *fit, odl_error *error) {
    const size_t size = states + candidate->model->layout.inputs + 1;
    *fit = (regression){states,
                        size,
                        {size, ODL_NEW(arena, double, (size * size)), ODL_NEW(arena, size_t, size)},
                        ODL_NEW(arena, double, (states * size)),
                        ODL_NEW(arena, double, states)};
    double *x = ODL_NEW(arena, double, size), *normal = fit->normal.matrix;
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    const size_t skip = odl_divide_up(odl_stretches_rows(stretches), MOST_REGRESSION_ROWS);
    for (const odl_stretch *s = stretches.items; s < stretches.items + stretches.count; s++) {
        for (size_t row = s->first; row < s->end; row += skip) {
            regressors(training, candidate, s->series, row, fit, x);
            for (size_t j = 0; j < size; j++)
                odl_add_scaled(normal + j * size, x[j], x, size);
            for (size_t i = 0; i < states; i++) {
                const double rate = rate_of_change(training, candidate, s->series, row, i);
                odl_add_scaled(fit->weights + i * size, rate, x, size);
                fit->unexplained[i] += rate * rate;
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

/* Makes column `to` of the track the rate of column `from`, with unit mean square. */
static void differentiate(const odl_training *training, odl_candidate *candidate, size_t from,
                          size_t to) {
    const odl_scaled *scaled = &training->scaled;
    double square = 0;
    for (size_t s = 0; s < scaled->count; s++) {
        for (size_t r = 0; r < scaled->series[s].source->rows; r++) {
            const double rate = rate_of_change(training, candidate, s, r, from);
            odl_track_row(training, candidate, s, r)[to] = rate;
            square += rate * rate / (double)scaled->rows;
        }
    }
    for (size_t r = 0; square > 0 && r < scaled->rows; r++)
        candidate->track[r * candidate->model->layout.states + to] /= sqrt(square);
}

odl_status odl_guess_track(const odl_training *training, odl_candidate *candidate,
                           odl_error *error) {
    const size_t measured = training->scaled.measured, n = candidate->model->layout.states;
    for (size_t s = 0; s < training->scaled.count; s++)
        copy_measured(training, candidate, s);
    if (n == measured)
        return ODL_OK;
    ODL_SCOPED_ARENA(arena);
    regression fit;
    ODL_TRY(regress(training, training->whole, candidate, measured, &arena, &fit, error));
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

odl_status odl_guess_affine(const odl_training *training, odl_stretches stretches,
                            odl_candidate *candidate, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_model *model = candidate->model;
    const odl_layer *layer = &model->layout.layers[0];
    regression fit;
    ODL_TRY(regress(training, stretches, candidate, layer->out, &arena, &fit, error));
    for (size_t out = 0; out < layer->out; out++) {
        for (size_t in = 0; in < layer->in; in++)
            model->parameters[odl_weight_at(layer, out, in)] = fit.weights[out * fit.size + in];
        model->parameters[layer->biases + out] = fit.weights[out * fit.size + layer->in];
    }
    odl_model_set_parameters(model, model->parameters);
    return ODL_OK;
}

static void draw(double *values, size_t count, double spread, odl_random *random) {
    for (size_t i = 0; i < count; i++)
        values[i] = spread * odl_random_normal(random);
}

void odl_guess_hidden_layers(odl_model *model, odl_random *random) {
    for (size_t l = 0; l + 1 < model->layout.depth; l++) {
        const odl_layer *layer = &model->layout.layers[l];
        draw(model->parameters + layer->weights, layer->in * layer->out,
             (l == 0 ? 0.7 : 1) / sqrt((double)layer->in), random);
        draw(model->parameters + layer->biases, layer->out, l == 0 ? 0.7 : 0.1, random);
    }
    odl_model_set_parameters(model, model->parameters);
}

void odl_guess_plain(odl_model *model, odl_random *random) {
    for (size_t l = 0; l < model->layout.depth; l++) {
        const odl_layer *layer = &model->layout.layers[l];
        draw(model->parameters + layer->weights, layer->in * layer->out, 0.1, random);
    }
    odl_model_set_parameters(model, model->parameters);
}

odl_status odl_guess_widened(const odl_training *training, const odl_candidate *affine,
                             const odl_network *network, odl_random *random, odl_candidate *widened,
                             odl_error *error) {
    const odl_model *from = affine->model;
    ODL_TRY(odl_candidate_create(training, from->hidden_states, network, widened, error));
    odl_model *model = widened->model;
    const odl_layout *layout = &model->layout;
    const odl_layer *map = &from->layout.layers[0];
    odl_guess_hidden_layers(model, random);
    if (network->linear_term && !network->cubed_states) {
        odl_copy(model->parameters + layout->linear.weights, from->parameters + map->weights,
                 map->in * map->out);
        odl_copy(model->parameters + layout->layers[layout->depth - 1].biases,
                 from->parameters + map->biases, map->out);
    }
    odl_copy(widened->track, affine->track, training->scaled.rows * layout->states);
    model->solver = from->solver;
    widened->curve = affine->curve;
    return ODL_OK;
}
