/* A data set as a model sees it: scaled, with its inputs turned into signals. */
#ifndef ODL_MODEL_SCALED_H
#define ODL_MODEL_SCALED_H

#include "data/data.h"
#include "model/model.h"
#include "model/residuals.h"

typedef struct odl_scaled_series {
    const odl_series *source;
    const double *states;     /* [rows][measured] */
    const odl_signal *signal; /* NULL without inputs */
    double opening;           /* see odl_model_opening() */
} odl_scaled_series;

typedef struct odl_scaled {
    size_t measured; /* states */
    size_t rows, count;
    odl_scaled_series *series; /* [count] */
} odl_scaled;

/* Rows [first, end) of a series. */
typedef struct odl_row_range {
    size_t series, first, end;
} odl_row_range;

typedef struct odl_row_ranges {
    size_t count;
    odl_row_range *items;
} odl_row_ranges;

odl_status odl_scaled_create(const odl_model *model, const odl_data *data, odl_arena *arena,
                             odl_scaled *scaled, odl_error *error);

/* The signal of a model's inputs from unscaled samples. NULL without inputs or memory. */
odl_signal *odl_model_signal(const odl_model *model, odl_samples samples, odl_arena *arena);

/* Each series, whole. */
odl_row_ranges odl_scaled_whole(const odl_scaled *scaled, odl_arena *arena);

size_t odl_rows_in(odl_row_ranges ranges);

bool odl_measures_every_state(const odl_scaled *scaled, odl_row_range range);

/* A trajectory from a range's first row over all of them, still without start and outputs. */
static inline odl_trajectory odl_scaled_trajectory(const odl_scaled *scaled, odl_row_range range) {
    const odl_scaled_series *series = &scaled->series[range.series];
    const double *times = series->source->times + range.first;
    return (odl_trajectory){.name = series->source->name,
                            .origin = series->source->origin,
                            .signal = series->signal,
                            .start_time = range.first == 0 ? series->opening : times[0],
                            .opens_series = range.first == 0,
                            .times = times,
                            .count = range.end - range.first};
}

static inline const double *odl_scaled_row(const odl_scaled *scaled, size_t series, size_t row) {
    return scaled->series[series].states + row * scaled->measured;
}

/* The measurements in a range, for the trajectory over it. */
static inline odl_targets odl_scaled_targets(const odl_scaled *scaled, odl_row_range range) {
    return (odl_targets){odl_scaled_row(scaled, range.series, range.first), range.end - range.first,
                         scaled->measured, scaled->measured};
}

#endif
