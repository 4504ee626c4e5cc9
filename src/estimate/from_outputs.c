#include "estimate/from_outputs.h"

#include "base/error.h"
#include "base/matrix.h"
#include "kernel/kernels.h"
#include "model/probe.h"
#include "portable/likeliest.h"

bool odl_start_needs_search(const odl_model *model) {
    return model->outputs.count > 0 ||
           (model->start_rule == ODL_START_LIKELIEST && odl_model_hidden_states(model) > 0);
}

double *odl_prior_root(const odl_model *model, odl_arena *arena) {
    const size_t n = model->graph.states;
    double *covariance = odl_arena_copy(arena, model->prior_covariance, n * n, sizeof(double));
    for (size_t i = 0; covariance && i < n; i++)
        covariance[i * n + i] += ODL_PRIOR_RIDGE;
    double *root = odl_matrix_cholesky(covariance, n, arena);
    if (root || !covariance)
        return root;
    /* It is no covariance, so take that of states which are scaled and unrelated. */
    for (size_t cell = 0; cell < n * n; cell++)
        covariance[cell] = cell % (n + 1) == 0;
    return covariance;
}

static odl_probe probe_outputs(const odl_model *model, odl_arena *arena) {
    return odl_probe_create(&model->graph, model->outputs, model->parameters, arena);
}

/* The outputs under the probe's inputs. `jacobian` may be NULL. */
static void map(void *context, const double *state, double *outputs, double *jacobian) {
    const odl_probe *p = context;
    odl_copy(p->states, state, p->field->states);
    odl_probe_evaluate(p, jacobian ? &(odl_jacobians){.by_state = jacobian} : NULL);
    odl_copy(outputs, p->results, p->field->results);
}

odl_status odl_outputs_of_state(const odl_model *model, const double *state, const double *inputs,
                                double *outputs, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_probe p = probe_outputs(model, &arena);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    if (p.field) {
        odl_copy(p.inputs, inputs, model->graph.inputs);
        map(&p, state, outputs, NULL);
    } else {
        odl_copy(outputs, state, model->columns.state_count);
    }
    return ODL_OK;
}

odl_status odl_start_from_outputs(const odl_run *run, const double *outputs, odl_error *error) {
    const odl_model *model = run->model;
    const size_t n = model->graph.states, m = model->columns.state_count;
    if (!odl_start_needs_search(model)) {
        odl_copy(run->starts, model->prior_mean, n);
        odl_copy(run->starts, outputs, m);
        return ODL_OK;
    }
    ODL_SCOPED_ARENA(arena);
    odl_probe p = probe_outputs(model, &arena);
    const odl_likeliest problem = {
        n, m, model->prior_mean, odl_prior_root(model, &arena), outputs, p.field ? map : NULL, &p};
    double *work = ODL_NEW(&arena, double, odl_padded(ODL_LIKELIEST_WORK(n, m)));
    if (arena.failed || !problem.root)
        return ODL_OUT_OF_MEMORY(error);
    const odl_signal *signal = run->trajectories[0].signal;
    for (size_t i = 0; p.field && i < model->graph.inputs; i++)
        p.inputs[i] = odl_signal_value(signal, odl_signal_piece_at(signal, 0), i, 0);
    odl_likeliest_find(&problem, work, run->starts);
    return ODL_OK;
}

odl_status odl_apply_starts(const odl_model *model, const double *inputs, double *state,
                            odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_probe probe =
        odl_probe_create(&model->graph, model->start, model->parameters, &arena);
    if (arena.failed || !probe.field)
        return arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
    odl_copy(probe.states, state, model->graph.states);
    odl_copy(probe.inputs, inputs, model->graph.inputs);
    odl_probe_evaluate(&probe, NULL);
    odl_copy(state, probe.results, model->graph.states);
    return ODL_OK;
}
