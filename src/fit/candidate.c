#include "fit/candidate.h"

#include "base/error.h"
#include "fit/tuning.h"

void odl_curve_add(odl_curve *curve, double loss) {
    curve->stride = odl_max(curve->stride, 1);
    if (curve->seen++ % curve->stride != 0)
        return;
    if (curve->count == ODL_LOSS_CURVE_POINTS) {
        curve->count /= 2;
        curve->stride *= 2;
        for (size_t i = 0; i < curve->count; i++)
            curve->points[i] = curve->points[2 * i];
    }
    curve->points[curve->count++] = loss;
}

void odl_candidate_release(odl_candidate *candidate) {
    odl_model_free(candidate->model);
    odl_arena_release(&candidate->arena);
    *candidate = (odl_candidate){0};
}

void odl_candidate_move(odl_candidate *from, odl_candidate *candidate) {
    odl_candidate_release(candidate);
    *candidate = *from;
    *from = (odl_candidate){0};
}

/* Gives a candidate that has its model all the rest. */
static odl_status equip(const odl_training *training, odl_candidate *candidate, odl_error *error) {
    const odl_model *model = candidate->model;
    candidate->training = training;
    candidate->scaled = training->scaled;
    if (odl_model_longest_delay(model) > 0)
        ODL_TRY(
            odl_scaled_create(model, training->data, &candidate->arena, &candidate->scaled, error));
    candidate->state_estimates =
        ODL_NEW(&candidate->arena, double, (training->scaled.rows * model->graph.states));
    candidate->posterior = odl_posterior_create(&model->graph, training->scaled.measured,
                                                training->options->weight_decay, &candidate->arena);
    candidate->history = (odl_history){.longest_run = INFINITY,
                                       .window = training->window,
                                       .damping = ODL_FIRST_DAMPING,
                                       .misfit = NAN};
    return candidate->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

static odl_status create_model(const odl_training *training, const odl_dynamics *dynamics,
                               odl_model **made, odl_error *error) {
    const odl_model *blank = training->blank;
    ODL_TRY(odl_model_create(&blank->columns, dynamics, made, error));
    odl_model *model = *made;
    memcpy(model->records, blank->records,
           (blank->columns.state_count + blank->columns.input_count) * sizeof *blank->records);
    odl_model_copy_settings(blank, model);
    model->saw_data = true;
    model->start_rule = ODL_START_LIKELIEST;
    return ODL_OK;
}

odl_status odl_candidate_create(const odl_training *training, const odl_architecture *architecture,
                                const double *delays, odl_candidate *candidate, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_columns *columns = &training->blank->columns;
    odl_dynamics dynamics;
    odl_candidate_release(candidate);
    candidate->architecture = *architecture;
    ODL_TRY(odl_architecture_dynamics(architecture, columns->state_count, columns->input_count,
                                      &arena, &dynamics, error));
    ODL_TRY(create_model(training, &dynamics, &candidate->model, error));
    odl_model *model = candidate->model;
    for (size_t i = 0; i < columns->input_count; i++)
        model->records[columns->state_count + i].timing.delay = delays ? fmax(delays[i], 0) : 0;
    model->warmup =
        odl_training_warmup(training, architecture->states, odl_model_longest_delay(model));
    return equip(training, candidate, error);
}

odl_status odl_candidate_of_model(const odl_training *training, const odl_model *model,
                                  odl_candidate *candidate, odl_error *error) {
    const odl_dynamics dynamics = {model->graph, model->slope, model->outputs,
                                   model->start, model->jump,  model->precision};
    const size_t n = model->graph.states;
    odl_candidate_release(candidate);
    ODL_TRY(create_model(training, &dynamics, &candidate->model, error));
    odl_model_set_parameters(candidate->model, model->parameters);
    odl_copy(candidate->model->prior_mean, model->prior_mean, n);
    odl_copy(candidate->model->prior_covariance, model->prior_covariance, n * n);
    return equip(training, candidate, error);
}

odl_status odl_candidate_copy(const odl_training *training, const odl_candidate *from,
                              odl_candidate *candidate, odl_error *error) {
    odl_candidate_release(candidate);
    candidate->architecture = from->architecture;
    ODL_TRY(odl_model_copy(from->model, &candidate->model, error));
    ODL_TRY(equip(training, candidate, error));
    if (training == from->training)
        odl_copy(candidate->state_estimates, from->state_estimates,
                 training->scaled.rows * from->model->graph.states);
    odl_copy(candidate->posterior.output_weights, from->posterior.output_weights,
             from->posterior.size);
    candidate->posterior.evidence = from->posterior.evidence;
    candidate->history = from->history;
    return ODL_OK;
}

odl_status odl_candidate_with_gain(const odl_candidate *from, const odl_data *data, size_t first,
                                   size_t end, double gain, odl_candidate *candidate,
                                   odl_error *error) {
    ODL_TRY(odl_candidate_copy(from->training, from, candidate, error));
    odl_model *model = candidate->model;
    for (size_t i = first; i < end; i++)
        if (i != odl_columns_time_input(&model->columns))
            model->records[model->columns.state_count + i].scale *= gain > 0 ? 1 / gain : INFINITY;
    return odl_scaled_create(model, data, &candidate->arena, &candidate->scaled, error);
}

GChecksum *odl_candidate_digest(const odl_candidate *candidate) {
    const odl_model *model = candidate->model;
    const odl_history *history = &candidate->history;
    const odl_evidence *evidence = &candidate->posterior.evidence;
    GChecksum *digest = g_checksum_new(G_CHECKSUM_SHA256);
    odl_digest_solver(digest, &model->solver);
    for (size_t c = 0; c < model->columns.state_count + model->columns.input_count; c++)
        ODL_DIGEST_ALL(digest, double, model->records[c].offset, model->records[c].scale,
                       model->records[c].timing.delay);
    ODL_DIGEST_ALL(digest, uint64_t, model->graph.states, model->graph.node_count,
                   candidate->scaled.rows, candidate->training->cells, history->starts_alike,
                   history->integrator.kind, history->curve.seen, evidence->age);
    ODL_DIGEST_ALL(digest, double, model->time_scale, history->damping, evidence->unit,
                   evidence->caution, evidence->determined);
    odl_digest_bytes(digest, model->parameters, model->graph.parameters * sizeof(double));
    odl_digest_bytes(digest, candidate->posterior.output_weights,
                     candidate->posterior.size * sizeof(double));
    odl_digest_bytes(digest, history->curve.points, history->curve.count * sizeof(double));
    return digest;
}

void odl_inputs_at(const odl_scaled *scaled, size_t series, size_t row, double *inputs) {
    const odl_signal *signal = scaled->series[series].signal;
    const double time = scaled->series[series].source->times[row];
    const size_t piece = signal ? odl_signal_piece_at(signal, time) : 0;
    for (size_t i = 0; signal && i < signal->inputs; i++)
        inputs[i] = odl_signal_value(signal, piece, i, time);
}
