#include "report/bands.h"

#include "base/error.h"
#include "predict/band.h"

enum {
    MOST_CORNERS = 600, /* of an edge; each then holds the band over its share of the times */
    MOST_TIMES = 100000,
};

typedef struct outliner {
    const odl_dense_run *dense;
    const odl_shown *shown;
    size_t first_segment, times, seen, corners;
    odl_curves *outline;
} outliner;

static void add_cell(void *context, size_t segment, size_t time, size_t column,
                     odl_band_cell cell) {
    outliner *o = context;
    const size_t k = o->first_segment + segment;
    if (time < odl_first_drawn(o->dense, k))
        return;
    const odl_trajectory *trajectory = &o->dense->run.trajectories[k];
    const size_t there = o->seen * o->corners / o->times, back = 2 * o->corners - 1 - there;
    o->seen += column + 1 == o->shown->of;
    o->outline->times[there] = o->outline->times[back] =
        trajectory->origin + trajectory->times[time];
    for (size_t c = 0; c < o->shown->measured; c++) {
        if (o->shown->states[c] != column)
            continue;
        double *values = o->outline->values[c];
        values[there] = fmin(values[there], cell.low);
        values[back] = fmax(values[back], cell.high);
    }
}

odl_status odl_outline_of_band(const odl_dense_run *dense, size_t series, double level,
                               const odl_shown *shown, odl_arena *arena, odl_curves *outline,
                               odl_error *error) {
    outliner o = {.dense = dense, .shown = shown, .outline = outline};
    odl_run part = dense->run;
    odl_starts_known starts = dense->starts;
    while (part.segments[o.first_segment].rows.series != series)
        o.first_segment++;
    part.segments += o.first_segment;
    part.trajectories += o.first_segment;
    starts.sources = starts.sources ? starts.sources + o.first_segment : NULL;
    if (starts.corrections)
        starts.corrections += o.first_segment * part.model->columns.state_count;
    part.count = part.rows = 0;
    for (size_t k = o.first_segment;
         k < dense->run.count && dense->run.segments[k].rows.series == series; k++, part.count++) {
        const size_t reached = dense->run.trajectories[k].reached;
        part.rows += reached;
        o.times += reached - odl_min(odl_first_drawn(dense, k), reached);
    }
    *outline = (odl_curves){0};
    if (!part.model->uncertainty || part.rows > MOST_TIMES || o.times < 2)
        return ODL_OK;
    o.corners = odl_min(o.times, MOST_CORNERS);
    *outline = odl_blank_curves(2 * o.corners, shown->count, arena);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    const odl_status status = odl_visit_band(&part, starts, level, add_cell, &o, error);
    if (!odl_is_numerical_failure(status))
        return status;
    *outline = (odl_curves){0};
    return ODL_OK;
}
