#include "fit/equations/survey.h"

#include "base/error.h"
#include "base/matrix.h"

enum { ROWS_FOR_RATES = 8 };

odl_survey odl_survey_take(const odl_candidate *candidate, size_t most_rows, odl_arena *arena) {
    const odl_graph *graph = &candidate->model->graph;
    const odl_scaled *scaled = &candidate->scaled;
    const size_t n = graph->states, count = odl_min(scaled->rows, most_rows);
    const odl_survey s = {candidate->model, count, ODL_NEW(arena, double, (count * n)),
                          ODL_NEW(arena, double, (count * graph->inputs))};
    for (size_t k = 0, series = 0; !arena->failed && k < count; k++) {
        const size_t row = k * scaled->rows / count;
        while (series + 1 < scaled->count && scaled->series[series + 1].source->first_row <= row)
            series++;
        odl_copy(s.states + k * n, candidate->state_estimates + row * n, n);
        odl_inputs_at(scaled, series, row - scaled->series[series].source->first_row,
                      s.inputs + k * graph->inputs);
    }
    return s;
}

void odl_survey_probe(const odl_survey *survey, const odl_probe *probe, size_t row,
                      const odl_jacobians *jacobians) {
    const odl_graph *graph = &survey->model->graph;
    odl_copy(probe->states, survey->states + row * graph->states, graph->states);
    odl_copy(probe->inputs, survey->inputs + row * graph->inputs, graph->inputs);
    odl_probe_evaluate(probe, jacobians);
}

odl_status odl_fastest_rate(const odl_candidate *candidate, double *rate, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_model *model = candidate->model;
    const size_t n = model->graph.states;
    const odl_survey survey = odl_survey_take(candidate, ROWS_FOR_RATES, &arena);
    const odl_probe probe =
        odl_probe_create(&model->graph, model->slope, model->parameters, &arena);
    double *jacobian = ODL_NEW(&arena, double, odl_padded(n * n));
    *rate = 0;
    for (size_t row = 0; !arena.failed && row < survey.count; row++) {
        odl_survey_probe(&survey, &probe, row, &(odl_jacobians){.by_state = jacobian});
        const odl_eigen found = odl_all_finite(jacobian, n * n)
                                    ? odl_matrix_eigen(jacobian, n, &arena)
                                    : (odl_eigen){0};
        for (size_t i = 0; i < n; i++)
            *rate = fmax(*rate, found.re ? hypot(found.re[i], found.im[i]) : INFINITY);
    }
    return arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
