#include "estimate/tracker.h"

#include "base/matrix.h"
#include "estimate/from_outputs.h"
#include "portable/noise.h"

enum { STRIP = 32 }; /* columns, which fill the widest kernel's registers */

odl_tracker odl_tracker_create(size_t states, size_t offsets, size_t stride, odl_arena *arena) {
    const size_t size = states + offsets;
    return (odl_tracker){.filter = {states, ODL_NEW(arena, double, size),
                                    ODL_NEW(arena, double, (size * size)),
                                    ODL_NEW(arena, double, odl_kalman_scratch(size, size)), 0},
                         .room = size,
                         .stride = stride,
                         .sensitivities = ODL_NEW(arena, double, (size * stride)),
                         .derivatives = ODL_NEW(arena, double, stride),
                         .gain = ODL_NEW(arena, double, size),
                         .next = ODL_NEW(arena, double, (size * stride)),
                         .process_root = ODL_NEW(arena, double, (states * states)),
                         .kernels = odl_kernels_in_use()->arrays};
}

void odl_tracker_begin(odl_tracker *t, const double *root) {
    const size_t n = t->filter.states;
    t->filter.offsets = 0;
    odl_fill(t->filter.mean, 0, n);
    odl_copy(t->filter.root, root, n * n);
    odl_fill(t->sensitivities, 0, t->room * t->stride);
    t->is_certain = false;
}

void odl_tracker_fork(odl_tracker *t, const odl_tracker *from) {
    const size_t size = odl_kalman_size(&from->filter);
    t->filter.offsets = from->filter.offsets;
    odl_fill(t->filter.mean, 0, size);
    odl_copy(t->filter.root, from->filter.root, size * size);
    odl_copy(t->sensitivities, from->sensitivities, size * t->stride);
    t->is_certain = false;
}

/* to [rows][stride] = base + factors [rows][states] sensitivities, where only the factors of the
 * states [first, end) are not zero. */
static void chain(const odl_tracker *t, const double *base, const double *factors, size_t rows,
                  size_t first, size_t end, double *to) {
    odl_copy(to, base, rows * t->stride);
    t->kernels->multiply_add(&(odl_matrix_product){.rows = rows,
                                                   .columns = t->stride,
                                                   .depth = end - first,
                                                   .a = factors + first,
                                                   .a_row_stride = t->filter.states,
                                                   .a_depth_stride = 1,
                                                   .b = t->sensitivities + first * t->stride,
                                                   .b_stride = t->stride,
                                                   .c = to,
                                                   .c_stride = t->stride});
}

void odl_tracker_advance(odl_tracker *t, const odl_waypoint *point, const double *process) {
    const size_t n = t->filter.states;
    if (t->stride > 0) {
        double *earlier = t->sensitivities;
        chain(t, point->forcing, point->transition, n, 0, n, t->next);
        odl_copy(t->next + n * t->stride, earlier + n * t->stride, (t->room - n) * t->stride);
        t->sensitivities = t->next;
        t->next = earlier;
    }
    if (t->is_certain && !process)
        return;
    for (size_t i = 0; i < n; i++)
        t->gain[i] = odl_dot(point->transition + i * n, t->filter.mean, n);
    odl_copy(t->filter.mean, t->gain, n);
    if (process)
        odl_process_root(process, t->axes, point->transition, n, point->elapsed, t->filter.scratch,
                         t->process_root);
    odl_kalman_predict(&t->filter, point->transition, t->process_root, process ? n : 0);
    if (process && t->adaptation)
        odl_kalman_disturb(&t->filter, t->adaptation, point->elapsed);
    /* A deviation that decays without end would turn subnormal, which is slow. */
    t->is_certain =
        t->filter.offsets == 0 && odl_dot(t->filter.root, t->filter.root, n * n) < 1e-100;
}

static void differentiate(const odl_tracker *t, const odl_sensing *sensing, odl_sight sight) {
    if (t->stride == 0)
        return;
    chain(t, sensing->by_parameter + sight.output * t->stride, sight.row, 1, sight.first, sight.end,
          t->derivatives);
    if (t->filter.offsets > 0)
        odl_add_scaled(t->derivatives, 1,
                       t->sensitivities + (t->filter.states + sight.output) * t->stride, t->stride);
}

double odl_tracker_look(const odl_tracker *t, const odl_sensing *sensing, size_t result) {
    const odl_sight sight = odl_sight_of(sensing->by_state, t->filter.states, result);
    differentiate(t, sensing, sight);
    return t->is_certain ? 0 : odl_kalman_variance(&t->filter, sight);
}

odl_innovation odl_tracker_absorb(odl_tracker *t, const odl_sensing *sensing, size_t result,
                                  double residual, double deviation) {
    const size_t size = odl_kalman_size(&t->filter);
    const odl_sight sight = odl_sight_of(sensing->by_state, t->filter.states, result);
    odl_innovation innovation = {residual - odl_kalman_effect(&t->filter, t->filter.mean, sight),
                                 deviation};
    differentiate(t, sensing, sight);
    odl_fill(t->gain, 0, size);
    if (t->is_certain)
        return innovation;
    innovation.spread = odl_kalman_absorb(&t->filter, sight, deviation, t->gain);
    odl_add_scaled(t->filter.mean, innovation.value, t->gain, size);
    for (size_t i = 0; t->stride > 0 && i < size; i++) {
        double *own = t->sensitivities + i * t->stride;
        t->kernels->add_scaled(own, own, -t->gain[i], t->derivatives, t->stride);
    }
    return innovation;
}

double *odl_start_root(const odl_model *model, bool at_opening, odl_arena *arena) {
    const size_t n = model->graph.states;
    const bool knows_hidden = at_opening && model->warmup == 1 && !model->equations;
    double *root = odl_matrix_transpose(odl_prior_root(model, arena), n, n, arena);
    for (size_t cell = 0; root && knows_hidden && cell < n * n; cell++)
        root[cell] *= cell % n < model->columns.state_count;
    return root;
}

odl_adaptation odl_adaptation_create(const odl_model *model, odl_arena *arena) {
    const size_t m = model->columns.state_count, size = model->graph.states + m;
    return (odl_adaptation){odl_start_root(model, false, arena),
                            ODL_NEW(arena, odl_track_record, m), ODL_NEW(arena, double, size),
                            ODL_NEW(arena, double, size)};
}

void odl_adaptation_reset(const odl_adaptation *adaptation, const odl_model *model) {
    odl_fill(adaptation->rates, 0, model->graph.states + model->columns.state_count);
    for (size_t i = 0; i < model->columns.state_count; i++)
        adaptation->records[i] = (odl_track_record){0};
}

/* A strip of the root's columns is zero below its own last one. */
void odl_variances_under(const odl_array_kernels *kernels, const double *root, size_t varied,
                         const double *derivatives, size_t count, double *scratch,
                         double *variances) {
    const size_t stride = odl_varied_stride(varied);
    odl_fill(scratch, 0, count * stride);
    for (size_t first = 0; first < stride; first += STRIP)
        kernels->multiply_add(&(odl_matrix_product){.rows = count,
                                                    .columns = odl_min(STRIP, stride - first),
                                                    .depth = odl_min(first + STRIP, varied),
                                                    .a = derivatives,
                                                    .a_row_stride = stride,
                                                    .a_depth_stride = 1,
                                                    .b = root + first,
                                                    .b_stride = stride,
                                                    .c = scratch + first,
                                                    .c_stride = stride});
    for (size_t k = 0; k < count; k++)
        variances[k] = odl_dot(scratch + k * stride, scratch + k * stride, varied);
}
