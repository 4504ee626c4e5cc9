#include "model/run.h"

#include "base/error.h"

#include <float.h>

odl_mlp *odl_model_field(const odl_model *model, odl_precision precision, bool mirrored,
                         odl_arena *arena) {
    odl_layout layout = model->layout;
    layout.network.precision = precision;
    odl_mlp *mlp = odl_mlp_create(&layout, arena);
    if (mlp)
        odl_mlp_set(mlp, model->parameters, (mirrored ? -1 : 1) / model->time_scale);
    return mlp;
}

/* The last row from which the warm-up may start, if it is to have `warmup` rows before `scored` and
 * to see every state. It does not look back far, since a state may never be measured. */
static size_t warmup_start(const odl_scaled *scaled, size_t series, size_t scored, size_t warmup) {
    const size_t first = scored - odl_min(warmup, scored), earliest = first - odl_min(first, 8);
    for (size_t row = first + 1; row-- > earliest;)
        if (odl_measures_every_state(scaled, (odl_row_range){series, row, scored}))
            return row;
    return first;
}

static size_t first_scored_row(const odl_scaled *scaled, odl_row_range range,
                               odl_segment_plan plan) {
    size_t scored = odl_min(odl_max(range.first, plan.warmup), range.end);
    const size_t latest = odl_min(scored + 8, range.end - 1);
    while (plan.patient && scored < latest &&
           !odl_measures_every_state(scaled, (odl_row_range){range.series, 0, scored}))
        scored++;
    return scored;
}

/* Writes the segments of one range, unless `segments` is NULL, and returns their number. */
static size_t plan_segments(const odl_scaled *scaled, odl_row_range range, odl_segment_plan plan,
                            odl_segment *segments) {
    const odl_series *series = scaled->series[range.series].source;
    const double slack = 8 * DBL_EPSILON * (fabs(series->origin) + odl_series_span(series));
    size_t count = 0, scored = first_scored_row(scaled, range, plan);
    do {
        const double until = series->times[scored - 1] + plan.horizon + slack;
        const size_t within = odl_count_up_to(series->times, range.end, until);
        const size_t end = odl_min(odl_max(within, scored + 1), range.end);
        const size_t first = count == 0 && range.first == 0
                                 ? 0
                                 : warmup_start(scaled, range.series, scored, plan.warmup);
        if (segments)
            segments[count] = (odl_segment){{range.series, first, end}, scored};
        count++;
        scored = end;
    } while (scored < range.end);
    return count;
}

odl_status odl_run_allocate(odl_run *run, odl_arena *arena, odl_error *error) {
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    const size_t n = run->model->layout.states;
    run->rows = 0;
    for (size_t k = 0; k < run->count; k++)
        run->rows += run->trajectories[k].count;
    run->starts = ODL_NEW(arena, double, (run->count * n));
    run->outputs = ODL_NEW(arena, double, (run->rows * n));
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t k = 0, row = 0; k < run->count; row += run->trajectories[k++].count) {
        run->trajectories[k].start = run->starts + k * n;
        run->trajectories[k].outputs = run->outputs + row * n;
    }
    return ODL_OK;
}

odl_status odl_run_plan(const odl_model *model, const odl_scaled *scaled, odl_row_ranges ranges,
                        odl_segment_plan plan, int threads, odl_arena *arena, odl_run *run,
                        odl_error *error) {
    *run = (odl_run){.model = model, .threads = threads};
    for (size_t k = 0; k < ranges.count; k++)
        run->count += plan_segments(scaled, ranges.items[k], plan, NULL);
    run->segments = ODL_NEW(arena, odl_segment, run->count);
    run->trajectories = ODL_NEW(arena, odl_trajectory, run->count);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t k = 0, planned = 0; k < ranges.count; k++)
        planned += plan_segments(scaled, ranges.items[k], plan, run->segments + planned);
    for (size_t k = 0; k < run->count; k++)
        run->trajectories[k] = odl_scaled_trajectory(scaled, run->segments[k].rows);
    return odl_run_allocate(run, arena, error);
}

odl_status odl_run_copy(const odl_run *run, odl_arena *arena, odl_run *copy, odl_error *error) {
    *copy = *run;
    copy->trajectories =
        odl_arena_copy(arena, run->trajectories, run->count, sizeof(odl_trajectory));
    ODL_TRY(odl_run_allocate(copy, arena, error));
    odl_copy(copy->starts, run->starts, run->count * run->model->layout.states);
    return ODL_OK;
}

odl_status odl_run_solve(const odl_run *run, const odl_solver *solver, odl_precision precision,
                         odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const bool mirrored = run->count > 0 && run->trajectories[0].mirrored;
    const odl_mlp *mlp = odl_model_field(run->model, precision, mirrored, &arena);
    if (!mlp)
        return ODL_OUT_OF_MEMORY(error);
    const odl_driver_options options = {
        .solver = *solver, .batch = run->count, .threads = run->threads};
    odl_driver *driver = NULL;
    ODL_TRY(odl_driver_create(&mlp->field, &options, &arena, &driver, error));
    return odl_driver_solve(driver, run->trajectories, run->count, error);
}

odl_status odl_run_as_trained(const odl_run *run, odl_error *error) {
    return odl_run_solve(run, &run->model->solver, run->model->layout.network.precision, error);
}

void odl_run_errors(const odl_run *run, const odl_scaled *scaled, odl_error_sums *sums) {
    const size_t n = run->model->layout.states;
    memset(sums, 0, scaled->measured * sizeof *sums);
    for (size_t k = 0; k < run->count; k++) {
        const odl_segment segment = run->segments[k];
        for (size_t row = segment.scored; row < segment.rows.end; row++) {
            const double *measured = odl_scaled_row(scaled, segment.rows.series, row);
            const double *predicted = run->trajectories[k].outputs + (row - segment.rows.first) * n;
            for (size_t i = 0; i < scaled->measured; i++) {
                if (isnan(measured[i]))
                    continue;
                sums[i].squares += odl_square(predicted[i] - measured[i]);
                sums[i].magnitudes += fabs(predicted[i] - measured[i]);
                sums[i].cells++;
            }
        }
    }
}

bool odl_has_cells_to_score(const odl_scaled *scaled, odl_row_ranges ranges, size_t warmup) {
    for (const odl_row_range *s = ranges.items; s < ranges.items + ranges.count; s++)
        for (size_t row = odl_max(s->first, warmup); row < s->end; row++)
            for (size_t i = 0; i < scaled->measured; i++)
                if (!isnan(odl_scaled_row(scaled, s->series, row)[i]))
                    return true;
    return false;
}
