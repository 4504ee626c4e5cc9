#include "gap/step.h"

#include "base/error.h"

/* Jitter in the times of breaks moves the effective step by less than this share. */
static const double SAME_STEP = 0.02;

bool odl_inputs_change_step(const odl_run *legs) {
    const odl_model *model = legs->model;
    const double here = odl_effective_step(legs->trajectories, legs->count, model->solver.step);
    return model->effective_step > 0 && odl_run_span(legs) > 0 &&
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

static odl_status make_room_for_step(const odl_run *legs, double step, odl_arena *arena,
                                     odl_error *error) {
    for (size_t first = 0, end = 0; first < legs->count; first = end) {
        const odl_signal *signal = legs->trajectories[first].signal;
        while (end < legs->count && legs->trajectories[end].signal == signal)
            end++;
        const odl_trajectory *latest = &legs->trajectories[end - 1];
        signal = coarsen(signal, step, latest->times[latest->count - 1], arena);
        for (size_t k = first; k < end; k++)
            legs->trajectories[k].signal = signal;
    }
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

odl_status odl_restore_step(const odl_run *legs, odl_arena *arena, odl_solver *solver,
                            odl_error *error) {
    const double step = legs->model->effective_step;
    *solver = legs->model->solver;
    solver->step = step;
    if (odl_effective_step(legs->trajectories, legs->count, step) >= (1 - SAME_STEP) * step)
        return ODL_OK;
    return make_room_for_step(legs, step, arena, error);
}
