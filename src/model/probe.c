#include "model/probe.h"

#include "system/graph_field.h"

odl_probe odl_probe_create(const odl_graph *graph, odl_function function, const double *parameters,
                           odl_arena *arena) {
    const odl_field *field = odl_graph_field(graph, function, ODL_F64, arena);
    if (!field)
        return (odl_probe){0};
    field->methods->set(field, parameters, 1);
    return (odl_probe){field,
                       field->methods->create_work(field, 1, arena),
                       ODL_NEW(arena, char, field->methods->saved_bytes(field, 1)),
                       ODL_NEW(arena, double, odl_padded(field->states)),
                       ODL_NEW(arena, double, odl_padded(field->inputs)),
                       ODL_NEW(arena, double, odl_padded(field->results))};
}

void odl_probe_place(const odl_probe *probe, const double *state, const odl_signal *signal,
                     double time) {
    const size_t piece = signal ? odl_signal_piece_at(signal, time) : 0;
    odl_copy(probe->states, state, probe->field->states);
    for (size_t i = 0; signal && i < signal->inputs; i++)
        probe->inputs[i] = odl_signal_value(signal, piece, i, time);
}

void odl_probe_evaluate(const odl_probe *probe, const odl_jacobians *jacobians) {
    const odl_field *field = probe->field;
    const odl_points at = {1, &(double){0}, probe->states, probe->inputs};
    field->methods->evaluate(field, probe->work, &at, probe->saved, probe->results);
    if (jacobians)
        field->methods->linearise(field, probe->work, 1, probe->saved, 0, jacobians);
}
