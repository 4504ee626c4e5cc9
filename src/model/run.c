#include "model/run.h"

#include "base/error.h"
#include "model/of_equations.h"

#include <float.h>

/* How many rows a warm-up may grow by in search of an output, which may never be measured. */
enum { PATIENCE = 8 };

/* The last row from which the warm-up may start, if it is to have `warmup` rows before `scored` and
 * to see every state. */
static size_t warmup_start(const odl_scaled *scaled, size_t series, size_t scored, size_t warmup) {
    const size_t first = scored - odl_min(warmup, scored),
                 earliest = first - odl_min(first, PATIENCE);
    for (size_t row = first + 1; row-- > earliest;)
        if (odl_measures_every_state(scaled, (odl_row_range){series, row, scored}))
            return row;
    return first;
}

static size_t first_scored_row(const odl_scaled *scaled, odl_row_range range,
                               odl_segment_plan plan) {
    size_t scored = odl_min(odl_max(range.first, plan.warmup), range.end);
    const size_t latest = odl_min(scored + PATIENCE, range.end - 1);
    while (plan.patient && scored < latest &&
           !odl_measures_every_state(scaled, (odl_row_range){range.series, 0, scored}))
        scored++;
    const double *times = scaled->series[range.series].source->times;
    while (plan.patient && scored + 1 < range.end && times[scored] == times[scored - 1])
        scored++;
    return scored;
}

/* The rows before the first whose delayed inputs are known, but leaving enough of the warm-up to
 * measure as many numbers as there are states. */
static size_t rows_with_unknown_inputs(const odl_model *model, const odl_series *series,
                                       size_t scored) {
    const double delay = odl_model_longest_delay(model);
    const size_t needed = odl_divide_up(model->graph.states, model->columns.state_count);
    const size_t unknown =
        delay > 0 ? odl_count_up_to(series->times, series->rows, delay * (1 - ODL_DELAY_SLACK)) : 0;
    return odl_min(unknown, scored - odl_min(needed, scored));
}

/* Writes the segments of one range, unless `segments` is NULL, and returns their number. */
static size_t plan_segments(const odl_model *model, const odl_scaled *scaled, odl_row_range range,
                            odl_segment_plan plan, odl_segment *segments) {
    const odl_series *series = scaled->series[range.series].source;
    const double slack = 8 * DBL_EPSILON * (fabs(series->origin) + odl_series_span(series));
    size_t count = 0, scored = first_scored_row(scaled, range, plan);
    const bool opens_series = range.first == 0;
    const bool was_steady = plan.was_steady || model->equations;
    const size_t unknown =
        opens_series && !was_steady ? rows_with_unknown_inputs(model, series, scored) : 0;
    if (unknown > 0 && segments)
        *segments++ = (odl_segment){{range.series, 0, unknown}, unknown};
    do {
        const double until = series->times[scored - 1] + plan.horizon + slack;
        const size_t within = odl_count_up_to(series->times, range.end, until);
        const size_t end = odl_min(odl_max(within, scored + 1), range.end);
        const size_t first = count == 0 && opens_series
                                 ? unknown
                                 : warmup_start(scaled, range.series, scored, plan.warmup);
        if (segments)
            segments[count] = (odl_segment){{range.series, first, end}, scored};
        count++;
        scored = end;
    } while (scored < range.end);
    return count + (unknown > 0);
}

odl_status odl_run_allocate(odl_run *run, odl_arena *arena, odl_error *error) {
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    const size_t n = run->model->graph.states;
    run->rows = 0;
    for (size_t k = 0; k < run->count; k++)
        run->rows += run->trajectories[k].count;
    run->starts = ODL_NEW(arena, double, (run->count * n));
    run->values = odl_row_store_create(run->rows, n, run->model->outputs.count, false, arena);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t k = 0, row = 0; k < run->count; row += run->trajectories[k++].count) {
        run->trajectories[k].start = run->starts + k * n;
        odl_row_store_lend(&run->values, row, &run->trajectories[k]);
    }
    return ODL_OK;
}

odl_status odl_run_plan(const odl_model *model, const odl_scaled *scaled, odl_row_ranges ranges,
                        odl_segment_plan plan, int threads, odl_arena *arena, odl_run *run,
                        odl_error *error) {
    *run = (odl_run){.model = model, .threads = threads};
    for (size_t k = 0; k < ranges.count; k++)
        run->count += plan_segments(model, scaled, ranges.items[k], plan, NULL);
    run->segments = ODL_NEW(arena, odl_segment, run->count);
    run->trajectories = ODL_NEW(arena, odl_trajectory, run->count);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t k = 0, planned = 0; k < ranges.count; k++)
        planned += plan_segments(model, scaled, ranges.items[k], plan, run->segments + planned);
    for (size_t k = 0; k < run->count; k++)
        run->trajectories[k] = odl_scaled_trajectory(scaled, run->segments[k].rows);
    return odl_run_allocate(run, arena, error);
}

odl_status odl_run_copy(const odl_run *run, odl_arena *arena, odl_run *copy, odl_error *error) {
    *copy = *run;
    copy->trajectories =
        odl_arena_copy(arena, run->trajectories, run->count, sizeof(odl_trajectory));
    ODL_TRY(odl_run_allocate(copy, arena, error));
    odl_copy(copy->starts, run->starts, run->count * run->model->graph.states);
    return ODL_OK;
}

odl_status odl_run_solve(const odl_run *run, const odl_solver *solver, odl_precision precision,
                         odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const bool mirrored = run->count > 0 && run->trajectories[0].mirrored;
    const odl_system system = odl_model_system(run->model, precision, mirrored, &arena);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    const odl_driver_options options = {
        .solver = *solver, .batch = run->count, .threads = run->threads};
    odl_driver *driver = NULL;
    ODL_TRY(odl_driver_create(&system, &options, &arena, &driver, error));
    return odl_driver_solve(driver, run->trajectories, run->count, error);
}

odl_status odl_run_as_trained(const odl_run *run, odl_error *error) {
    return odl_run_solve(run, &run->model->solver, run->model->precision, error);
}

static void add_errors(const odl_run *run, size_t k, const odl_scaled *scaled, size_t i,
                       odl_error_sums *sums) {
    const odl_segment segment = run->segments[k];
    const odl_column_record *record = &run->model->records[i];
    const odl_targets targets = odl_scaled_targets(scaled, segment.rows);
    const bool took_no_row = segment.scored == 1 && run->trajectories[k].opens_series &&
                             odl_model_starts_itself(run->model);
    for (size_t row = took_no_row ? 0 : segment.scored - segment.rows.first; row < targets.rows;
         row++) {
        const double target = targets.values[row * targets.stride + i];
        if (isnan(target))
            continue;
        const double residual = odl_residual(&run->trajectories[k], &targets, row, i);
        const double miss = odl_residual_in_data(record, target, residual);
        sums->squares += residual * residual;
        sums->data_squares += miss * miss;
        sums->data_magnitudes += fabs(miss);
        sums->cells++;
    }
}

void odl_run_errors(const odl_run *run, const odl_scaled *scaled, odl_error_sums *sums) {
    memset(sums, 0, scaled->measured * sizeof *sums);
    for (size_t k = 0; k < run->count; k++)
        for (size_t i = 0; i < scaled->measured; i++)
            add_errors(run, k, scaled, i, &sums[i]);
}

bool odl_has_cells_to_score(const odl_scaled *scaled, odl_row_ranges ranges, size_t warmup) {
    for (const odl_row_range *s = ranges.items; s < ranges.items + ranges.count; s++)
        for (size_t row = odl_max(s->first, warmup); row < s->end; row++)
            for (size_t i = 0; i < scaled->measured; i++)
                if (!isnan(odl_scaled_row(scaled, s->series, row)[i]))
                    return true;
    return false;
}
