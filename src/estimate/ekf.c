#include "estimate/ekf.h"

#include "base/error.h"
#include "base/lu.h"
#include "estimate/tracker.h"
#include "portable/noise.h"

enum { TAPE_BYTES = 1 << 20 };

odl_status odl_ekf_create(const odl_model *model, const odl_uncertainty *noise,
                          const odl_scaled *scaled, odl_solver solver, odl_arena *arena,
                          odl_ekf *ekf, odl_error *error) {
    const size_t n = model->graph.states, m = scaled->measured;
    if (!noise)
        return ODL_OUT_OF_MEMORY(error);
    *ekf = (odl_ekf){.filter = odl_tracker_create(n, odl_room_for_offsets(m), 0, arena).filter,
                     .scaled = scaled,
                     .sensing = odl_sensing_create(model, noise, false, arena),
                     .clock.step = solver.step,
                     .adaptation = odl_adaptation_create(model, arena),
                     .adapts = true,
                     .side = {n, ODL_NEW(arena, double, (n * n)), ODL_NEW(arena, size_t, n)},
                     .state = ODL_NEW(arena, double, n),
                     .end = ODL_NEW(arena, double, n),
                     .shift = ODL_NEW(arena, double, n + m),
                     .jacobian = ODL_NEW(arena, double, (n * n)),
                     .transition = ODL_NEW(arena, double, (n * n)),
                     .noise = ODL_NEW(arena, double, (n * n)),
                     .residuals = ODL_NEW(arena, double, m),
                     .deviations = ODL_NEW(arena, double, m),
                     .gains = ODL_NEW(arena, double, (m * (n + odl_room_for_offsets(m)))),
                     .innovations = ODL_NEW(arena, odl_innovation, m)};
    odl_system system = odl_model_system(model, ODL_F64, false, arena);
    system.outputs = NULL;
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    if (solver.adams_order > 0) {
        solver = (odl_solver){.method = "rk4", .step = solver.step};
        ODL_TRY(odl_solver_resolve(&solver, 0, error));
    }
    const odl_driver_options options = {solver, ODL_START_TANGENTS, .batch = 1, .threads = 1,
                                        .tape_bytes = TAPE_BYTES};
    return odl_driver_create(&system, &options, arena, &ekf->driver, error);
}

void odl_ekf_open(odl_ekf *ekf, size_t series, size_t row, const double *start) {
    const size_t n = ekf->filter.states;
    ekf->series = series;
    ekf->first_row = ekf->row = row;
    ekf->is_beside = false;
    ekf->filter.offsets = 0;
    odl_fill(ekf->filter.mean, 0, n + odl_room_for_offsets(ekf->scaled->measured));
    ekf->node = odl_scaled_trajectory(ekf->scaled, (odl_row_range){series, row, row + 1});
    ekf->node.start = ekf->state;
    ekf->clock =
        odl_clock_start(ekf->node.signal, ekf->clock.step, ekf->node.origin, ekf->node.start_time);
    odl_copy(ekf->state, start, n);
    odl_copy(ekf->filter.root, ekf->adaptation.shape, n * n);
    odl_adaptation_reset(&ekf->adaptation, ekf->sensing.model);
}

/* The last end of a step by `time`. A filter that runs live does not know yet that its inputs will
 * change at that time, so a step that would be cut there is still under way. */
static double node_before(odl_clock *clock, double time) {
    if (clock->step == 0)
        return time;
    const double slack = odl_clock_slack_at(clock, time);
    while (odl_clock_step_end(clock) <= time + (odl_clock_step_is_cut(clock) ? -slack : slack))
        odl_clock_advance(clock, odl_clock_step_end(clock));
    return clock->time >= time - slack ? time : clock->time;
}

static void keep_jacobian(void *context, const odl_tangent *tangent) {
    const odl_ekf *ekf = context;
    const size_t n = ekf->filter.states, stride = odl_driver_tangent_stride(ekf->driver);
    for (size_t i = 0; i < n; i++)
        odl_copy(ekf->jacobian + i * n, tangent->state_rows + i * stride, n);
}

/* From the node to `time`, into `end` and `jacobian`. */
static odl_status solve_to(odl_ekf *ekf, double time, bool in_one_step, odl_error *error) {
    odl_trajectory hop = ekf->node;
    hop.times = &time;
    hop.grid = in_one_step ? &time : NULL;
    hop.states = ekf->end;
    return odl_driver_tangents(ekf->driver, &hop, 1, keep_jacobian, ekf, error);
}

/* The transition so far is from the row before to the new node. */
static odl_status step_aside(odl_ekf *ekf, double time, odl_error *error) {
    const size_t n = ekf->filter.states;
    ODL_TRY(solve_to(ekf, time, true, error));
    odl_multiply(ekf->noise, ekf->jacobian, ekf->transition, n);
    odl_copy(ekf->transition, ekf->noise, n * n);
    odl_copy(ekf->side.matrix, ekf->jacobian, n * n);
    ekf->is_beside = odl_lu_factor(&ekf->side);
    return ODL_OK;
}

static odl_status advance(odl_ekf *ekf, double time, double elapsed, odl_error *error) {
    const size_t n = ekf->filter.states;
    const double node = node_before(&ekf->clock, time);
    ODL_TRY(solve_to(ekf, node, false, error));
    odl_copy(ekf->transition, ekf->jacobian, n * n);
    for (size_t i = 0; ekf->is_beside && i < n; i++)
        odl_lu_solve_transposed(&ekf->side, ekf->transition + i * n);
    odl_copy(ekf->state, ekf->end, n);
    ekf->node.start_time = node;
    ekf->node.opens_series = ekf->is_beside = false;
    if (node < time)
        ODL_TRY(step_aside(ekf, time, error));
    const odl_uncertainty *known = ekf->sensing.uncertainty;
    odl_process_root(known->process, known->axes, ekf->transition, n, elapsed, ekf->filter.scratch,
                     ekf->noise);
    odl_kalman_predict(&ekf->filter, ekf->transition, ekf->noise, n);
    odl_kalman_disturb(&ekf->filter, &ekf->adaptation, elapsed);
    return ODL_OK;
}

static void correct(odl_ekf *ekf, double time, const double *measured) {
    const odl_sensing *sensing = &ekf->sensing;
    const size_t n = ekf->filter.states, m = ekf->scaled->measured;
    odl_sense(sensing, ekf->end, ekf->node.signal, time, true);
    for (size_t i = 0; i < m; i++) {
        ekf->deviations[i] =
            odl_sensed_deviation(sensing, i, sensing->uncertainty->sensors[i].level, measured[i]);
        const bool is_of_use =
            odl_all_finite(sensing->by_state + i * n, n) &&
            isfinite(odl_square(measured[i] - sensing->values[i]) + ekf->deviations[i]);
        ekf->residuals[i] =
            is_of_use ? measured[i] - sensing->values[i] - odl_kalman_offset(&ekf->filter, i) : NAN;
    }
    odl_kalman change = ekf->filter;
    change.mean = ekf->shift;
    odl_fill(ekf->shift, 0, odl_kalman_size(&change));
    const odl_kalman_reading reading = {m, sensing->by_state, ekf->residuals, ekf->deviations};
    if (ekf->adapts)
        odl_kalman_adapt(&change, &ekf->adaptation, time, &reading, ekf->deviations);
    odl_kalman_update(&change, &reading, ekf->innovations, ekf->gains);
    odl_copy(ekf->filter.mean, ekf->end, n);
    ekf->filter.offsets = change.offsets;
    odl_add_scaled(ekf->filter.mean, 1, ekf->shift, odl_kalman_size(&change));
    if (ekf->is_beside)
        odl_lu_solve(&ekf->side, ekf->shift);
    odl_add_scaled(ekf->state, 1, ekf->shift, n);
}

odl_status odl_ekf_step(odl_ekf *ekf, odl_error *error) {
    const odl_scaled_series *series = &ekf->scaled->series[ekf->series];
    const size_t row = ekf->row++;
    const double *times = series->source->times;
    const double before = row > ekf->first_row ? times[row - 1] : ekf->node.start_time;
    if (ekf->node.opens_series && before < times[row])
        ODL_TRY(advance(ekf, before, 0, error));
    ekf->elapsed = times[row] - before;
    ODL_TRY(advance(ekf, times[row], ekf->elapsed, error));
    correct(ekf, times[row], odl_scaled_row(ekf->scaled, ekf->series, row));
    return ODL_OK;
}

odl_correction odl_ekf_correction(const odl_ekf *ekf, size_t output) {
    const double now = ekf->scaled->series[ekf->series].source->times[ekf->row - 1];
    return odl_correction_of(&ekf->adaptation.records[output], now,
                             odl_kalman_offset(&ekf->filter, output));
}
