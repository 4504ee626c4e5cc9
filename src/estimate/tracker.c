#include "estimate/tracker.h"

#include "base/matrix.h"
#include "estimate/from_outputs.h"
#include "portable/noise.h"

/* A deviation that decays without end would turn subnormal, which is slow. */
static const double NO_VARIANCE = 1e-100;

odl_tracker odl_tracker_create(size_t states, size_t offsets, size_t stride, odl_arena *arena) {
    const size_t size = states + offsets;
    return (odl_tracker){.filter = {states, ODL_NEW(arena, double, size),
                                    ODL_NEW(arena, double, (size * size)),
                                    ODL_NEW(arena, double, odl_kalman_scratch(size, size)), 0},
                         .room = size,
                         .stride = stride,
                         .sensitivities = ODL_NEW(arena, double, (size * stride)),
                         .derivatives = ODL_NEW(arena, double, stride),
                         .gain = ODL_NEW(arena, double, odl_padded(size)),
                         .next = ODL_NEW(arena, double, (size * stride)),
                         .process_root = ODL_NEW(arena, double, (states * states)),
                         .kernels = odl_kernels_in_use()->arrays};
}

odl_tracker odl_tracker_create_calm(size_t states, size_t stride, odl_arena *arena) {
    odl_tracker t = odl_tracker_create(states, 0, stride, arena);
    t.width = odl_varied_stride(states - 1);
    t.sources = ODL_NEW(arena, double, (states * t.width));
    t.next_sources = ODL_NEW(arena, double, (states * t.width));
    t.transposed = ODL_NEW(arena, double, (states * t.width));
    t.seen = ODL_NEW(arena, double, states);
    return t;
}

void odl_tracker_begin(odl_tracker *t, const double *root) {
    const size_t n = t->filter.states;
    t->filter.offsets = 0;
    odl_fill(t->filter.mean, 0, n);
    odl_copy(t->filter.root, root, n * n);
    for (size_t r = 0; t->sources && r < n; r++)
        odl_copy(t->sources + r * t->width, root + r * n, n);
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

/* c [rows][columns] += a [rows][depth] b [depth][columns], where a's rows lie `apart`. */
static void multiply_add(const odl_tracker *t, double *c, size_t rows, size_t columns,
                         const double *a, size_t apart, const double *b, size_t depth) {
    t->kernels->multiply_add(&(odl_matrix_product){.rows = rows,
                                                   .columns = columns,
                                                   .depth = depth,
                                                   .a = a,
                                                   .a_row_stride = apart,
                                                   .a_depth_stride = 1,
                                                   .b = b,
                                                   .b_stride = columns,
                                                   .c = c,
                                                   .c_stride = columns});
}

/* to [rows][columns] -= factor column row */
static void subtract_outer(const odl_tracker *t, double *to, size_t rows, size_t columns,
                           double factor, const double *column, const double *row) {
    double *scaled = t->filter.scratch;
    for (size_t i = 0; i < rows; i++)
        scaled[i] = -factor * column[i];
    multiply_add(t, to, rows, columns, scaled, 1, row, 1);
}

static void advance_sources(odl_tracker *t, const double *transition) {
    const size_t n = t->filter.states, width = t->width;
    double *earlier = t->sources;
    for (size_t r = 0; r < n; r++)
        for (size_t c = 0; c < n; c++)
            t->transposed[r * width + c] = transition[c * n + r];
    odl_fill(t->next_sources, 0, n * width);
    multiply_add(t, t->next_sources, n, width, earlier, width, t->transposed, n);
    t->sources = t->next_sources;
    t->next_sources = earlier;
    t->is_certain = t->kernels->dot(t->sources, t->sources, n * width) < NO_VARIANCE;
}

void odl_tracker_advance(odl_tracker *t, const odl_waypoint *point, const double *process) {
    const size_t n = t->filter.states;
    if (t->stride > 0) {
        double *earlier = t->sensitivities;
        odl_copy(t->next, point->forcing, n * t->stride);
        multiply_add(t, t->next, n, t->stride, point->transition, n, earlier, n);
        odl_copy(t->next + n * t->stride, earlier + n * t->stride, (t->room - n) * t->stride);
        t->sensitivities = t->next;
        t->next = earlier;
    }
    if (t->is_certain && !process)
        return;
    for (size_t i = 0; i < n; i++)
        t->gain[i] = odl_dot(point->transition + i * n, t->filter.mean, n);
    odl_copy(t->filter.mean, t->gain, n);
    if (t->sources) {
        advance_sources(t, point->transition);
        return;
    }
    if (process)
        odl_process_root(process, t->axes, point->transition, n, point->elapsed, t->filter.scratch,
                         t->process_root);
    odl_kalman_predict(&t->filter, point->transition, t->process_root, process ? n : 0);
    if (process && t->adaptation)
        odl_kalman_disturb(&t->filter, t->adaptation, point->elapsed);
    t->is_certain =
        t->filter.offsets == 0 && odl_dot(t->filter.root, t->filter.root, n * n) < NO_VARIANCE;
}

static void differentiate(const odl_tracker *t, const odl_sensing *sensing, odl_sight sight) {
    if (t->stride == 0)
        return;
    odl_copy(t->derivatives, sensing->by_parameter + sight.output * t->stride, t->stride);
    multiply_add(t, t->derivatives, 1, t->stride, sight.row + sight.first, 0,
                 t->sensitivities + sight.first * t->stride, sight.end - sight.first);
    if (t->filter.offsets > 0)
        odl_add_scaled(t->derivatives, 1,
                       t->sensitivities + (t->filter.states + sight.output) * t->stride, t->stride);
}

/* Sets `seen`, and returns the variance. */
static double look_at_sources(const odl_tracker *t, odl_sight sight) {
    const size_t n = t->filter.states;
    for (size_t r = 0; r < n; r++)
        t->seen[r] = odl_kalman_effect(&t->filter, t->sources + r * t->width, sight);
    return odl_dot(t->seen, t->seen, n);
}

/* Potter's update of the root U. With a = `seen` and the spread s, the gain is k = U'a / s^2, and U
 * loses a k' s / (s + noise). The gain starts as zero. */
static double absorb_in_sources(const odl_tracker *t, odl_sight sight, double noise) {
    const size_t n = t->filter.states;
    const double variance = look_at_sources(t, sight) + noise * noise, spread = sqrt(variance);
    multiply_add(t, t->gain, 1, t->width, t->seen, 0, t->sources, n);
    for (size_t i = 0; i < n; i++)
        t->gain[i] /= variance;
    subtract_outer(t, t->sources, n, t->width, spread / (spread + noise), t->seen, t->gain);
    return spread;
}

double odl_tracker_look(const odl_tracker *t, const odl_sensing *sensing, size_t result) {
    const odl_sight sight = odl_sight_of(sensing->by_state, t->filter.states, result);
    differentiate(t, sensing, sight);
    if (t->is_certain)
        return 0;
    return t->sources ? look_at_sources(t, sight) : odl_kalman_variance(&t->filter, sight);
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
    innovation.spread = t->sources ? absorb_in_sources(t, sight, deviation)
                                   : odl_kalman_absorb(&t->filter, sight, deviation, t->gain);
    odl_add_scaled(t->filter.mean, innovation.value, t->gain, size);
    if (t->stride > 0)
        subtract_outer(t, t->sensitivities, size, t->stride, 1, t->gain, t->derivatives);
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
