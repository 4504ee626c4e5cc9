#include "predict/step.h"

#include "base/error.h"

/* Jitter in the times of breaks moves the effective step by less than this share. */
static const double SAME_STEP = 0.02;

bool odl_inputs_change_step(const odl_run *segments) {
    const odl_model *model = segments->model;
    const double here =
        odl_effective_step(segments->trajectories, segments->count, model->solver.step);
    return model->effective_step > 0 && odl_run_span(segments) > 0 &&
           fabs(here / model->effective_step - 1) > SAME_STEP;
}

/* The signal that holds each input's mean over each step of a grid from 0 to `last`. */
static const odl_signal *coarsen(const odl_signal *signal, double step, double last,
                                 odl_arena *arena) {
    const size_t rows = (size_t)(last / step) + 1, inputs = signal->inputs;
    double *times = ODL_NEW(arena, double, rows), *means = ODL_NEW(arena, double, (rows * inputs));
    if (arena->failed)
        return NULL;
    for (size_t r = 0; r < rows; r++) {
        times[r] = (double)r * step;
        const double end = times[r] + step;
        double from = times[r];
        for (size_t piece = odl_signal_piece_at(signal, from); from < end; piece++) {
            const double to = fmin(end, signal->starts[piece + 1]);
            for (size_t i = 0; i < inputs; i++)
                means[r * inputs + i] +=
                    odl_signal_value(signal, piece, i, (from + to) / 2) * (to - from) / step;
            from = to;
        }
    }
    return odl_signal_create(&(odl_samples){rows, inputs, 0, times, means, ODL_HOLD_ZERO}, arena);
}

static odl_status make_room_for_step(const odl_run *segments, double step, odl_arena *arena,
                                     odl_error *error) {
    for (size_t first = 0, end = 0; first < segments->count; first = end) {
        const odl_signal *signal = segments->trajectories[first].signal;
        while (end < segments->count && segments->trajectories[end].signal == signal)
            end++;
        const odl_trajectory *latest = &segments->trajectories[end - 1];
        /* A dose has no mean, and cuts the steps whatever is done. */
        if (!signal->jumps)
            signal = coarsen(signal, step, latest->times[latest->count - 1], arena);
        for (size_t k = first; k < end; k++)
            segments->trajectories[k].signal = signal;
    }
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

odl_status odl_restore_step(const odl_run *segments, odl_arena *arena, odl_solver *solver,
                            odl_error *error) {
    const double step = segments->model->effective_step;
    *solver = segments->model->solver;
    solver->step = step;
    if (odl_effective_step(segments->trajectories, segments->count, step) >= (1 - SAME_STEP) * step)
        return ODL_OK;
    return make_room_for_step(segments, step, arena, error);
}
