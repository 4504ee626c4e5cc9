/* Where a trajectory is in time: on its grid of fixed steps, and among its inputs' breaks. */
#ifndef ODL_SOLVER_CLOCK_H
#define ODL_SOLVER_CLOCK_H

#include "base/numbers.h"
#include "portable/grid.h"
#include "system/signal.h"

typedef struct odl_clock {
    const odl_signal *signal; /* may be NULL */
    double step;              /* of the grid; 0 if there is none */
    double origin_size; /* of what was taken off the times, which tells how they were rounded */
    double time;
    double anchor; /* the grid is anchor + k step: counted from the start or the latest break */
    double ticks;  /* k */
    size_t piece;  /* of the signal */
    double next_break;
} odl_clock;

/* Times this close to a grid point are that point. */
static inline double odl_clock_slack_at(const odl_clock *clock, double time) {
    return odl_grid_slack(clock->origin_size, time, clock->step);
}

static inline double odl_clock_slack(const odl_clock *clock) {
    return odl_clock_slack_at(clock, clock->time);
}

static inline void odl_clock_enter(odl_clock *clock, size_t piece) {
    clock->piece = piece;
    clock->next_break = clock->signal ? clock->signal->starts[piece + 1] : INFINITY;
    clock->anchor = clock->time;
    clock->ticks = 0;
}

static inline odl_clock odl_clock_start(const odl_signal *signal, double step, double origin,
                                        double time) {
    odl_clock clock = {.signal = signal, .step = step, .origin_size = fabs(origin), .time = time};
    odl_clock_enter(&clock,
                    signal ? odl_signal_piece_at(signal, time + odl_clock_slack(&clock)) : 0);
    return clock;
}

static inline double odl_clock_next_tick(const odl_clock *clock) {
    return odl_grid_next_tick(clock->anchor, clock->ticks, clock->step);
}

/* The end of the next fixed step. */
static inline double odl_clock_step_end(const odl_clock *clock) {
    return odl_grid_step_end(odl_clock_next_tick(clock), clock->next_break, odl_clock_slack(clock));
}

/* Whether a break cuts the next fixed step short. */
static inline bool odl_clock_step_is_cut(const odl_clock *clock) {
    return odl_grid_step_is_cut(odl_clock_next_tick(clock), clock->next_break,
                                odl_clock_slack(clock));
}

/* Moves to the end of a step, and returns whether that is a break. */
static inline bool odl_clock_advance(odl_clock *clock, double end) {
    const bool at_break = end == clock->next_break;
    clock->time = end;
    clock->ticks++;
    if (at_break)
        odl_clock_enter(clock, clock->piece + 1);
    return at_break;
}

/* Moves on to the first end of a fixed step that is not before `time`, or without a grid to that
 * time itself, and returns where it is. */
static inline double odl_clock_reach(odl_clock *clock, double time) {
    if (clock->step == 0)
        return clock->time = time;
    while (clock->time < time - odl_clock_slack(clock))
        odl_clock_advance(clock, odl_clock_step_end(clock));
    return clock->time;
}

#endif
