#include "fit/integrator.h"

#include "base/error.h"
#include "fit/tuning.h"
#include "fit/variation.h"

#include <float.h>

/* The longest time constant of the linear models with up to so many hidden states, in series. */
static double slowest_lag(const odl_training *training, const odl_linear_result *linear,
                          size_t hidden) {
    double slowest = 0;
    for (const odl_linear_model *m = linear->models; m < linear->models + linear->model_count; m++)
        slowest = m->states <= m->outputs + hidden ? fmax(slowest, m->timescale) : slowest;
    return slowest / odl_training_span(training, training->typical_rows);
}

odl_integrator odl_find_level(const odl_training *training, const odl_linear_result *linear) {
    odl_integrator level = {.kind = ODL_NO_INTEGRATOR};
    if (!(slowest_lag(training, linear, 1) > ODL_LAG_OF_LEVEL &&
          slowest_lag(training, linear, 0) > ODL_LEAST_LAG_OF_LEVEL))
        return level;
    const size_t reach =
        odl_min((size_t)ceil(training->rows_per_change), training->typical_rows / 4);
    double least = INFINITY;
    for (size_t i = 0; i < training->scaled.measured; i++) {
        const odl_column_record *record = &training->blank->records[i];
        const double roughness =
            odl_column_roughness(training->data, i, record->logarithmic, odl_max(reach, 1)) /
            record->spread;
        if (roughness < least)
            level = (odl_integrator){.kind = ODL_AS_LEVEL, .output = i};
        least = fmin(least, roughness);
    }
    return level;
}

/* Of the integral up to a row: the input of the row before, in its spreads, times the scaled time.
 * That is exact for held inputs, and near enough for a first guess under any other hold. */
static double increment(const odl_training *training, size_t series, size_t row, size_t input) {
    const odl_columns *columns = &training->blank->columns;
    const odl_series *source = &training->data->series[series];
    if (row == 0)
        return 0;
    return source->inputs[(row - 1) * columns->input_count + input] /
           training->blank->records[columns->state_count + input].scale *
           (source->times[row] - source->times[row - 1]) / training->blank->time_scale;
}

/* Of an integral q and an output y, over the rows of a series that measure it. */
typedef struct moments {
    double count, q, y; /* the means */
    double qq, qy, yy;  /* the sums of products about those */
} moments;

static moments moments_of(const odl_training *training, size_t series, odl_integrator store) {
    moments m = {0};
    double q = 0;
    for (size_t row = 0; row < training->data->series[series].rows; row++) {
        const double y = odl_scaled_row(&training->scaled, series, row)[store.output];
        q += increment(training, series, row, store.input);
        if (isnan(y))
            continue;
        const double dq = q - m.q, dy = y - m.y;
        m.count++;
        m.q += dq / m.count;
        m.y += dy / m.count;
        m.qq += dq * (q - m.q);
        m.qy += dq * (y - m.y);
        m.yy += dy * (y - m.y);
    }
    return m;
}

/* Fits y = gain q + an offset for each series, and returns the share of y's variance that is left.
 */
static double regress(const odl_training *training, odl_integrator *store) {
    moments all = {0};
    for (size_t s = 0; s < training->scaled.count; s++) {
        const moments m = moments_of(training, s, *store);
        all = (moments){.qq = all.qq + m.qq, .qy = all.qy + m.qy, .yy = all.yy + m.yy};
    }
    store->gain = all.qy / all.qq;
    return 1 - store->gain * all.qy / all.yy;
}

odl_integrator odl_find_store(const odl_training *training) {
    const odl_columns *columns = &training->blank->columns;
    odl_integrator best = {.kind = ODL_NO_INTEGRATOR};
    double least = ODL_UNEXPLAINED_BY_STORE;
    for (size_t input = 0; input < columns->input_count; input++) {
        const odl_column_record *record = &training->blank->records[columns->state_count + input];
        if (input == odl_columns_time_input(columns) ||
            !(fabs(record->offset) > ODL_MEAN_FLOW_OF_STORE * record->spread))
            continue;
        for (size_t output = 0; output < columns->state_count; output++) {
            odl_integrator store = {ODL_AS_STORE, output, input, 0};
            const double left = regress(training, &store);
            best = left < least ? store : best;
            least = fmin(least, left);
        }
    }
    return best;
}

static void estimate_store(odl_integrator store, odl_candidate *candidate) {
    const odl_training *training = candidate->training;
    for (size_t s = 0; s < training->scaled.count; s++) {
        const moments m = moments_of(training, s, store);
        double q = m.y - store.gain * m.q;
        for (size_t row = 0; row < training->data->series[s].rows; row++) {
            q += store.gain * increment(training, s, row, store.input);
            odl_state_estimate(candidate, s, row)[ODL_STORE_STATE] = q;
        }
    }
}

static void guess_weight(odl_candidate *candidate, size_t call, size_t row, size_t column,
                         double value) {
    const size_t k = odl_block_at(
        odl_graph_block(&candidate->model->graph, call, ODL_LINEAR_WEIGHTS), row, column);
    candidate->model->parameters[k] = candidate->posterior.centres[k] = value;
}

/* The store sets the pace of the data, so the other states are faster: they begin as lags of its
 * input, from about the root of the rows in a change to all of them. */
static void guess_lags(odl_integrator store, odl_candidate *candidate) {
    const odl_training *training = candidate->training;
    const size_t n = candidate->model->graph.states;
    const double rows = fmax(candidate->model->time_scale / training->interval, 1);
    for (size_t i = 1; i < n; i++) {
        const double rate = pow(rows, 0.5 * (1 - (double)(i - 1) / (double)(n - 1)));
        guess_weight(candidate, ODL_SLOPE_CALL, i, i, -rate);
        guess_weight(candidate, ODL_SLOPE_CALL, i, n + store.input, rate);
    }
}

odl_status odl_guess_store(const odl_training *training, odl_integrator store,
                           const odl_architecture *architecture, odl_candidate *candidate,
                           odl_error *error) {
    const odl_architecture linear = {.states = architecture->states,
                                     .network.precision = architecture->network.precision,
                                     .mixes_outputs = true,
                                     .feedthrough = architecture->feedthrough};
    ODL_TRY(odl_candidate_create(training, &linear, training->given_delays, candidate, error));
    guess_weight(candidate, ODL_OUTPUT_CALL, store.output, ODL_STORE_STATE, 1);
    guess_lags(store, candidate);
    candidate->history.integrator = store;
    estimate_store(store, candidate);
    odl_integrator_freeze(candidate);
    return ODL_OK;
}

/* Of one parameter, at its place in its block. */
typedef struct weight {
    const odl_parameter_block *block;
    size_t row, column;
} weight;

static bool is_weight(const odl_model *model, weight w) {
    return w.block < model->graph.blocks + model->graph.block_count;
}

static weight next_weight(weight w) {
    return w.column + 1 < w.block->columns ? (weight){w.block, w.row, w.column + 1}
           : w.row + 1 < w.block->rows     ? (weight){w.block, w.row + 1, 0}
                                           : (weight){w.block + 1, 0, 0};
}

/* The arguments of each call are the states and then any inputs. */
static double ruled_by_level(const odl_model *model, odl_integrator level, weight w) {
    const bool bends_input = w.block->role == ODL_HIDDEN_WEIGHTS && w.column >= model->graph.states;
    return odl_block_takes_arguments(w.block) &&
                   (w.column == level.output || (level.kind == ODL_AS_POSITION && bends_input))
               ? 0
               : NAN;
}

/* With v = (u - offset) / scale, the slope is gain (v + offset / scale). */
static double ruled_by_store(const odl_model *model, odl_integrator store, weight w) {
    const odl_column_record *input = &model->records[model->columns.state_count + store.input];
    const odl_parameter_role role = w.block->role;
    if (role == ODL_HIDDEN_WEIGHTS)
        return odl_block_takes_arguments(w.block) && w.column != ODL_STORE_STATE &&
                       w.column < model->graph.states
                   ? 0
                   : NAN;
    if (role == ODL_HIDDEN_BIASES || w.block->call != ODL_SLOPE_CALL || w.row != ODL_STORE_STATE)
        return NAN;
    if (role == ODL_RESULT_BIASES)
        return store.gain * (input->offset / input->scale);
    return role == ODL_LINEAR_WEIGHTS && w.column == model->graph.states + store.input ? store.gain
                                                                                       : 0;
}

/* The value at which an integrator holds a weight, or NaN if it leaves it free. */
static double ruled_value(const odl_model *model, odl_integrator integrator, weight w) {
    return integrator.kind == ODL_AS_STORE ? ruled_by_store(model, integrator, w)
                                           : ruled_by_level(model, integrator, w);
}

void odl_integrator_freeze(odl_candidate *candidate) {
    odl_model *model = candidate->model;
    if (!odl_has_integrator(candidate))
        return;
    for (weight w = {model->graph.blocks, 0, 0}; is_weight(model, w); w = next_weight(w)) {
        const size_t k = odl_block_at(w.block, w.row, w.column);
        const double value = ruled_value(model, candidate->history.integrator, w);
        if (isnan(value))
            continue;
        model->parameters[k] = candidate->posterior.centres[k] = value;
        candidate->posterior.precisions[k] = ODL_FROZEN;
    }
    odl_model_set_parameters(model, model->parameters);
}

/* To the rounding of a model in single precision. */
static bool is_built_in(const odl_model *model, odl_integrator integrator) {
    for (weight w = {model->graph.blocks, 0, 0}; is_weight(model, w); w = next_weight(w)) {
        const double value = ruled_value(model, integrator, w);
        const double actual = model->parameters[odl_block_at(w.block, w.row, w.column)];
        if (!isnan(value) && fabs(actual - value) > 2 * FLT_EPSILON * fabs(value))
            return false;
    }
    return true;
}

odl_integrator odl_integrator_of_model(const odl_model *model) {
    const odl_graph *graph = &model->graph;
    const odl_parameter_block *linear = odl_graph_block(graph, ODL_SLOPE_CALL, ODL_LINEAR_WEIGHTS);
    if (!linear || linear->columns != graph->states + graph->inputs)
        return (odl_integrator){.kind = ODL_NO_INTEGRATOR};
    for (size_t i = 0; i < graph->inputs; i++) {
        const size_t flow = odl_block_at(linear, ODL_STORE_STATE, graph->states + i);
        const odl_integrator store = {ODL_AS_STORE, .input = i, .gain = model->parameters[flow]};
        if (store.gain != 0 && is_built_in(model, store))
            return store;
    }
    for (size_t i = 0; i < odl_min(graph->states, model->columns.state_count); i++) {
        const odl_integrator level = {ODL_AS_LEVEL, .output = i},
                             position = {ODL_AS_POSITION, .output = i};
        if (is_built_in(model, level))
            return is_built_in(model, position) ? position : level;
    }
    return (odl_integrator){.kind = ODL_NO_INTEGRATOR};
}
