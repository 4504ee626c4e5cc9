#include "discover/points.h"

#include "base/error.h"
#include "model/probe.h"

enum { ROWS_EITHER_SIDE = 3 }; /* of an interval, through which its states are interpolated */

/* One function of the reference's model, and the same of the host. The host is the skeleton with a
 * state of its own for each slot, so that it has derivatives by those. */
typedef struct probes {
    odl_probe own, host;
    size_t results;
} probes;

typedef struct lineariser {
    const odl_task *task;
    const odl_reference *reference;
    odl_linearised *made;
    size_t n, slots, inputs;
    probes slope, outputs, start;
    odl_probe variables, networks;
    double *states, *held; /* [points][n] and [points][inputs] */
    odl_jacobians scratch;
} lineariser;

static bool reads_a_slot(const odl_graph *graph, odl_function function, odl_arena *arena) {
    bool *is_needed = ODL_NEW(arena, bool, graph->node_count), reads = false;
    if (is_needed)
        odl_graph_mark_needed(graph, function, is_needed);
    for (size_t k = 0; is_needed && k < graph->call_count; k++)
        reads |= is_needed[graph->calls[k].first_result];
    return reads;
}

/* The nodes of the variables, and those of the slots. */
static odl_function variable_nodes(const odl_skeleton *skeleton, const odl_graph *graph,
                                   odl_arena *arena) {
    const odl_function nodes = odl_function_create(skeleton->variable_count, arena);
    for (size_t v = 0, slot = 0; v < nodes.count; v++) {
        const odl_net *nets = skeleton->equations->nets.items;
        const size_t argument = skeleton->variables[v].argument;
        while (argument >= nets[slot].first_argument + nets[slot].argument_count)
            slot++;
        nodes.nodes[v] = graph->calls[odl_call_of_net(graph, slot)]
                             .arguments.nodes[argument - nets[slot].first_argument];
    }
    return nodes;
}

static odl_function slot_nodes(const odl_graph *graph, odl_arena *arena) {
    const odl_function nodes = odl_function_create(graph->call_count, arena);
    for (size_t slot = 0; slot < nodes.count; slot++)
        nodes.nodes[slot] = graph->calls[odl_call_of_net(graph, slot)].first_result;
    return nodes;
}

static odl_status make_probes(lineariser *l, odl_arena *arena, odl_error *error) {
    ODL_SCOPED_MODEL(host);
    const odl_task *task = l->task;
    const odl_model *own = l->reference->model;
    double *nominal = odl_task_nominal(task, task->skeleton.equations, arena);
    if (!nominal)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_problem_model(&task->frame.problem, &own->columns, nominal, &(odl_network){0},
                              &host, error));
    odl_graph *graph = &host->graph;
    double *p = host->parameters;
    odl_copy(p, own->parameters, task->skeleton.equations->parameters.count);
    l->made->per_row =
        reads_a_slot(graph, host->outputs, arena) || reads_a_slot(graph, host->start, arena)
            ? ODL_GAUSS_POINTS + 1
            : ODL_GAUSS_POINTS;
    l->variables = odl_probe_create(graph, variable_nodes(&task->skeleton, graph, arena), p, arena);
    const odl_function slots = slot_nodes(graph, arena);
    for (size_t slot = 0; slot < slots.count; slot++)
        graph->nodes[slots.nodes[slot]] = (odl_node){.op = ODL_OP_STATE, .a = graph->states++};
    const odl_function functions[][2] = {
        {own->slope, host->slope}, {own->outputs, host->outputs}, {own->start, host->start}};
    probes *const all[] = {&l->slope, &l->outputs, &l->start};
    size_t most = l->n;
    for (size_t f = 0; f < ODL_COUNT(all); f++) {
        *all[f] = (probes){odl_probe_create(&own->graph, functions[f][0], own->parameters, arena),
                           odl_probe_create(graph, functions[f][1], p, arena),
                           all[f] == &l->outputs ? task->outputs : l->n};
        most = odl_max(most, odl_max(functions[f][0].count, functions[f][1].count));
    }
    l->networks =
        odl_probe_create(&own->graph, slot_nodes(&own->graph, arena), own->parameters, arena);
    l->scratch.stride = odl_padded(own->graph.parameters + 1);
    l->scratch.by_state = ODL_NEW(arena, double, odl_padded(most * graph->states));
    l->scratch.by_parameter = ODL_NEW(arena, double, ((most + 1) * l->scratch.stride));
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

/* The rows about an interval through which the run is smooth. Those that are close together would
 * magnify its jumps. The state of a row with a dose is that from before it. */
static size_t stencil_of(const odl_scaled_series *series, size_t row, size_t *rows) {
    const double *t = series->source->times, apart = (t[row + 1] - t[row]) / 2;
    const odl_signal *signal = series->signal;
    const size_t piece = signal ? odl_signal_piece_at(signal, t[row] + apart) : 0;
    const bool is_dosed = signal && signal->jumps && signal->jumps[piece];
    const double from = piece > 0 || is_dosed ? signal->starts[piece] : -INFINITY;
    const double to = signal ? signal->starts[piece + 1] : INFINITY;
    size_t count = 0;
    rows[count++] = row + 1;
    for (size_t r = row + 2, last = row + 1; r < series->source->rows && t[r] <= to; r++)
        if (count < ROWS_EITHER_SIDE && t[r] - t[last] >= apart)
            last = rows[count++] = r;
    for (size_t r = row + 1, last = r; r-- > 0 && count < 2 * ROWS_EITHER_SIDE;) {
        if (is_dosed ? t[r] <= from : r < row && t[r] < from)
            break;
        if (t[last] - t[r] >= apart)
            last = rows[count++] = r;
    }
    return count;
}

/* By Lagrange's polynomial. */
static void place_points(const lineariser *l, const odl_scaled_series *series, size_t row) {
    const double *t = series->source->times;
    const double *states = l->reference->trial.states + series->source->first_row * l->n;
    const double step = row + 1 < series->source->rows ? t[row + 1] - t[row] : 0;
    size_t stencil[2 * ROWS_EITHER_SIDE];
    const size_t count = step > 0 ? stencil_of(series, row, stencil) : 0;
    for (size_t q = 0; q < l->made->per_row; q++) {
        const size_t point = (series->source->first_row + row) * l->made->per_row + q;
        const bool is_inside = q < ODL_GAUSS_POINTS && step > 0;
        const double time =
            t[row] + (is_inside ? step * (0.5 + (q == 0 ? -1 : 1) * ODL_GAUSS_OFFSET) : 0);
        if (!is_inside)
            odl_copy(l->states + point * l->n, states + row * l->n, l->n);
        for (size_t j = 0; is_inside && j < count; j++) {
            double weight = 1;
            for (size_t k = 0; k < count; k++)
                weight *= k == j ? 1 : (time - t[stencil[k]]) / (t[stencil[j]] - t[stencil[k]]);
            odl_add_scaled(l->states + point * l->n, weight, states + stencil[j] * l->n, l->n);
        }
        for (size_t i = 0; i < l->inputs; i++)
            l->held[point * l->inputs + i] = odl_signal_value(
                series->signal, odl_signal_piece_at(series->signal, time), i, time);
    }
}

static void evaluate(const lineariser *l, const odl_probe *probe, size_t point,
                     const odl_jacobians *jacobians) {
    odl_copy(probe->states, l->states + point * l->n, l->n);
    odl_copy(probe->inputs, l->held + point * l->inputs, l->inputs);
    for (size_t slot = 0; l->n + slot < probe->field->states; slot++)
        probe->states[l->n + slot] = l->made->slots[slot * l->made->variables.count + point];
    odl_probe_evaluate(probe, jacobians);
}

static void find_values(const lineariser *l, odl_arena *arena) {
    const odl_point_set variables = l->made->variables;
    for (size_t point = 0; point < variables.count; point++) {
        evaluate(l, &l->variables, point, NULL);
        for (size_t v = 0; v < l->task->skeleton.variable_count; v++)
            variables.values[v * variables.count + point] = l->variables.results[v];
        if (!l->networks.field)
            continue;
        evaluate(l, &l->networks, point, NULL);
        for (size_t slot = 0; slot < l->slots; slot++)
            l->made->slots[slot * variables.count + point] =
                l->networks.results[slot] * odl_model_nominal(l->reference->model).results[slot];
    }
    odl_formulas_evaluate(l->reference->trial.formulas, variables, l->made->slots, arena);
}

/* An empty function gives the first states. */
static void differentiate(const lineariser *l, const probes *p, size_t point, double *rows) {
    const size_t n = l->n, parameters = l->made->parameters, width = l->made->width;
    if (p->own.field)
        evaluate(l, &p->own, point, &l->scratch);
    for (size_t r = 0; r < p->results; r++) {
        if (p->own.field) {
            odl_copy(rows + r * width, l->scratch.by_state + r * n, n);
            odl_copy(rows + r * width + n, l->scratch.by_parameter + r * l->scratch.stride,
                     parameters);
        } else {
            rows[r * width + r] = 1;
        }
    }
    if (!p->host.field)
        return;
    evaluate(l, &p->host, point, &(odl_jacobians){l->scratch.by_state, NULL, 0});
    for (size_t r = 0; r < p->results; r++)
        odl_copy(rows + r * width + n + parameters, l->scratch.by_state + r * (n + l->slots) + n,
                 l->slots);
}

/* Where no slot bears on the outputs, their Jacobian is taken at the first Gauss point. */
static void find_jacobians(const lineariser *l, const odl_data *grid) {
    const odl_linearised *made = l->made;
    const size_t own = made->per_row > ODL_GAUSS_POINTS ? ODL_GAUSS_POINTS : 0;
    const size_t matrix = l->n * made->width;
    for (size_t row = 0; row < grid->info.rows; row++) {
        for (size_t q = 0; q < ODL_GAUSS_POINTS; q++)
            differentiate(l, &l->slope, row * made->per_row + q,
                          made->slopes + (row * ODL_GAUSS_POINTS + q) * matrix);
        differentiate(l, &l->outputs, row * made->per_row + own,
                      made->outputs + row * l->task->outputs * made->width);
    }
    for (size_t s = 0; s < grid->info.series_count; s++)
        differentiate(l, &l->start, grid->series[s].first_row * made->per_row + own,
                      made->starts + s * matrix);
}

odl_status odl_reference_linearise(const odl_task *task, const odl_reference *reference,
                                   odl_arena *arena, odl_linearised *linearised, odl_error *error) {
    ODL_SCOPED_ARENA(scratch);
    const odl_data *grid = task->rows.grid;
    const odl_scaled *scaled = &odl_task_grid(task)->scaled;
    lineariser l = {task,
                    reference,
                    linearised,
                    task->states,
                    task->skeleton.slot_count,
                    .inputs = grid->info.columns.input_count};
    ODL_TRY(make_probes(&l, &scratch, error));
    const size_t rows = grid->info.rows, points = rows * linearised->per_row;
    linearised->variables =
        (odl_point_set){points, ODL_NEW(arena, double, (task->skeleton.variable_count * points))};
    linearised->slots = ODL_NEW(arena, double, (l.slots * points));
    linearised->parameters = reference->model->equations->parameters.count;
    const size_t width = linearised->width = l.n + linearised->parameters + l.slots;
    linearised->slopes = ODL_NEW(arena, double, (rows * ODL_GAUSS_POINTS * l.n * width));
    linearised->outputs = ODL_NEW(arena, double, (rows * task->outputs * width));
    linearised->starts = ODL_NEW(arena, double, (scaled->count * l.n * width));
    l.states = ODL_NEW(&scratch, double, (points * l.n));
    l.held = ODL_NEW(&scratch, double, (points * l.inputs));
    if (arena->failed || scratch.failed)
        return ODL_OUT_OF_MEMORY(error);
    for (const odl_scaled_series *s = scaled->series; s < scaled->series + scaled->count; s++)
        for (size_t row = 0; row < s->source->rows; row++)
            place_points(&l, s, row);
    find_values(&l, &scratch);
    find_jacobians(&l, grid);
    return scratch.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
