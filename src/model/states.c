#include "model/states.h"

#include "base/error.h"
#include "data/data.h"
#include "model/of_equations.h"

odl_column_record odl_record_of_state(const odl_model *model, size_t i) {
    if (model->equations)
        return (odl_column_record){.scale = odl_model_nominal(model).sizes[i]};
    return odl_model_state_is_column(model, i) ? model->records[i]
                                               : (odl_column_record){.scale = 1};
}

void odl_model_state_name(const odl_model *model, size_t i, char *name, size_t size) {
    const size_t outputs = model->columns.state_count;
    if (model->equations)
        g_strlcpy(name, odl_state_symbol(model->equations, i)->name, size);
    else if (model->outputs.count > 0)
        g_snprintf(name, size, "state_%zu", i + 1);
    else if (i < outputs)
        g_strlcpy(name, model->columns.states[i], size);
    else
        g_snprintf(name, size, "hidden_%zu", i - outputs + 1);
}

void odl_scale_inputs(const odl_model *model, double time, const double *inputs, double *scaled) {
    const size_t clock = odl_columns_time_input(&model->columns);
    for (size_t i = 0; i < model->columns.input_count; i++) {
        const odl_column_record *record = &model->records[model->columns.state_count + i];
        scaled[i] =
            record->timing.is_dose ? 0 : odl_to_scaled(record, i == clock ? time : inputs[i]);
    }
}

/* The slopes and then the outputs, in a graph whose states go on with the inputs, so that it has
 * derivatives by those too. */
static odl_probe probe_of_all(const odl_model *model, odl_arena *arena) {
    const size_t n = model->graph.states, m = model->columns.state_count;
    odl_graph *graph = ODL_NEW(arena, odl_graph, 1);
    const odl_function all = odl_function_create(n + m, arena);
    if (arena->failed)
        return (odl_probe){0};
    *graph = odl_graph_copy(&model->graph, arena);
    for (size_t k = 0; !arena->failed && k < graph->node_count; k++)
        if (graph->nodes[k].op == ODL_OP_INPUT)
            graph->nodes[k] = (odl_node){.op = ODL_OP_STATE, .a = n + graph->nodes[k].a};
    graph->states += graph->inputs;
    graph->inputs = 0;
    memcpy(all.nodes, model->slope.nodes, n * sizeof *all.nodes);
    for (size_t i = 0; i < m; i++)
        all.nodes[n + i] =
            model->outputs.count > 0 ? model->outputs.nodes[i] : odl_graph_state(graph, i, arena);
    return odl_probe_create(graph, all, model->parameters, arena);
}

typedef struct evaluator {
    const odl_model *model;
    size_t n, m, inputs;
    odl_probe probe;
    odl_column_record *records; /* [n]: of the states */
    double *jacobian;           /* [n + m][n + inputs] */
    const double *state;        /* the point in hand */
} evaluator;

/* One row of the scaled Jacobian, times `factor`, into the rows of two matrices. */
static void write_row(const evaluator *e, size_t row, double factor, double *by_state,
                      double *by_input) {
    const double *scaled = e->jacobian + row * (e->n + e->inputs);
    for (size_t j = 0; by_state && j < e->n; j++)
        by_state[j] = factor * scaled[j] / odl_stretch(&e->records[j], e->state[j]);
    for (size_t j = 0; by_input && j < e->inputs; j++)
        by_input[j] = factor * scaled[e->n + j] / e->model->records[e->m + j].scale;
}

static double *row_of(double *matrix, size_t row, size_t width) {
    return matrix ? matrix + row * width : NULL;
}

static void write_point(const evaluator *e, size_t point, const odl_values *v) {
    for (size_t i = 0, at = point * e->n; i < e->n; i++, at++) {
        const double factor = odl_stretch(&e->records[i], e->state[i]) / e->model->time_scale;
        const double slope = factor * e->probe.results[i];
        if (v->slopes)
            v->slopes[at] = slope;
        write_row(e, i, factor, row_of(v->a, at, e->n), row_of(v->b, at, e->inputs));
        if (v->a && e->records[i].logarithmic) /* its stretch grows with it */
            v->a[at * e->n + i] += slope / e->state[i];
    }
    for (size_t i = 0, at = point * e->m; i < e->m; i++, at++) {
        const double output = odl_to_data(&e->model->records[i], e->probe.results[e->n + i]);
        if (v->outputs)
            v->outputs[at] = output;
        write_row(e, e->n + i, odl_stretch(&e->model->records[i], output), row_of(v->c, at, e->n),
                  row_of(v->d, at, e->inputs));
    }
}

odl_status odl_model_evaluate(const odl_model *model, size_t points, const double *times,
                              const double *states, const double *inputs, const odl_values *values,
                              odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t n = model->graph.states, m = model->columns.state_count, k = model->graph.inputs;
    const bool differentiates = values->a || values->b || values->c || values->d;
    evaluator e = {model,
                   n,
                   m,
                   k,
                   probe_of_all(model, &arena),
                   ODL_NEW(&arena, odl_column_record, n),
                   ODL_NEW(&arena, double, differentiates ? odl_padded((n + m) * (n + k)) : 0),
                   NULL};
    if (arena.failed || !e.probe.field)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < n; i++)
        e.records[i] = odl_record_of_state(model, i);
    for (size_t point = 0; point < points; point++) {
        e.state = states + point * n;
        for (size_t i = 0; i < n; i++)
            e.probe.states[i] = odl_to_scaled(&e.records[i], e.state[i]);
        if (k > 0)
            odl_scale_inputs(model, times[point], inputs + point * k, e.probe.states + n);
        odl_probe_evaluate(&e.probe,
                           differentiates ? &(odl_jacobians){.by_state = e.jacobian} : NULL);
        write_point(&e, point, values);
    }
    return ODL_OK;
}
