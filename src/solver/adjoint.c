#include "solver/adjoint.h"

#include "base/error.h"
#include "base/numbers.h"
#include "system/augmented.h"

#include <float.h>

/* One trajectory on its way back. */
typedef struct way_back {
    const odl_trajectory *forward;
    const odl_signal *signal; /* mirrored */
    /* The adjoint is solved for in this unit, so that tolerances mean the same whatever the size of
     * the loss. */
    double unit;
    double end;                      /* of the segment in hand, mirrored */
    double *start, *arrival, *seeds; /* [augmented states] each; the last is its output adjoint */
} way_back;

struct odl_adjoint {
    odl_augmented_field augmented;
    odl_driver *driver;
    way_back *ways;           /* [batch] */
    odl_trajectory *segments; /* [batch], each from one output to the one before */
    double *segment_gradient; /* [parameters] */
};

odl_status odl_adjoint_create(const odl_system *system, const odl_driver_options *options,
                              odl_arena *arena, odl_adjoint **adjoint, odl_error *error) {
    if (system->outputs || system->start || system->jump)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "the continuous adjoint cannot train a model that has %s; use --gradient "
                        "exact",
                        system->outputs ? "an output map"
                        : system->start ? "a start map"
                                        : "jumps");
    const odl_field *field = system->slope;
    const odl_adjoint made = {.augmented = odl_augment(field),
                              .ways = ODL_NEW(arena, way_back, options->batch),
                              .segments = ODL_NEW(arena, odl_trajectory, options->batch),
                              .segment_gradient = ODL_NEW(arena, double, field->parameters)};
    const size_t size = made.augmented.field.states;
    double *cells = ODL_NEW(arena, double, 3 * size * options->batch);
    odl_adjoint *a = *adjoint = odl_arena_copy(arena, &made, 1, sizeof made);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t k = 0; k < options->batch; k++, cells += 3 * size)
        a->ways[k] = (way_back){.start = cells, .arrival = cells + size, .seeds = cells + 2 * size};
    odl_driver_options backward = *options;
    backward.derivatives = ODL_GRADIENT;
    return odl_driver_create(&(odl_system){.slope = &a->augmented.field}, &backward, arena,
                             &a->driver, error);
}

/* Only the pieces that the trajectory meets, since a window may be a small part of its series. */
static const odl_signal *mirrored_signal(const odl_trajectory *forward, odl_arena *arena) {
    const odl_signal *whole = forward->signal;
    if (!whole || forward->count == 0)
        return NULL;
    const size_t first = odl_signal_piece_at(whole, forward->start_time), inputs = whole->inputs;
    const size_t pieces =
        odl_signal_piece_at(whole, forward->times[forward->count - 1]) + 1 - first;
    const odl_signal part = {
        inputs,
        pieces,
        odl_arena_copy(arena, whole->starts + first, pieces + 1, sizeof(double)),
        odl_arena_copy(arena, whole->values + first * inputs, pieces * inputs, sizeof(double)),
        odl_arena_copy(arena, whole->slopes + first * inputs, pieces * inputs, sizeof(double)),
        NULL};
    odl_signal *signal = odl_arena_copy(arena, &part, 1, sizeof part);
    if (arena->failed)
        return NULL;
    signal->starts[pieces] = INFINITY;
    odl_signal_mirror(signal);
    return signal;
}

static void set_out(way_back *way, const odl_trajectory *forward, size_t n, odl_arena *arena) {
    way->forward = forward;
    way->signal = mirrored_signal(forward, arena);
    way->unit = DBL_MIN;
    for (size_t i = 0; i < forward->count * n; i++)
        way->unit = odl_larger(way->unit, fabs(forward->state_adjoints[i]));
    odl_fill(way->arrival, 0, 2 * n + 1);
    way->seeds[2 * n] = way->unit;
}

/* Takes in one output's state and adjoint. Returns false if no time passed before that output. */
static bool plan_segment(way_back *way, size_t output, size_t n, odl_trajectory *segment) {
    const odl_trajectory *forward = way->forward;
    odl_add_scaled(way->arrival + n, 1 / way->unit, forward->state_adjoints + output * n, n);
    odl_copy(way->start, forward->states + output * n, n);
    odl_copy(way->start + n, way->arrival + n, n);
    way->end = -(output > 0 ? forward->times[output - 1] : forward->start_time);
    *segment = (odl_trajectory){.name = forward->name,
                                .origin = forward->origin,
                                .mirrored = !forward->mirrored,
                                .signal = way->signal,
                                .start_time = -forward->times[output],
                                .start = way->start,
                                .times = &way->end,
                                .count = 1,
                                .states = way->arrival,
                                .state_adjoints = way->seeds};
    return way->end > segment->start_time;
}

static double keep_seeds(void *context, size_t index, const odl_trajectory *segment) {
    (void)context, (void)index, (void)segment;
    return 0;
}

/* Takes every trajectory that has such an output back from it. */
static odl_status solve_segments(odl_adjoint *adjoint, size_t count, size_t output,
                                 double *gradient, odl_error *error) {
    const odl_field *field = adjoint->augmented.inner;
    size_t segments = 0;
    for (way_back *way = adjoint->ways; way < adjoint->ways + count; way++)
        if (output < way->forward->count)
            segments += plan_segment(way, output, field->states, &adjoint->segments[segments]);
    if (segments == 0)
        return ODL_OK;
    ODL_TRY(odl_driver_gradient(adjoint->driver, adjoint->segments, segments, keep_seeds, NULL,
                                &(double){0}, adjoint->segment_gradient, error));
    odl_add_scaled(gradient, 1, adjoint->segment_gradient, field->parameters);
    return ODL_OK;
}

odl_status odl_adjoint_gradient(odl_adjoint *adjoint, const odl_trajectory *batch, size_t count,
                                double *gradient, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t n = adjoint->augmented.inner->states;
    size_t outputs = 0;
    for (size_t k = 0; k < count; k++) {
        set_out(&adjoint->ways[k], &batch[k], n, &arena);
        outputs = odl_max(outputs, batch[k].count);
    }
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    odl_fill(gradient, 0, adjoint->augmented.inner->parameters);
    while (outputs-- > 0)
        ODL_TRY(solve_segments(adjoint, count, outputs, gradient, error));
    for (size_t k = 0; k < count; k++)
        for (size_t i = 0; batch[k].start_adjoint && i < n; i++)
            batch[k].start_adjoint[i] = adjoint->ways[k].unit * adjoint->ways[k].arrival[n + i];
    return ODL_OK;
}
