#include "model/uncertainty.h"

#include "base/error.h"
#include "model/of_equations.h"
#include "portable/likeliest.h"

odl_uncertainty *odl_uncertainty_create(const odl_model *model, size_t first_varied, size_t varied,
                                        odl_arena *arena) {
    const size_t outputs = model->columns.state_count, n = model->graph.states;
    const size_t estimates = odl_estimate_count(model->equations);
    const odl_uncertainty made = {.sensors = ODL_NEW(arena, odl_sensor, outputs),
                                  .process = ODL_NEW(arena, double, n),
                                  .interval = model->time_scale,
                                  .freedom = INFINITY,
                                  .first_varied = first_varied,
                                  .varied = varied,
                                  .root =
                                      ODL_NEW(arena, double, (varied * odl_varied_stride(varied))),
                                  .draws = ODL_NEW(arena, double, (varied * ODL_DOUBT_DRAWS)),
                                  .speeds = ODL_NEW(arena, double, n),
                                  .intervals = ODL_NEW(arena, odl_interval, estimates)};
    if (arena->failed)
        return NULL;
    for (size_t i = 0; i < outputs; i++)
        made.sensors[i] =
            (odl_sensor){.formula = SIZE_MAX, .level = 1, .stretch = 1, .whole_level = 1};
    for (size_t k = 0; k < estimates; k++)
        made.intervals[k] = odl_unknown_interval();
    odl_fill(made.speeds, 1, n);
    return odl_arena_copy(arena, &made, 1, sizeof made);
}

odl_status odl_model_set_uncertainty(odl_model *model, const odl_uncertainty *from,
                                     odl_error *error) {
    const size_t n = model->graph.states, estimates = odl_estimate_count(model->equations);
    odl_arena *arena = &model->arena;
    odl_uncertainty copy = *from;
    copy.sensors =
        odl_arena_copy(arena, from->sensors, model->columns.state_count, sizeof *copy.sensors);
    copy.process = odl_arena_copy(arena, from->process, n, sizeof(double));
    copy.draws = odl_arena_copy(arena, from->draws, from->varied * ODL_DOUBT_DRAWS, sizeof(double));
    copy.axes = from->axes ? odl_arena_copy(arena, from->axes, n * n, sizeof(double)) : NULL;
    copy.speeds = odl_arena_copy(arena, from->speeds, n, sizeof(double));
    copy.root = odl_arena_copy(arena, from->root, from->varied * odl_varied_stride(from->varied),
                               sizeof(double));
    copy.intervals = odl_arena_copy(arena, from->intervals, estimates, sizeof *copy.intervals);
    for (size_t k = 0; !arena->failed && k < estimates; k++)
        copy.intervals[k].combination = odl_arena_copy_text(arena, from->intervals[k].combination);
    model->uncertainty = arena->failed ? NULL : odl_arena_copy(arena, &copy, 1, sizeof copy);
    return model->uncertainty ? ODL_OK : ODL_OUT_OF_MEMORY(error);
}

/* An imported model takes its measurements at their word. In any other, the process adds as much
 * in a row as the sensors do, for the outputs' spreads. */
const odl_uncertainty *odl_model_noise(const odl_model *model, odl_arena *arena) {
    if (model->uncertainty)
        return model->uncertainty;
    odl_uncertainty *guess = odl_uncertainty_create(model, 0, 0, arena);
    const size_t outputs = model->columns.state_count, n = model->graph.states;
    if (!guess)
        return NULL;
    double share = 0;
    for (size_t i = 0; i < outputs; i++) {
        const double noise = model->saw_data ? model->records[i].noise : 0;
        guess->sensors[i].level = fmax(noise, ODL_EXACT_NOISE);
        share += odl_square(model->saw_data ? guess->sensors[i].level : 1) / (double)outputs;
    }
    const double given = fmax(model->columns.interval, model->columns.dt);
    guess->interval = given > 0 ? given : model->solver.step > 0 ? model->solver.step : 1;
    for (size_t i = 0; i < n; i++)
        guess->process[i] = share * model->prior_covariance[i * n + i] / guess->interval;
    return guess;
}

odl_function odl_outputs_and_formulas(const odl_model *model, const odl_uncertainty *uncertainty,
                                      odl_graph *graph, odl_arena *arena) {
    const size_t outputs = model->columns.state_count;
    odl_function all = odl_function_create(2 * outputs, arena);
    *graph = odl_graph_copy(&model->graph, arena);
    if (arena->failed)
        return (odl_function){0};
    all.count = outputs;
    for (size_t i = 0; i < outputs; i++) {
        all.nodes[i] =
            model->outputs.count > 0 ? model->outputs.nodes[i] : odl_graph_state(graph, i, arena);
        if (uncertainty->sensors[i].formula != SIZE_MAX)
            all.nodes[all.count++] = uncertainty->sensors[i].formula;
    }
    return all;
}
