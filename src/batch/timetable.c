#include "batch/timetable.h"

#include "base/error.h"
#include "base/numbers.h"
#include "batch/tensors.h"
#include "solver/times.h"

#include <float.h>

/* Of a blend, which is made in pieces on the stack. */
enum { BLENDED_AT_ONCE = 256 };

/* Off the grid, each output would cost a side step. No time moves by more than a sliver of a step,
 * however large it is and so however coarse. */
static void snap_to_steps(odl_trajectory *run, double step, double *snapped) {
    for (size_t i = 0; i < run->count; i++) {
        const double time = run->times[i], nearest = step * round(time / step);
        const double rounding = 2 * FLT_EPSILON * (fabs(run->origin) + nearest);
        snapped[i] = fabs(time - nearest) <= odl_smaller(rounding, 1e-3 * step) ? nearest : time;
    }
    run->times = snapped;
}

/* Returns the points that are left, or 0 if the grid goes back. */
static size_t drop_repeats(double *grid, size_t count) {
    size_t kept = 1;
    for (size_t k = 1; k < count; k++) {
        if (!(grid[k] >= grid[kept - 1]))
            return 0;
        if (grid[k] > grid[kept - 1])
            grid[kept++] = grid[k];
    }
    return kept;
}

/* The rows are the points of the grid next to an output. Time is not counted from the start here,
 * so that the field sees each point as the caller gave it. */
static odl_status follow_grid(const odl_batch_problem *problem, const double *times,
                              odl_arena *arena, odl_timetable *timetable, odl_error *error) {
    const size_t given = problem->grid_count, outputs = timetable->outputs;
    const double direction = timetable->run.mirrored ? -1 : 1;
    double *grid = ODL_NEW(arena, double, given);
    double *rows = ODL_NEW(arena, double, odl_min(given, 2 * outputs));
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    odl_tensor_read(problem->grid, problem->time_precision, 0, given, direction, grid);
    const size_t points = drop_repeats(grid, given);
    if (points == 0 || grid[0] != direction * times[0] ||
        grid[points - 1] != direction * times[outputs - 1])
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "a grid must run one way, from the first time to the last");
    size_t count = 0;
    for (size_t o = 0, k = 0; o < outputs; o++) {
        const double time = direction * times[o];
        while (k + 1 < points && grid[k + 1] <= time)
            k++;
        const bool is_between = time > grid[k];
        for (size_t j = k; j <= k + is_between; j++)
            if (count == 0 || rows[count - 1] < grid[j])
                rows[count++] = grid[j];
        timetable->blends[o] = (odl_blend){
            count - 1 - is_between, is_between ? (time - grid[k]) / (grid[k + 1] - grid[k]) : 0};
    }
    timetable->run = (odl_trajectory){.mirrored = direction < 0,
                                      .start_time = grid[0],
                                      .times = rows,
                                      .count = count,
                                      .grid = grid + 1};
    return ODL_OK;
}

/* An adaptive solve is also kept from rounding past its last time. */
static void set_time_inputs(const odl_timetable *timetable, double last_time, odl_signal *signal) {
    const odl_trajectory *run = &timetable->run;
    const double direction = run->mirrored ? -1 : 1;
    const double rounding = timetable->precision == ODL_F32 ? FLT_EPSILON : DBL_EPSILON;
    odl_signal_set_ramp(signal, ODL_INPUT_TIME, run->origin, direction);
    double *values = signal->values;
    values[ODL_INPUT_EARLIEST] = -direction * INFINITY;
    for (size_t p = 1; p < signal->pieces; p++, values += ODL_TIME_INPUTS) {
        const double stop = run->origin + direction * signal->starts[p];
        const double margin =
            direction * 2 * (rounding * fabs(stop) + DBL_EPSILON * fabs(run->origin));
        values[ODL_INPUT_LATEST] = stop - margin;
        values[ODL_TIME_INPUTS + ODL_INPUT_EARLIEST] = stop + margin;
    }
    values[ODL_INPUT_LATEST] = last_time;
}

odl_status odl_timetable_create(const odl_batch_problem *problem, const odl_solver *solver,
                                odl_precision precision, odl_arena *arena, odl_timetable *timetable,
                                odl_error *error) {
    const size_t outputs = problem->time_count;
    const bool adaptive = solver->step == 0;
    if (problem->start_count == 0 || outputs == 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a batch needs at least one start and one time");
    if (outputs > ODL_MAX_ROWS / problem->start_count)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "a batch may have at most %d outputs in all",
                        ODL_MAX_ROWS);
    if (adaptive ? problem->grid_count > 0 : problem->stop_count > 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "a grid is for fixed steps, and stops are for adaptive ones");
    if (!odl_all_finite(problem->stops, problem->stop_count))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a time at which to stop is not finite");
    double *times = ODL_NEW(arena, double, outputs);
    *timetable = (odl_timetable){
        .outputs = outputs, .blends = ODL_NEW(arena, odl_blend, outputs), .precision = precision};
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    odl_trajectory *run = &timetable->run;
    odl_tensor_read(problem->times, problem->time_precision, 0, outputs, 1, times);
    ODL_TRY(odl_trajectory_set_times(run, times, outputs, arena, error));
    const double last_time = adaptive ? times[outputs - 1] : run->mirrored ? -INFINITY : INFINITY;
    for (size_t o = 0; o < outputs; o++)
        timetable->blends[o].row = o;
    if (problem->grid_count > 0)
        ODL_TRY(follow_grid(problem, times, arena, timetable, error));
    else if (!adaptive && problem->time_precision == ODL_F32)
        snap_to_steps(run, solver->step, times);

    odl_signal *signal =
        odl_signal_of_stops(run, problem->stops, problem->stop_count, ODL_TIME_INPUTS, arena);
    if (!signal)
        return ODL_OUT_OF_MEMORY(error);
    set_time_inputs(timetable, last_time, signal);
    run->signal = signal;
    return ODL_OK;
}

static void write_blend(const double *row, double share, size_t states, void *outputs,
                        odl_precision precision, size_t cell) {
    double blend[BLENDED_AT_ONCE];
    for (size_t first = 0; first < states; first += BLENDED_AT_ONCE) {
        const size_t count = odl_min(BLENDED_AT_ONCE, states - first);
        for (size_t i = 0; i < count; i++)
            blend[i] = row[first + i] + share * (row[states + first + i] - row[first + i]);
        odl_tensor_write(blend, 1, count, outputs, precision, cell + first);
    }
}

void odl_timetable_write(const odl_timetable *timetable, size_t starts, size_t states,
                         const double *rows, void *outputs) {
    for (size_t o = 0, cell = 0; o < timetable->outputs; o++) {
        const odl_blend blend = timetable->blends[o];
        for (size_t k = 0; k < starts; k++, cell += states) {
            const double *row = rows + (k * timetable->run.count + blend.row) * states;
            if (blend.share == 0)
                odl_tensor_write(row, 1, states, outputs, timetable->precision, cell);
            else
                write_blend(row, blend.share, states, outputs, timetable->precision, cell);
        }
    }
}

void odl_timetable_read_adjoints(const odl_timetable *timetable, size_t starts, size_t states,
                                 const void *by_outputs, double *by_rows) {
    const odl_precision precision = timetable->precision;
    odl_fill(by_rows, 0, starts * timetable->run.count * states);
    for (size_t o = 0, cell = 0; o < timetable->outputs; o++) {
        const odl_blend blend = timetable->blends[o];
        for (size_t k = 0; k < starts; k++, cell += states) {
            double *row = by_rows + (k * timetable->run.count + blend.row) * states;
            odl_tensor_add(by_outputs, precision, cell, states, 1 - blend.share, row);
            if (blend.share != 0)
                odl_tensor_add(by_outputs, precision, cell, states, blend.share, row + states);
        }
    }
}

odl_status odl_step_rules_copy(odl_step_rules rules, size_t states, odl_arena *arena,
                               odl_step_rules *copy, odl_error *error) {
    if (!(rules.first_step >= 0 && rules.longest_step >= 0) || isinf(rules.first_step))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "the first and the longest step must be positive");
    for (size_t p = 0; p < rules.part_count; states -= rules.parts[p++].size) {
        const odl_state_part part = rules.parts[p];
        if (part.size == 0 || part.size > states || !(part.rtol > 0 && part.atol > 0))
            return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                            "each part needs some of the states, and positive tolerances");
    }
    *copy = rules;
    copy->parts = odl_arena_copy(arena, rules.parts, rules.part_count, sizeof *rules.parts);
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
