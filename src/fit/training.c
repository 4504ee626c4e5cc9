#include "fit/training.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/watch.h"

void odl_training_begin(odl_training *training) {
    training->began = odl_seconds();
    odl_training_enter(training, "training", 1);
}

void odl_training_enter(odl_training *training, const char *stage, double share) {
    const double limit = training->options.time_limit;
    training->stage = stage;
    training->deadline = limit > 0 ? training->began + share * limit : INFINITY;
    training->stopped =
        training->cancelled || (training->out_of_time && odl_seconds() > training->deadline);
}

void odl_training_release(odl_training *training) {
    odl_checkpoint_free(training->store);
    odl_model_free(training->blank);
    odl_arena_release(&training->arena);
}

bool odl_training_tick(odl_training *training, double loss, size_t done, size_t total) {
    const size_t iterations = ++training->iterations;
    const odl_progress progress = {training->stage, total > 0 ? done : iterations, total, loss};
    if (isfinite(training->deadline) && odl_seconds() > training->deadline)
        training->stopped = training->out_of_time = true;
    if (!odl_progress_report(progress))
        training->stopped = training->cancelled = true;
    return !training->stopped;
}

/* Long enough to see the hidden states act through noise, but a small part of a series. */
size_t odl_training_warmup(const odl_training *training, size_t hidden_states) {
    if (training->options.warmup > 0)
        return training->options.warmup;
    const size_t rows = training->typical_rows;
    const odl_model *init = training->options.init;
    if (init && init->saw_data)
        return odl_min(init->warmup, rows - 1);
    if (hidden_states == 0)
        return 1;
    const size_t fewest = 1 + odl_divide_up(hidden_states, training->scaled.measured);
    const size_t wanted = (size_t)odl_clamp(2 * training->rows_per_change, 10, 50);
    return odl_min(odl_max(fewest, odl_min(wanted, rows / 5)), rows - 1);
}

odl_solver odl_training_solver(const odl_model *model, size_t rows) {
    odl_solver solver = model->solver;
    if (solver.max_steps == 0)
        solver.max_steps = 20000 + 2000 * rows;
    return solver;
}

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

static odl_status allocate_state_estimates(const odl_training *training, odl_candidate *candidate,
                                           odl_error *error) {
    candidate->state_estimates = ODL_NEW(&candidate->arena, double,
                                         (training->scaled.rows * candidate->model->graph.states));
    return candidate->state_estimates ? ODL_OK : ODL_OUT_OF_MEMORY(error);
}

odl_status odl_candidate_create(const odl_training *training, size_t hidden_states,
                                const odl_network *network, odl_candidate *candidate,
                                odl_error *error) {
    const odl_model *blank = training->blank;
    odl_candidate_release(candidate);
    const odl_architecture architecture =
        odl_plain_architecture(&blank->columns, hidden_states, network);
    ODL_TRY(odl_architecture_model(&architecture, &blank->columns, &candidate->model, error));
    odl_model *model = candidate->model;
    memcpy(model->records, blank->records,
           (blank->columns.state_count + blank->columns.input_count) * sizeof *blank->records);
    model->time_scale = blank->time_scale;
    model->solver = blank->solver;
    model->hold = blank->hold;
    model->saw_data = true;
    model->warmup = odl_training_warmup(training, hidden_states);
    candidate->damping = 1e-2;
    return allocate_state_estimates(training, candidate, error);
}

odl_status odl_candidate_copy(const odl_training *training, const odl_candidate *from,
                              odl_candidate *candidate, odl_error *error) {
    odl_candidate_release(candidate);
    ODL_TRY(odl_model_copy(from->model, &candidate->model, error));
    ODL_TRY(allocate_state_estimates(training, candidate, error));
    odl_copy(candidate->state_estimates, from->state_estimates,
             training->scaled.rows * from->model->graph.states);
    candidate->damping = from->damping;
    candidate->smooth = from->smooth;
    candidate->curve = from->curve;
    if (from->prior_mean)
        candidate->prior_mean = odl_arena_copy(&candidate->arena, from->prior_mean,
                                               from->model->graph.calls[0].layout.linear.in *
                                                   from->model->graph.calls[0].layout.linear.out,
                                               sizeof(double));
    return candidate->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

GChecksum *odl_candidate_digest(const odl_candidate *candidate) {
    const odl_model *model = candidate->model;
    const odl_layout *layout = &model->graph.calls[0].layout;
    GChecksum *digest = g_checksum_new(G_CHECKSUM_SHA256);
    odl_digest_solver(digest, &model->solver);
    ODL_DIGEST_ALL(digest, uint64_t, layout->out, model->warmup, candidate->curve.seen);
    ODL_DIGEST_ALL(digest, double, model->time_scale, candidate->damping);
    odl_digest_bytes(digest, model->parameters, layout->parameters * sizeof(double));
    odl_digest_bytes(digest, candidate->curve.points, candidate->curve.count * sizeof(double));
    if (candidate->prior_mean)
        odl_digest_bytes(digest, candidate->prior_mean,
                         layout->linear.in * layout->linear.out * sizeof(double));
    return digest;
}
