#include "fit/growth.h"

#include "base/error.h"
#include "fit/integrator.h"
#include "fit/tuning.h"

#include <complex.h>

/* The block of `from` that `block` of `to` takes over from, or NULL. Networks of different depths
 * share only their affine parts. */
static const odl_parameter_block *forerunner(const odl_graph *from, const odl_graph *to,
                                             const odl_parameter_block *block, bool keeps_slope) {
    if (block->call >= from->call_count)
        return NULL;
    if (block->role == ODL_LINEAR_WEIGHTS || block->role == ODL_RESULT_BIASES)
        return odl_graph_block(from, block->call, block->role);
    const size_t depth = odl_graph_block(to, block->call, ODL_RESULT_BIASES)->layer;
    if (odl_graph_block(from, block->call, ODL_RESULT_BIASES)->layer != depth ||
        (!keeps_slope && block->call == ODL_SLOPE_CALL))
        return NULL;
    const odl_parameter_block *same = odl_graph_block(from, block->call, ODL_HIDDEN_WEIGHTS);
    while (same->role != block->role || same->layer != block->layer)
        same++;
    return same;
}

static bool is_same_leaf(odl_node a, odl_node b) {
    return a.op == b.op && a.a == b.a;
}

/* Of variables, and of their products as architecture.c builds them. */
static bool is_same_term(const odl_graph *from, odl_node old, const odl_graph *to, odl_node term) {
    for (; old.op == ODL_OP_MULTIPLY && term.op == ODL_OP_MULTIPLY;
         old = from->nodes[old.a], term = to->nodes[term.a])
        if (!is_same_leaf(from->nodes[old.b], to->nodes[term.b]))
            return false;
    return is_same_leaf(old, term);
}

/* The column of `old` that multiplies what `column` of `block` does; past its last if there is
 * none. */
static size_t old_column(const odl_graph *from, const odl_graph *to,
                         const odl_parameter_block *block, size_t column) {
    if (block->role != ODL_LINEAR_WEIGHTS &&
        (block->role != ODL_HIDDEN_WEIGHTS || block->layer > 0))
        return column;
    const odl_node wanted = to->nodes[to->calls[block->call].arguments.nodes[column]];
    const odl_function arguments = from->calls[block->call].arguments;
    size_t found = 0;
    while (found < arguments.count &&
           !is_same_term(from, from->nodes[arguments.nodes[found]], to, wanted))
        found++;
    return found;
}

/* A new unit shares its prior with the old ones of the same argument or result. */
static void inherit_block(const odl_candidate *from, const odl_parameter_block *old,
                          const odl_parameter_block *block, odl_candidate *to) {
    for (size_t c = 0; c < block->columns; c++) {
        const size_t column = old_column(&from->model->graph, &to->model->graph, block, c);
        for (size_t r = 0; r < block->rows; r++) {
            const size_t k = odl_block_at(block, r, c),
                         was = odl_block_at(old, odl_min(r, old->rows - 1),
                                            odl_min(column, old->columns - 1));
            const bool is_old = r < old->rows && column < old->columns;
            const bool is_new_unit =
                block->role == ODL_RESULT_WEIGHTS
                    ? r < old->rows
                    : block->role != ODL_LINEAR_WEIGHTS && column < old->columns;
            to->model->parameters[k] = is_old ? from->model->parameters[was] : 0;
            to->posterior.centres[k] = is_old ? from->posterior.centres[was] : 0;
            if (block->role == ODL_LINEAR_WEIGHTS
                    ? is_old && odl_column_degree(&to->model->graph, block, c) > 1
                    : is_old || is_new_unit)
                to->posterior.precisions[k] = from->posterior.precisions[was];
        }
    }
}

static double squares_of(const double *parameters, size_t first, size_t count, size_t stride) {
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += odl_square(parameters[first + k * stride]);
    return sum;
}

/* The blocks of a layer are its weights, then its biases. A unit with no weights in has no gradient
 * for its weights out, and the other way round. */
static void revive_layer(odl_candidate *candidate, const odl_parameter_block *in,
                         odl_random *random) {
    const odl_parameter_block *biases = in + 1, *out = in + 2;
    const odl_posterior *posterior = &candidate->posterior;
    double *parameters = candidate->model->parameters;
    /* Where rows lie many time scales apart, the slow motion is made of tiny weights. */
    const double dead =
        ODL_DEAD_UNIT *
        fmin(candidate->model->time_scale / odl_training_span(candidate->training, 1), 1);
    for (size_t unit = 0; unit < in->rows; unit++) {
        const double into =
            squares_of(parameters, odl_block_at(in, unit, 0), in->columns, in->column_stride);
        const double out_of =
            squares_of(parameters, odl_block_at(out, 0, unit), out->rows, out->row_stride);
        if (into * out_of > dead * dead || (into > 0 && out_of == 0))
            continue;
        for (size_t c = 0; c < in->columns; c++) {
            const size_t k = odl_block_at(in, unit, c);
            const double deviation = posterior->evidence.is_given
                                         ? 1 / sqrt((double)in->columns)
                                         : 1 / sqrt(posterior->precisions[k]) / ODL_FIRST_SHARPNESS;
            parameters[k] = deviation * odl_random_normal(random);
        }
        parameters[odl_block_at(biases, unit, 0)] =
            (in->layer == 0 ? 1 : 0.1) * odl_random_normal(random);
        for (size_t r = 0; r < out->rows; r++)
            parameters[odl_block_at(out, r, unit)] = 0;
    }
}

void odl_revive_units(odl_candidate *candidate, odl_random *random) {
    odl_model *model = candidate->model;
    for (size_t b = 0; b < model->graph.block_count; b++)
        if (model->graph.blocks[b].role == ODL_HIDDEN_WEIGHTS)
            revive_layer(candidate, &model->graph.blocks[b], random);
    odl_model_set_parameters(model, model->parameters);
}

void odl_focus_network(odl_focus focus, odl_candidate *candidate) {
    odl_model *model = candidate->model;
    const odl_parameter_block *in = odl_graph_block(&model->graph, focus.call, ODL_HIDDEN_WEIGHTS);
    const double rescale = focus.sharpness * sqrt((double)in->columns / (double)focus.count);
    for (size_t unit = 0; unit < in->rows; unit++) {
        for (size_t c = 0; c < in->columns; c++) {
            const size_t k = odl_block_at(in, unit, c);
            const bool is_read = c >= focus.first && c < focus.first + focus.count;
            model->parameters[k] *= is_read ? rescale : 0;
            candidate->posterior.precisions[k] =
                is_read ? candidate->posterior.precisions[k] / odl_square(rescale)
                        : 1 / odl_square(focus.deviation);
        }
    }
    odl_integrator_freeze(candidate);
    odl_model_set_parameters(model, model->parameters);
}

/* z' = rate (mix . arguments - z). Under a real rate that is one state, a lag. Under a complex one
 * it is two, a resonance: the real and the imaginary part. */
typedef struct mode {
    size_t state, count;
    double complex rate;
    double *mix; /* [states + inputs] */
} mode;

/* Fills in the mode's estimates, and returns their RMS. */
static double follow_mode(odl_candidate *candidate, mode m, double *arguments) {
    const odl_graph *graph = &candidate->model->graph;
    double squares = 0;
    for (size_t s = 0; s < candidate->scaled.count; s++) {
        const odl_series *series = candidate->scaled.series[s].source;
        double complex z = 0;
        double aim = 0;
        for (size_t r = 0; r < series->rows; r++) {
            double *estimate = odl_state_estimate(candidate, s, r);
            odl_copy(arguments, estimate, graph->states);
            odl_inputs_at(&candidate->scaled, s, r, arguments + graph->states);
            const double before = aim;
            aim = odl_dot(m.mix, arguments, graph->states + graph->inputs);
            z = r == 0 ? aim
                       : before + (z - before) *
                                      cexp(-m.rate * (series->times[r] - series->times[r - 1]) /
                                           candidate->model->time_scale);
            odl_copy(estimate + m.state, (double[]){creal(z), cimag(z)}, m.count);
            squares += creal(z * conj(z));
        }
    }
    return sqrt(squares / (double)(m.count * candidate->scaled.rows));
}

/* Writes the mode's slope, for states that are `size` times smaller than it makes them. */
static void write_mode(odl_candidate *candidate, mode m, double size) {
    odl_model *model = candidate->model;
    const odl_parameter_block *matrix =
        odl_graph_block(&model->graph, ODL_SLOPE_CALL, ODL_LINEAR_WEIGHTS);
    for (size_t part = 0; part < m.count; part++) {
        for (size_t r = 0; r < candidate->scaled.rows; r++)
            candidate->state_estimates[r * model->graph.states + m.state + part] /= size;
        for (size_t c = 0; c < model->graph.states + model->graph.inputs; c++) {
            const double complex weight =
                m.rate * (c == m.state                       ? -1
                          : c == m.state + 1 && m.count == 2 ? -I
                                                             : m.mix[c] / size);
            const size_t k = odl_block_at(matrix, m.state + part, c);
            candidate->posterior.centres[k] = model->parameters[k] =
                part == 0 ? creal(weight) : cimag(weight);
        }
    }
}

static odl_status add_mode(odl_candidate *candidate, size_t state, size_t count, odl_random *random,
                           odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_model *model = candidate->model;
    const size_t variables = model->graph.states + model->graph.inputs;
    const double fastest = fmin(ODL_FASTEST_LAG, model->time_scale / candidate->training->interval);
    const mode m = {state, count,
                    fastest * pow(ODL_RANGE_OF_LAGS, -odl_random_uniform(random)) *
                        (count == 1 ? 1 : cexp(I * acos(ODL_NEW_DAMPING_RATIO))),
                    ODL_NEW(&arena, double, variables)};
    double *arguments = ODL_NEW(&arena, double, variables);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t c = 0; c < variables; c++)
        m.mix[c] = c < state || c >= model->graph.states ? odl_random_normal(random) : 0;
    write_mode(candidate, m, follow_mode(candidate, m, arguments) + ODL_LEAST_STATE_SPREAD);
    return ODL_OK;
}

odl_status odl_make_lag(odl_candidate *candidate, size_t state, size_t input, double time,
                        odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_model *model = candidate->model;
    const size_t variables = model->graph.states + model->graph.inputs;
    const mode m = {state, 1, model->time_scale / time, ODL_NEW(&arena, double, variables)};
    double *arguments = ODL_NEW(&arena, double, variables);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    m.mix[model->graph.states + input] = 1;
    (void)follow_mode(candidate, m, arguments);
    write_mode(candidate, m, 1);
    odl_model_set_parameters(model, model->parameters);
    return ODL_OK;
}

static odl_status create_like(const odl_candidate *from, const odl_architecture *architecture,
                              odl_candidate *grown, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_model *old = from->model;
    const size_t measured = old->columns.state_count, n = old->graph.states;
    double *delays = ODL_NEW(&arena, double, old->graph.inputs);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < old->graph.inputs; i++)
        delays[i] = old->records[measured + i].timing.delay;
    ODL_TRY(odl_candidate_create(from->training, architecture, delays, grown, error));
    grown->model->solver = old->solver;
    grown->model->warmup = from->history.starts_alike ? old->warmup : grown->model->warmup;
    grown->history = from->history;
    grown->history.is_exact = false;
    grown->posterior.evidence = from->posterior.evidence;
    if (grown->model->graph.parameters != old->graph.parameters) {
        grown->posterior.evidence.age = 0;
        grown->history.damping = ODL_FIRST_DAMPING;
    }
    odl_copy(grown->posterior.output_weights, from->posterior.output_weights, 2 * measured + n);
    for (size_t r = 0; r < from->scaled.rows; r++)
        odl_copy(grown->state_estimates + r * architecture->states, from->state_estimates + r * n,
                 n);
    return ODL_OK;
}

static odl_status grow(const odl_candidate *from, const odl_architecture *architecture,
                       bool keeps_slope, odl_random *random, odl_candidate *grown,
                       odl_error *error) {
    ODL_TRY(create_like(from, architecture, grown, error));
    const odl_graph *graph = &grown->model->graph;
    for (const odl_parameter_block *block = graph->blocks;
         block < graph->blocks + graph->block_count; block++) {
        const odl_parameter_block *old = forerunner(&from->model->graph, graph, block, keeps_slope);
        if (old)
            inherit_block(from, old, block, grown);
        if (old && !keeps_slope && block->call == ODL_SLOPE_CALL)
            odl_copy(grown->model->parameters + block->first,
                     grown->posterior.centres + block->first, odl_block_size(block));
    }
    for (size_t state = from->model->graph.states; state < graph->states; state += 2)
        ODL_TRY(add_mode(grown, state, odl_min(graph->states - state, 2), random, error));
    odl_revive_units(grown, random);
    odl_integrator_freeze(grown);
    return ODL_OK;
}

odl_status odl_grow(const odl_candidate *from, const odl_architecture *architecture,
                    odl_random *random, odl_candidate *grown, odl_error *error) {
    return grow(from, architecture, true, random, grown, error);
}

odl_status odl_regrow(const odl_candidate *from, const odl_architecture *architecture,
                      odl_random *random, odl_candidate *grown, odl_error *error) {
    ODL_TRY(grow(from, architecture, false, random, grown, error));
    grown->posterior.evidence.unit *= grown->posterior.evidence.is_given;
    grown->posterior.evidence.age = 0;
    grown->history.damping = ODL_FIRST_DAMPING;
    return ODL_OK;
}
