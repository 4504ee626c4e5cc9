#include "fit/windows.h"

#include "base/error.h"
#include "fit/guard.h"
#include "fit/tuning.h"
#include "solver/clock.h"

/* Moves the clock to the last grid point that is not after `time`, and returns that point. */
static double node_for(odl_clock *clock, double time) {
    if (clock->step == 0)
        return time;
    while (clock->next_break <= time)
        odl_clock_advance(clock, clock->next_break);
    const double slack = odl_clock_slack_at(clock, time);
    const double node =
        clock->anchor + floor((time + slack - clock->anchor) / clock->step) * clock->step;
    return node >= time - slack ? time : node;
}

/* The step of the grid that nodes lie on, or 0 for the rows. Between coarse, uneven rows, no
 * interpolation of the state estimates finds a node again, and each stage would begin by repairing
 * the last. So they leave the rows only for a step that may shape the model. */
static double grid_of_nodes(const odl_candidate *candidate) {
    const odl_training *training = candidate->training;
    const double step = candidate->model->solver.step;
    return odl_guard_is_on(training->options) && step <= training->interval ? 0 : step;
}

static odl_row_range with_known_inputs(const odl_candidate *candidate, odl_row_range range) {
    const double delay = odl_model_longest_delay(candidate->model);
    const size_t unknown =
        delay > 0 ? odl_count_up_to(candidate->scaled.series[range.series].source->times, range.end,
                                    delay * (1 - ODL_DELAY_SLACK))
                  : 0;
    if (!candidate->history.starts_alike && !candidate->model->equations && unknown > range.first &&
        2 * unknown <= range.first + range.end)
        range.first = unknown;
    return range;
}

static void plan_range(const odl_candidate *candidate, odl_row_range range, size_t rows,
                       odl_windows *windows) {
    const odl_scaled_series *series = &candidate->scaled.series[range.series];
    const double *times = series->source->times;
    const size_t length = range.end - range.first, parts = odl_divide_up(length, rows);
    odl_clock clock = odl_clock_start(series->signal, grid_of_nodes(candidate),
                                      series->source->origin, series->opening);
    double node = range.first == 0 ? series->opening : node_for(&clock, times[range.first]);
    for (size_t part = 1, first = range.first; first < range.end; part++) {
        size_t end = range.first + part * length / parts;
        const bool linked = end < range.end;
        const double next_node = linked ? node_for(&clock, times[end]) : INFINITY;
        /* A row belongs to the window whose node it follows. */
        while (end > first && times[end - 1] >= next_node)
            end--;
        if (end == first)
            continue;
        const odl_window window = {{range.series, first, end}, linked};
        odl_trajectory *trajectory = &windows->trajectories[windows->count];
        *trajectory = odl_scaled_trajectory(&candidate->scaled, window.rows);
        trajectory->start_time = node;
        trajectory->count += linked;
        windows->items[windows->count++] = window;
        windows->outputs += trajectory->count;
        windows->longest = odl_max(windows->longest, trajectory->count);
        first = end;
        node = next_node;
    }
}

/* The first row of a range that follows a gap, or its end. Without inputs to keep it in phase, a
 * run through a long gap in even rows has many minima, so no window spans one. */
static size_t next_gap(const odl_candidate *candidate, odl_row_range range) {
    const odl_training *training = candidate->training;
    if (training->is_driven || training->has_short_series || training->spans_decades ||
        candidate->model->equations)
        return range.end;
    const double *times = candidate->scaled.series[range.series].source->times;
    const double longest = ODL_WINDOWS_IN_GAP * (double)training->window * training->interval;
    size_t row = range.first + 1;
    while (row < range.end && times[row] - times[row - 1] <= longest)
        row++;
    return row;
}

odl_status odl_windows_plan(const odl_candidate *candidate, odl_row_ranges ranges, size_t rows,
                            odl_arena *arena, odl_windows *windows, odl_error *error) {
    const odl_model *model = candidate->model;
    size_t most = odl_rows_in(ranges) / rows;
    for (size_t k = 0; k < ranges.count; k++)
        for (odl_row_range left = ranges.items[k]; left.first < left.end;
             left.first = next_gap(candidate, left))
            most++;
    const size_t n = model->graph.states;
    *windows = (odl_windows){.items = ODL_NEW(arena, odl_window, most),
                             .trajectories = ODL_NEW(arena, odl_trajectory, most)};
    for (size_t k = 0; !arena->failed && k < ranges.count; k++)
        for (odl_row_range left = with_known_inputs(candidate, ranges.items[k]);
             left.first < left.end;) {
            const odl_row_range piece = {left.series, left.first, next_gap(candidate, left)};
            plan_range(candidate, piece, rows, windows);
            left.first = piece.end;
        }
    double *times = ODL_NEW(arena, double, windows->outputs);
    const odl_row_store store =
        odl_row_store_create(windows->outputs, n, model->outputs.count, true, arena);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t w = 0, row = 0; w < windows->count; w++) {
        odl_trajectory *trajectory = &windows->trajectories[w];
        const bool linked = windows->items[w].linked;
        odl_copy(times, trajectory->times, trajectory->count - linked);
        if (linked)
            times[trajectory->count - 1] = trajectory[1].start_time;
        trajectory->times = times;
        odl_row_store_lend(&store, row, trajectory);
        times += trajectory->count;
        row += trajectory->count;
    }
    return ODL_OK;
}

void odl_windows_read_states(const odl_windows *windows, const odl_candidate *candidate,
                             double *nodes) {
    const size_t n = candidate->model->graph.states;
    for (size_t w = 0; w < windows->count; w++) {
        const odl_row_range rows = windows->items[w].rows;
        const double *times = candidate->scaled.series[rows.series].source->times;
        const double lead = times[rows.first] - windows->trajectories[w].start_time;
        /* A node before its first row lies on the line through that row and a neighbour: the next
         * one where it is close, since the one before belongs to another window. */
        const size_t next = odl_min(rows.first + 1, rows.end - 1);
        const size_t other =
            rows.first == 0 || lead < times[next] - times[rows.first] ? next : rows.first - 1;
        const double apart = times[other] - times[rows.first];
        const double *here = odl_state_estimate(candidate, rows.series, rows.first);
        const double *there = odl_state_estimate(candidate, rows.series, other);
        const double along = apart != 0 ? odl_clamp(-lead / apart, -1, 1) : 0;
        for (size_t i = 0; i < n; i++)
            nodes[w * n + i] = here[i] + along * (there[i] - here[i]);
    }
}

void odl_windows_write_states(const odl_windows *windows, odl_candidate *candidate) {
    for (size_t w = 0; w < windows->count; w++) {
        const odl_row_range rows = windows->items[w].rows;
        odl_copy(odl_state_estimate(candidate, rows.series, rows.first),
                 windows->trajectories[w].states,
                 (rows.end - rows.first) * candidate->model->graph.states);
    }
}
