#include "estimate/sensing.h"

#include "portable/noise.h"

odl_sensing odl_sensing_create(const odl_model *model, const odl_uncertainty *uncertainty,
                               bool by_parameters, odl_arena *arena) {
    const size_t outputs = model->columns.state_count, n = model->graph.states;
    odl_sensing s = {.model = model,
                     .uncertainty = uncertainty,
                     .results = outputs,
                     .stride = by_parameters ? odl_varied_stride(uncertainty->varied) : 0,
                     .formulas = ODL_NEW(arena, size_t, outputs)};
    for (size_t i = 0; s.formulas && i < outputs; i++)
        s.formulas[i] = uncertainty->sensors[i].formula != SIZE_MAX ? s.results++ : SIZE_MAX;
    s.values = ODL_NEW(arena, double, s.results);
    s.by_state = ODL_NEW(arena, double, odl_padded(s.results * n));
    s.by_parameter = ODL_NEW(arena, double, (s.results * s.stride));
    if (model->outputs.count == 0 && s.results == outputs) {
        for (size_t i = 0; s.by_state && i < outputs; i++)
            s.by_state[i * n + i] = 1;
        return s;
    }
    odl_graph *graph = ODL_NEW(arena, odl_graph, 1);
    if (!graph)
        return s;
    const odl_function all = odl_outputs_and_formulas(model, uncertainty, graph, arena);
    s.probe = odl_probe_create(graph, all, model->parameters, arena);
    if (by_parameters && uncertainty->varied > 0)
        s.by_all = ODL_NEW(arena, double, (s.results + 1) * odl_padded(graph->parameters + 1));
    return s;
}

void odl_sense(const odl_sensing *s, const double *state, const odl_signal *signal, double time,
               bool with_derivatives) {
    if (!s->probe.field) {
        odl_copy(s->values, state, s->results);
        return;
    }
    const size_t all = odl_padded(s->model->graph.parameters + 1);
    odl_probe_place(&s->probe, state, signal, time);
    odl_probe_evaluate(&s->probe,
                       with_derivatives ? &(odl_jacobians){s->by_state, s->by_all, all} : NULL);
    odl_copy(s->values, s->probe.results, s->results);
    for (size_t r = 0; with_derivatives && s->by_all && r < s->results; r++)
        odl_copy(s->by_parameter + r * s->stride,
                 s->by_all + r * all + s->uncertainty->first_varied, s->uncertainty->varied);
}

double odl_sensed_deviation(const odl_sensing *s, size_t output, double level, double measured) {
    const double predicted = s->values[output];
    if (s->formulas[output] != SIZE_MAX)
        level *= fabs(s->values[s->formulas[output]]);
    return odl_sensor_deviation(level, s->uncertainty->sensors[output].power,
                                s->model->records[output].scale, predicted,
                                isnan(measured) ? predicted : measured);
}
