#include "solver/output.h"

#include "solver/dense.h"
#include "solver/stepper.h"

static void write_states(const odl_tile *tile, size_t l, const double *source,
                         const odl_output_span *span) {
    const size_t n = tile->bank.rows, lanes = tile->lane_count;
    double *outputs = tile->lanes[l].trajectory->states;
    for (size_t o = span->first; o < span->end; o++)
        for (size_t i = 0; i < n; i++)
            outputs[o * n + i] = source[i * lanes + l];
}

/* A tile writes to more places in turn than the processor follows. So this fetches a lane's next
 * rows, as many as it has just written, and their times. */
__attribute__((always_inline)) static inline void prefetch_after(const odl_tile *tile, size_t l,
                                                                 odl_output_span span) {
    const odl_trajectory *trajectory = tile->lanes[l].trajectory;
    const size_t n = tile->bank.rows, end = odl_min(2 * span.end - span.first, trajectory->count);
    for (size_t i = span.end * n; i < end * n; i += ODL_ALIGNMENT / sizeof(double))
        __builtin_prefetch(trajectory->states + i, 0, 2);
    __builtin_prefetch(trajectory->times + odl_min(end + 1, trajectory->count));
}

void odl_output_emit(odl_tile *tile, odl_array source, size_t degree,
                     const odl_output_span *spans) {
    for (size_t l = 0; l < tile->count; l++) {
        if (spans[l].first == spans[l].end)
            continue;
        if (degree > 0)
            odl_dense_write(tile, l, spans[l]);
        else
            write_states(tile, l, odl_tile_array(tile, source), &spans[l]);
        tile->lanes[l].next_output = spans[l].end;
        prefetch_after(tile, l, spans[l]);
    }
    odl_operation *recorded =
        odl_tape_record(&tile->tape, ODL_EMIT, ODL_NO_ARRAY, source, NULL, spans);
    if (recorded)
        recorded->degree = degree;
}

/* The lane's next outputs, up to and including `time`. */
static odl_output_span span_through(const odl_lane *lane, double time) {
    const odl_trajectory *trajectory = lane->trajectory;
    odl_output_span span = {lane->next_output, lane->next_output, lane->clock.time, 0};
    while (lane->running && span.end < trajectory->count && trajectory->times[span.end] <= time)
        span.end++;
    return span;
}

void odl_output_reached(odl_tile *tile) {
    const size_t noted = tile->tape.noted;
    odl_output_span *spans = odl_tile_take(tile, sizeof(odl_output_span));
    bool any = false;
    for (size_t l = 0; l < tile->count; l++) {
        odl_lane *lane = &tile->lanes[l];
        spans[l] = span_through(lane, lane->clock.time + odl_clock_slack(&lane->clock));
        lane->running &= spans[l].end < lane->trajectory->count;
        any |= spans[l].end > spans[l].first;
    }
    if (any)
        odl_output_emit(tile, ODL_STATE, 0, spans);
    else
        tile->tape.noted = noted;
}

/* Outputs from here on count as lying at the step's end. */
static double inner_limit(const odl_lane *lane) {
    return lane->end - odl_clock_slack(&lane->clock);
}

static bool has_output_inside(const odl_lane *lane) {
    return lane->accepted && lane->next_output < lane->trajectory->count &&
           lane->trajectory->times[lane->next_output] < inner_limit(lane);
}

static bool any_output_inside(const odl_tile *tile) {
    bool any = false;
    for (size_t l = 0; l < tile->count && !any; l++)
        any = has_output_inside(&tile->lanes[l]);
    return any;
}

static void interpolate(odl_tile *tile, const odl_steps *steps) {
    const odl_scheme *scheme = tile->scheme;
    odl_output_span *spans = odl_tile_take(tile, sizeof(odl_output_span));
    for (size_t l = 0; l < tile->count; l++) {
        const odl_lane *lane = &tile->lanes[l];
        const odl_trajectory *trajectory = lane->trajectory;
        const double limit = lane->accepted ? inner_limit(lane) : -INFINITY;
        size_t end = lane->next_output;
        while (end < trajectory->count && trajectory->times[end] < limit)
            end++;
        spans[l] = (odl_output_span){lane->next_output, end, lane->clock.time, 1 / steps->size[l]};
    }
    for (size_t m = 0; m < scheme->dense_degree; m++)
        odl_tile_combine(tile, (odl_array)(scheme->first_coefficient + m), ODL_NO_ARRAY,
                         steps->size, &scheme->dense[m]);
    odl_output_emit(tile, ODL_STATE, scheme->dense_degree, spans);
}

static void side_step(odl_tile *tile) {
    const odl_steps steps = odl_tile_new_steps(tile);
    for (size_t l = 0; l < tile->lane_count; l++) {
        const odl_lane *lane = &tile->lanes[l];
        odl_steps_set(&steps, l, lane,
                      has_output_inside(lane) ? lane->trajectory->times[lane->next_output]
                                              : lane->clock.time);
    }
    odl_stepper_side_step(tile, &steps, ODL_STAGE);
    odl_output_span *spans = odl_tile_take(tile, sizeof(odl_output_span));
    for (size_t l = 0; l < tile->count; l++) {
        odl_lane *lane = &tile->lanes[l];
        if (lane->accepted && lane->fault != ODL_OK)
            odl_lane_fail(lane, lane->fault);
        lane->side_steps += steps.size[l] != 0;
        spans[l] = span_through(lane, steps.size[l] != 0 ? steps.end[l] : -INFINITY);
    }
    odl_output_emit(tile, ODL_STAGE, 0, spans);
}

bool odl_output_inside(odl_tile *tile, const odl_steps *steps) {
    if (!any_output_inside(tile))
        return false;
    if (tile->scheme->dense_degree > 0)
        interpolate(tile, steps);
    else
        side_step(tile);
    return any_output_inside(tile);
}
