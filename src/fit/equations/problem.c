#include "fit/equations/problem.h"

#include "base/error.h"
#include "fit/equations/tuning.h"
#include "fit/variation.h"
#include "fit/views.h"

void odl_problem_release(odl_problem *problem) {
    odl_training_release(&problem->sample);
    odl_training_release(&problem->all);
    odl_arena_release(&problem->arena);
}

static odl_column_record record_of(odl_moments found) {
    return (odl_column_record){.scale = 1,
                               .spread = found.high > found.low ? found.deviation : 1,
                               .low = found.count > 0 ? found.low : 0,
                               .high = found.count > 0 ? found.high : 0,
                               .noise = NAN,
                               .error = NAN,
                               .level = NAN,
                               .has_skill = true};
}

static odl_status record_output(const odl_problem *problem, const odl_data *data, size_t column,
                                odl_error *error) {
    const char *name = data->info.columns.states[column];
    const odl_noise noise = problem->binding.observations[column].noise;
    const odl_moments found = odl_column_moments(data, column, false);
    if (found.count == 0 || !isfinite(found.deviation))
        return ODL_FAIL(error, ODL_ERROR_DATA, "the column %s has %s", name,
                        found.count == 0 ? "no values" : "values too large to scale");
    if (noise == ODL_LOGNORMAL ? found.low <= 0 : noise == ODL_POISSON && found.low < 0)
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "the column %s has the value %g, which %s noise cannot give; leave that "
                        "cell empty, or choose normal noise",
                        name, found.low, noise == ODL_POISSON ? "Poisson" : "lognormal");
    odl_column_record *record = &problem->records[column];
    *record = record_of(found);
    const double size =
        found.high > found.low || found.mean == 0 ? record->spread : fabs(found.mean);
    record->scale = odl_binary_size(
        noise == ODL_LOGNORMAL ? fmin(size, ODL_MOST_SIZE_PER_START * found.low) : size);
    return ODL_OK;
}

static odl_status record_columns(odl_problem *problem, const odl_data *data, odl_error *error) {
    const odl_columns *columns = &data->info.columns;
    const odl_model *init = problem->fit->options.init;
    for (size_t c = 0; c < columns->state_count; c++)
        ODL_TRY(record_output(problem, data, c, error));
    odl_column_record *inputs = problem->records + columns->state_count;
    for (size_t i = 0; i < columns->input_count; i++) {
        inputs[i] = record_of(odl_column_moments(data, columns->state_count + i, false));
        inputs[i].timing.delay = init ? init->records[columns->state_count + i].timing.delay
                                      : fmax(problem->fit->given_delays[i], 0);
    }
    for (size_t d = 0; d < problem->equations->doses.count; d++)
        inputs[problem->binding.dose_inputs[d]].timing.is_dose = true;
    return ODL_OK;
}

static void find_measured_states(const odl_problem *problem, size_t outputs) {
    const odl_equations *equations = problem->equations;
    for (size_t i = 0; i < equations->states.count; i++) {
        problem->columns_of_states[i] = ODL_NONE;
        for (size_t c = outputs; c-- > 0;)
            if (problem->binding.observations[c].symbol == equations->states.items[i])
                problem->columns_of_states[i] = c;
    }
}

odl_function odl_first_outputs(const odl_graph *graph, odl_function outputs, size_t count) {
    bool are_first_states = true;
    outputs.count = odl_min(outputs.count, count);
    for (size_t c = 0; c < outputs.count; c++) {
        const odl_node node = graph->nodes[outputs.nodes[c]];
        are_first_states &= node.op == ODL_OP_STATE && node.a == c;
    }
    outputs.count = are_first_states ? 0 : outputs.count;
    return outputs;
}

odl_status odl_problem_model(const odl_problem *problem, const odl_columns *columns,
                             double *nominal, const odl_network *network, odl_model **model,
                             odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    ODL_SCOPED_MODEL(made);
    const size_t outputs = columns->state_count;
    double *scales = ODL_NEW(&arena, double, outputs);
    if (!scales)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t c = 0; c < outputs; c++)
        scales[c] = problem->records[c].scale;
    const odl_lowering lowering = {problem->equations,
                                   &problem->binding,
                                   outputs,
                                   columns->input_count,
                                   scales,
                                   odl_nominal_in(problem->equations, nominal),
                                   network};
    odl_lowered l;
    ODL_TRY(odl_equations_lower(&lowering, &arena, &l, error));
    l.outputs =
        l.outputs.count == outputs ? odl_first_outputs(&l.graph, l.outputs, outputs) : l.outputs;
    ODL_TRY(odl_model_create(columns,
                             &(odl_dynamics){l.graph, l.slope, l.outputs, l.start, l.jump, ODL_F64},
                             &made, error));
    ODL_TRY(odl_model_adopt_equations(made, problem->equations, nominal, error));
    memcpy(made->records, problem->records,
           (outputs + columns->input_count) * sizeof *made->records);
    made->hold =
        problem->fit->options.init ? problem->fit->options.init->hold : problem->fit->options.hold;
    *model = odl_model_take(&made);
    return ODL_OK;
}

static odl_unknown unknown_of(const odl_symbol *parameter, double guess, odl_parameter_use use) {
    const double low = parameter->low, high = parameter->high;
    const bool spans_decades =
        low >= 0 && (isinf(high) || (low > 0 && high > ODL_LOGARITHMIC_RATIO * low));
    return (odl_unknown){use, guess, low, high, spans_decades && guess > 0, false, false};
}

/* Marks what the model's functions read: all of it, or what they have a derivative by. */
static void mark_read(const odl_model *model, bool smoothly, bool *is_read, odl_arena *arena) {
    odl_graph graph = model->graph;
    graph.nodes = odl_arena_copy(arena, graph.nodes, graph.node_count, sizeof *graph.nodes);
    const odl_function functions[] = {model->slope, model->outputs, model->start, model->jump};
    for (size_t k = 0; smoothly && graph.nodes && k < graph.node_count; k++)
        if (odl_op_compares(graph.nodes[k].op))
            graph.nodes[k].op = ODL_OP_CONSTANT;
    for (size_t f = 0; !arena->failed && f < ODL_COUNT(functions); f++)
        odl_graph_mark_needed(&graph, functions[f], is_read);
}

/* Marks what the comparisons among the nodes that are read depend on. */
static void mark_compared(const odl_graph *graph, const bool *is_read, bool *is_compared) {
    for (size_t k = 0; k < graph->node_count; k++)
        is_compared[k] = is_read[k] && odl_op_compares(graph->nodes[k].op);
    odl_graph_mark_needed(graph, (odl_function){0}, is_compared);
}

static odl_status find_uses(odl_problem *problem, const odl_model *model, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_model *init = problem->fit->options.init;
    bool *is_read = ODL_NEW(&arena, bool, model->graph.node_count);
    bool *is_smooth = ODL_NEW(&arena, bool, model->graph.node_count);
    bool *is_compared = ODL_NEW(&arena, bool, model->graph.node_count);
    const bool *times_switch = odl_model_timers(model, &arena);
    mark_read(model, false, is_read, &arena);
    mark_read(model, true, is_smooth, &arena);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    mark_compared(&model->graph, is_read, is_compared);
    for (size_t k = 0; k < model->graph.node_count; k++) {
        const odl_node node = model->graph.nodes[k];
        if (node.op == ODL_OP_INPUT)
            problem->is_input_used[node.a] = is_read[k];
        if (node.op != ODL_OP_PARAMETER)
            continue;
        const odl_symbol *symbol = odl_parameter_symbol(problem->equations, node.a);
        problem->unknowns[node.a] =
            unknown_of(symbol, init ? init->parameters[node.a] : symbol->guess,
                       is_smooth[k] ? ODL_FITTED
                       : is_read[k] ? ODL_ONLY_COMPARED
                                    : ODL_UNUSED);
        problem->unknowns[node.a].is_compared = is_compared[k];
        problem->unknowns[node.a].times_switch = is_compared[k] && times_switch[node.a];
        problem->has_fitted_switch |= is_compared[k] && times_switch[node.a];
    }
    for (size_t c = 0; c < model->columns.state_count; c++)
        if (problem->binding.observations[c].level != ODL_NONE)
            problem->unknowns[problem->binding.observations[c].level].use = ODL_NOISE_LEVEL;
    return ODL_OK;
}

/* Series that are spread evenly over the data, each from its first row, where its start holds. */
static odl_status take_sample(odl_problem *problem, odl_error *error) {
    const odl_data *data = problem->all.data;
    const size_t total = data->info.series_count;
    const size_t count = odl_min(
        total, odl_max(ODL_MOST_SEARCHED_ROWS / problem->all.typical_rows, ODL_SEARCHED_SERIES));
    const odl_row_ranges ranges = {count, ODL_NEW(&problem->arena, odl_row_range, count)};
    problem->sampled = ODL_NEW(&problem->arena, size_t, count);
    for (size_t k = 0; !problem->arena.failed && k < count; k++) {
        const size_t s = problem->sampled[k] = k * total / count;
        const size_t most = odl_max(ODL_MOST_SEARCHED_ROWS / count, 2);
        ranges.items[k] = (odl_row_range){s, 0, odl_min(data->series[s].rows, 2 * most)};
        ranges.items[k].end = ranges.items[k].end < 2 * most ? ranges.items[k].end : most;
    }
    const odl_data *view =
        problem->arena.failed ? NULL : odl_view_pieces(data, ranges, &problem->arena);
    if (!view)
        return ODL_OUT_OF_MEMORY(error);
    /* Where so few rows will not do, as when they lack an input, the search takes them all. */
    if (odl_training_derive(&problem->all, view, &problem->sample, NULL) != ODL_OK ||
        problem->sample.cells == 0)
        problem->sample.data = NULL;
    return ODL_OK;
}

odl_status odl_problem_create(odl_fit_context *fit, const odl_data *data, odl_problem *problem,
                              odl_error *error) {
    const odl_columns *columns = &data->info.columns;
    const odl_equations *equations =
        fit->options.init ? fit->options.init->equations : fit->options.equations;
    odl_arena *arena = &problem->arena;
    problem->fit = fit;
    problem->equations = equations;
    problem->patience = 1;
    problem->records =
        ODL_NEW(arena, odl_column_record, columns->state_count + columns->input_count);
    problem->unknowns = ODL_NEW(arena, odl_unknown, equations->parameters.count);
    problem->columns_of_states = ODL_NEW(arena, size_t, equations->states.count);
    problem->is_input_used = ODL_NEW(arena, bool, columns->input_count);
    double *ones = ODL_NEW(arena, double, odl_nominal_count(equations));
    ODL_TRY(odl_equations_bind(equations, columns, arena, &problem->binding, error));
    ODL_TRY(record_columns(problem, data, error));
    find_measured_states(problem, columns->state_count);

    ODL_SCOPED_MODEL(blank);
    odl_fill(ones, 1, odl_nominal_count(equations));
    ODL_TRY(odl_problem_model(problem, columns, ones, &(odl_network){0}, &blank, error));
    ODL_TRY(find_uses(problem, blank, error));
    ODL_TRY(
        odl_training_derive(&(odl_training){.fit = fit, .options = &fit->options, .blank = blank},
                            data, &problem->all, error));
    return data->info.rows > 2 * ODL_MOST_SEARCHED_ROWS ? take_sample(problem, error) : ODL_OK;
}
