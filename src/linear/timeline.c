#include "linear/timeline.h"

#include "base/numbers.h"

#include <float.h>

/* Goes through one record. While `timeline` has no points, it only counts them. */
typedef struct walk {
    const odl_linear_problem *problem;
    const odl_onset *onsets;
    const odl_linear_record *record;
    odl_timeline *timeline;
    size_t *cursors;         /* [k]: the row from which each input now takes its value */
    double tolerance;        /* times that are closer are one */
    double time;             /* of the last visit */
    double *values, *slopes; /* [k + 1]: of the inputs then */
    double point_time;       /* of the last point */
    double *areas, *moments; /* [k]: integrals since then of u, and of u times the time since */
    double length;           /* of the last step that was not 0 */
} walk;

/* Moves the cursors up to `time`, and returns when the first of them will move again. */
static double move_cursors(walk *w, double time) {
    const odl_linear_record *record = w->record;
    double next = INFINITY;
    for (size_t i = 0; i < w->problem->inputs; i++) {
        const double delay = w->onsets[i].delay;
        size_t *row = &w->cursors[i];
        while (*row + 1 < record->rows && record->times[*row + 1] + delay <= time + w->tolerance)
            ++*row;
        if (*row + 1 < record->rows)
            next = odl_smaller(next, record->times[*row + 1] + delay);
    }
    return next;
}

static void read_inputs(walk *w, double time) {
    const odl_linear_record *record = w->record;
    const size_t k = w->problem->inputs;
    for (size_t i = 0; i < k; i++) {
        const size_t row = w->cursors[i];
        const double *input = record->inputs + row * k + i;
        const double since = time - w->onsets[i].delay - record->times[row];
        const bool ramps =
            w->problem->hold == ODL_HOLD_LINEAR && row + 1 < record->rows && since >= -w->tolerance;
        w->slopes[i] =
            ramps ? (input[k] - input[0]) / (record->times[row + 1] - record->times[row]) : 0;
        w->values[i] = input[0] + w->slopes[i] * since;
    }
    w->values[k] = 1;
    w->time = time;
}

static void integrate_inputs(walk *w, double time) {
    const double length = time - w->time, middle = w->time - w->point_time + length / 2;
    for (size_t i = 0; i < w->problem->inputs; i++) {
        const double area = length * (w->values[i] + w->slopes[i] * length / 2);
        w->areas[i] += area;
        w->moments[i] += area * middle + w->slopes[i] * length * length * length / 12;
    }
}

/* Sets the step from the last point to `time`. Steps that differ only by the rounding of times get
 * the very same length, so that they share their discretisation. */
static void end_step(walk *w, double time) {
    odl_timeline *t = w->timeline;
    const size_t last = t->point_count - 1, width = t->inputs + 1;
    const double length = time - w->point_time;
    if (length <= w->tolerance)
        return;
    if (fabs(length - w->length) > w->tolerance) {
        w->length = length;
        t->changes++;
    }
    t->points[last].length = w->length;
    for (size_t i = 0; t->sample->thinning > 1 && i < t->inputs; i++) {
        const double mean = w->areas[i] / length;
        const double slope = 12 * (w->moments[i] / length - mean * length / 2) / odl_square(length);
        t->levels[last * width + i] = mean - slope * length / 2;
        t->slopes[last * width + i] = slope;
    }
}

static void begin_step(walk *w, odl_point point) {
    odl_timeline *t = w->timeline;
    const size_t width = t->inputs + 1, at = t->point_count * width;
    for (size_t i = 0; i < t->inputs; i++) {
        point.early |= w->time - w->onsets[i].delay < w->record->times[0] - w->tolerance;
        w->areas[i] = w->moments[i] = 0;
    }
    w->point_time = w->time;
    t->points[t->point_count] = point;
    odl_copy(t->values + at, w->values, width);
    odl_copy(t->levels + at, w->values, width);
    odl_copy(t->slopes + at, w->slopes, width);
    for (size_t o = 0; point.outputs && o < t->outputs; o++)
        t->cells += isnan(point.outputs[o]) ? 0 : 1;
}

/* Comes to a time at which an input changes or a row lies. It becomes a point if it is `kept`. */
static void visit(walk *w, double time, bool first, bool kept, odl_point point) {
    if (w->timeline->points) {
        if (!first && w->timeline->sample->thinning > 1)
            integrate_inputs(w, time);
        if (!first && kept)
            end_step(w, time);
        read_inputs(w, time);
        if (kept)
            begin_step(w, point);
    }
    w->timeline->point_count += kept;
}

static void add_run(walk *w, double reach) {
    const odl_linear_record *record = w->record;
    const size_t thinning = w->timeline->sample->thinning;
    const double *times = record->times;
    if (record->first >= record->end)
        return;
    w->tolerance = SAME_TIME * w->problem->interval +
                   4 * DBL_EPSILON * fmax(fabs(times[0]), fabs(times[record->end - 1]));
    size_t first = record->first;
    while (first < record->end && times[first] < times[0] + reach - w->tolerance)
        first++;
    for (size_t i = 0; first < record->end && i < w->problem->inputs; i++) {
        const size_t passed = odl_count_up_to(times, first + 1, times[first] - w->onsets[i].delay);
        w->cursors[i] = passed > 0 ? passed - 1 : 0;
    }
    double change = INFINITY;
    for (size_t row = first; row < record->end; row++) {
        odl_point point = {.block = (unsigned)((row - first) * BLOCKS / (record->end - first))};
        while (change < times[row] - w->tolerance) {
            const double time = change;
            change = move_cursors(w, time);
            visit(w, time, false, thinning == 1, point);
        }
        change = move_cursors(w, times[row]);
        point.outputs = record->outputs + row * w->problem->outputs;
        visit(w, times[row], row == first, (row - first) % thinning == 0, point);
    }
}

static void add_runs(walk *w, double reach) {
    odl_timeline *timeline = w->timeline;
    timeline->point_count = 0;
    for (size_t run = 0; run < timeline->run_count; run++) {
        w->record = &w->problem->records[run];
        add_run(w, reach);
        timeline->starts[run + 1] = timeline->point_count;
    }
}

odl_timeline *odl_timeline_create(const odl_sample *sample, const odl_onset *onsets, double reach,
                                  odl_arena *arena) {
    if (!sample)
        return NULL;
    const odl_linear_problem *problem = &sample->problem;
    const size_t k = problem->inputs;
    odl_timeline timeline = {.sample = sample,
                             .outputs = problem->outputs,
                             .inputs = k,
                             .run_count = problem->record_count,
                             .starts = ODL_NEW(arena, size_t, problem->record_count + 1)};
    walk w = {.problem = problem,
              .onsets = onsets,
              .timeline = &timeline,
              .cursors = ODL_NEW(arena, size_t, k),
              .values = ODL_NEW(arena, double, k + 1),
              .slopes = ODL_NEW(arena, double, k + 1),
              .areas = ODL_NEW(arena, double, k),
              .moments = ODL_NEW(arena, double, k),
              .length = sample->step};
    if (arena->failed)
        return NULL;
    add_runs(&w, reach);
    const size_t size = timeline.point_count * (k + 1);
    timeline.points = ODL_NEW(arena, odl_point, timeline.point_count);
    timeline.values = ODL_NEW(arena, double, size);
    timeline.levels = sample->thinning > 1 ? ODL_NEW(arena, double, size) : timeline.values;
    timeline.slopes = ODL_NEW(arena, double, size);
    if (arena->failed)
        return NULL;
    add_runs(&w, reach);
    return odl_arena_copy(arena, &timeline, 1, sizeof timeline);
}

odl_pole_limits odl_timeline_limits(const odl_timeline *timeline, bool may_grow) {
    const odl_sample *sample = timeline->sample;
    const double fastest = FASTEST_POLE / sample->step;
    return (odl_pole_limits){.growth = may_grow ? fmin(MOST_GROWTH / sample->span, fastest) : 0,
                             .decay = fastest,
                             .frequency = fastest,
                             .resolution = 1 / sample->span};
}

void odl_timeline_advance(const odl_timeline *timeline, size_t point, odl_stepping *stepping,
                          odl_pair *state) {
    const double length = timeline->points[point].length;
    const size_t at = point * (timeline->inputs + 1);
    if (length == 0)
        return;
    if (length != stepping->length)
        odl_modal_discretise(stepping->modal, length, stepping->transitions);
    stepping->length = length;
    odl_modal_advance(stepping->modal, stepping->transitions, timeline->levels + at,
                      timeline->slopes + at, state);
}
