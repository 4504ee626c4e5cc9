#include "estimate/variances.h"

#include "base/error.h"
#include "estimate/tracker.h"
#include "portable/likeliest.h"

/* After the latest measurement, by which a run is half way to being a free one. */
static const double ROWS_TO_BLEND = 8;

/* The process's part is what a tracker with its noise has more than one without. */
typedef struct visiting {
    const odl_run *run;
    odl_starts_known starts;
    odl_variances_visitor *visit;
    void *context;
    const double *roots[2]; /* see odl_start_root() */
    odl_tracker calm, driven;
    bool has_process; /* in the segment at hand */
    double last_seen; /* the time of its latest measurement */

    /* With a filter, each segment comes after one that follows the filter up to its start. */
    odl_run both;
    odl_tracker filter;
    odl_adaptation adaptation;
    double *deviations;    /* [outputs] */
    double *drift, *moved; /* square, of the filter's size: see carry_drift(); [states] */
    size_t drifts;         /* its rows, or 0 if the filter adds no noise */
} visiting;

static odl_start_source source_of(const visiting *v, size_t segment) {
    return v->starts.sources ? v->starts.sources[segment] : ODL_FROM_WARMUP;
}

static double level_of(const visiting *v, const odl_sensor *sensor) {
    return v->has_process ? sensor->level : sensor->whole_level;
}

static void begin_segment(visiting *v, size_t k) {
    const odl_segment *segment = &v->run->segments[k];
    const odl_start_source source = source_of(v, k);
    v->has_process = source != ODL_FROM_WARMUP || !v->run->model->equations;
    const odl_trajectory *trajectory = &v->run->trajectories[k];
    v->last_seen = source == ODL_FROM_FILTER ? trajectory->times[0] : trajectory->start_time;
    if (source == ODL_FROM_FILTER) {
        const size_t size = odl_kalman_size(&v->filter.filter);
        odl_tracker_fork(&v->calm, &v->filter);
        odl_tracker_fork(&v->driven, &v->filter);
        v->drifts = odl_dot(v->adaptation.rates, v->adaptation.rates, size) > 0 ? size : 0;
        odl_fill(v->drift, 0, v->drifts * size);
        return;
    }
    const double *root =
        v->roots[source == ODL_FROM_WARMUP && segment->rows.first == 0 && segment->scored == 1];
    odl_tracker_begin(&v->calm, root);
    odl_tracker_begin(&v->driven, root);
}

static void absorb(visiting *v, const odl_waypoint *point, size_t output, double deviation) {
    odl_tracker_absorb(&v->calm, point->sensing, output, 0, deviation);
    if (v->has_process)
        odl_tracker_absorb(&v->driven, point->sensing, output, 0, deviation);
    v->last_seen = v->run->trajectories[point->segment].times[point->output];
}

static void warm_up(visiting *v, const odl_waypoint *point) {
    const odl_sensing *sensing = point->sensing;
    const size_t outputs = sensing->model->columns.state_count;
    const bool is_given = !v->starts.scaled && point->elapsed == 0 &&
                          !v->run->trajectories[point->segment].opens_series;
    for (size_t i = 0; is_given && point->output == 0 && i < outputs; i++)
        absorb(v, point, i, ODL_EXACT_NOISE);
    if (!v->starts.scaled || point->output % v->starts.density != 0)
        return;
    const odl_segment segment = v->run->segments[point->segment];
    const size_t row = segment.rows.first + point->output / v->starts.density;
    for (size_t i = 0; row < segment.scored && i < outputs; i++) {
        const double measured = odl_scaled_row(v->starts.scaled, segment.rows.series, row)[i];
        const double level = level_of(v, &sensing->uncertainty->sensors[i]);
        if (!isnan(measured))
            absorb(v, point, i, odl_sensed_deviation(sensing, i, level, measured));
    }
}

/* What a filter has added to the process noise stands for an error of the slopes that lasts. So in
 * a forecast its deviations add up, and not its variances. Each row of the drift is what one of its
 * sources has done to the state. */
static void carry_drift(const visiting *v, const odl_waypoint *point) {
    const odl_kalman *filter = &v->filter.filter;
    const size_t n = filter->states, size = odl_kalman_size(filter);
    if (v->drifts == 0)
        return;
    for (double *source = v->drift; source < v->drift + n * size; source += size) {
        for (size_t i = 0; i < n; i++)
            v->moved[i] = odl_dot(point->transition + i * n, source, n);
        odl_copy(source, v->moved, n);
    }
    odl_add_shape(filter, v->adaptation.shape, v->adaptation.rates, point->elapsed, v->drift);
}

/* After the usual time between readings, the drift's variance is the one that the filter adds. */
static void add_adaptation(const visiting *v, const odl_waypoint *point, size_t output,
                           odl_variances *found) {
    const odl_kalman *filter = &v->filter.filter;
    const size_t size = odl_kalman_size(filter);
    const odl_sensing *sensing = point->sensing;
    const odl_sight sight = odl_sight_of(sensing->by_state, filter->states, output);
    const odl_track_record *record = &v->adaptation.records[output];
    const double pace = record->pace > 0 ? record->pace : sensing->uncertainty->interval;
    for (const double *source = v->drift; source < v->drift + v->drifts * size; source += size)
        found->start += odl_square(odl_kalman_effect(filter, source, sight)) / pace;
    const odl_correction correction = odl_correction_of(record, 0, 0);
    const double time = v->run->trajectories[point->segment].times[point->output];
    found->start *= odl_uncorrected_share(&correction, time);
    if (record->white > 0)
        found->level = hypot(found->level,
                             sqrt(record->white) / odl_sensed_deviation(sensing, output, 1, NAN));
}

static void visit_waypoint(void *context, const odl_waypoint *point) {
    visiting *v = context;
    const odl_uncertainty *uncertainty = point->sensing->uncertainty;
    const odl_start_source source = source_of(v, point->segment);
    if (point->output == 0)
        begin_segment(v, point->segment);
    if (point->output > 0 || source != ODL_FROM_FILTER) {
        odl_tracker_advance(&v->calm, point, NULL);
        if (v->has_process)
            odl_tracker_advance(&v->driven, point, uncertainty->process);
    }
    if (source == ODL_FROM_WARMUP)
        warm_up(v, point);
    else if (source == ODL_FROM_FILTER && point->output > 0)
        carry_drift(v, point);
    const double rows = (v->run->trajectories[point->segment].times[point->output] - v->last_seen) /
                        uncertainty->interval;
    for (size_t i = 0; i < v->run->model->columns.state_count; i++) {
        const double start = odl_tracker_look(&v->calm, point->sensing, i);
        const double both = v->has_process ? odl_tracker_look(&v->driven, point->sensing, i) : 0;
        odl_variances found = {level_of(v, &uncertainty->sensors[i]), start, fmax(both - start, 0),
                               v->calm.derivatives, rows / (rows + ROWS_TO_BLEND)};
        if (source == ODL_FROM_FILTER)
            add_adaptation(v, point, i, &found);
        v->visit(v->context, point, i, &found);
    }
}

/* The filter's own residuals make this one adapt as that did. */
static void follow_filter(visiting *v, const odl_waypoint *point) {
    const odl_sensing *sensing = point->sensing;
    const odl_scaled *scaled = v->starts.scaled;
    const odl_row_range rows = v->both.segments[point->segment].rows;
    const odl_series *series = scaled->series[rows.series].source;
    const size_t m = scaled->measured, row = rows.first + point->output;
    const double *measured = odl_measured_at(&v->both, scaled, point);
    const odl_kalman_reading reading = {
        m, sensing->by_state, v->starts.misses + (series->first_row + row) * m, v->deviations};
    if (row == 0) {
        odl_tracker_begin(&v->filter, v->roots[false]);
        odl_adaptation_reset(&v->adaptation, sensing->model);
    }
    odl_tracker_advance(&v->filter, point, sensing->uncertainty->process);
    for (size_t i = 0; i < m; i++)
        v->deviations[i] =
            odl_sensed_deviation(sensing, i, sensing->uncertainty->sensors[i].level, measured[i]);
    odl_kalman_adapt(&v->filter.filter, &v->adaptation, series->times[row], &reading,
                     v->deviations);
    for (size_t i = 0; i < m; i++)
        if (isfinite(reading.residuals[i] + sensing->values[i]))
            odl_tracker_absorb(&v->filter, sensing, i, 0, v->deviations[i]);
}

static void visit_either(void *context, const odl_waypoint *point) {
    odl_waypoint own = *point;
    own.segment /= 2;
    if (point->segment % 2 == 0)
        follow_filter(context, point);
    else
        visit_waypoint(context, &own);
}

/* The filter's rows [first, end) of a series, whose first segment is `opening`. */
static odl_trajectory filtered_rows(const visiting *v, odl_row_range rows,
                                    const odl_trajectory *opening) {
    const odl_series *series = v->starts.scaled->series[rows.series].source;
    const size_t n = v->run->model->graph.states;
    odl_trajectory made = odl_scaled_trajectory(v->starts.scaled, rows);
    made.states = (double *)v->starts.filtered + (series->first_row + rows.first) * n;
    made.start = rows.first > 0 ? made.states - n : opening->start;
    made.start_time = rows.first > 0 ? series->times[rows.first - 1] : made.start_time;
    made.reached = made.count;
    return made;
}

static void interleave(visiting *v, odl_arena *arena) {
    const odl_run *run = v->run;
    odl_run *both = &v->both;
    *both = *run;
    both->count = 2 * run->count;
    both->segments = ODL_NEW(arena, odl_segment, both->count);
    both->trajectories = ODL_NEW(arena, odl_trajectory, both->count);
    for (size_t k = 0, opening = 0, seen = 0; !arena->failed && k < run->count; k++) {
        const odl_row_range rows = run->segments[k].rows;
        if (rows.series != run->segments[opening].rows.series)
            opening = k, seen = 0;
        both->trajectories[2 * k + 1] = run->trajectories[k];
        if (source_of(v, k) != ODL_FROM_FILTER)
            continue;
        both->segments[2 * k].rows = (odl_row_range){rows.series, seen, rows.first + 1};
        both->trajectories[2 * k] =
            filtered_rows(v, both->segments[2 * k].rows, &run->trajectories[opening]);
        seen = rows.first + 1;
    }
}

odl_status odl_visit_variances(const odl_run *run, const odl_uncertainty *uncertainty,
                               odl_starts_known starts, odl_variances_visitor *visit, void *context,
                               odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t n = run->model->graph.states;
    const size_t offsets =
        starts.sources ? odl_room_for_offsets(run->model->columns.state_count) : 0;
    const size_t size = n + offsets;
    const odl_sensing sensing = odl_sensing_create(run->model, uncertainty, true, &arena);
    visiting v = {.run = run,
                  .starts = starts,
                  .visit = visit,
                  .context = context,
                  .roots = {odl_start_root(run->model, false, &arena),
                            odl_start_root(run->model, true, &arena)},
                  .calm = starts.sources ? odl_tracker_create(n, offsets, sensing.stride, &arena)
                                         : odl_tracker_create_calm(n, sensing.stride, &arena),
                  .driven = odl_tracker_create(n, offsets, 0, &arena),
                  .filter = odl_tracker_create(n, offsets, sensing.stride, &arena),
                  .adaptation = odl_adaptation_create(run->model, &arena),
                  .deviations = ODL_NEW(&arena, double, run->model->columns.state_count),
                  .drift = ODL_NEW(&arena, double, (size * size)),
                  .moved = ODL_NEW(&arena, double, n)};
    v.filter.adaptation = &v.adaptation;
    v.driven.axes = v.filter.axes = uncertainty->axes;
    if (starts.sources)
        interleave(&v, &arena);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    return odl_visit_along(starts.sources ? &v.both : run, &sensing, !starts.scaled,
                           starts.sources ? visit_either : visit_waypoint, &v, error);
}
