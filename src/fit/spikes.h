/* Spikes: values, up to a few in a row, that lie far off the median of their neighbours (Hampel's
 * filter). */
#ifndef ODL_FIT_SPIKES_H
#define ODL_FIT_SPIKES_H

#include "data/data.h"

/* One column's values without its empty cells, series after series. */
typedef struct odl_column_trace {
    size_t count;
    double *values;        /* [count] */
    size_t *series, *rows; /* [count]: where each is from */
} odl_column_trace;

/* With room for `most` values. The caller checks the arena. */
odl_column_trace odl_column_trace_create(size_t most, odl_arena *arena);

/* Ignores a NaN. */
void odl_column_trace_add(odl_column_trace *trace, size_t series, size_t row, double value);

/* `column` counts the outputs, then the inputs. The caller checks the arena. */
odl_column_trace odl_column_trace_of(const odl_data *data, size_t column, odl_arena *arena);

typedef struct odl_spikes {
    double *heights; /* [count]: over the median of the neighbours, or 0 for what noise explains */
    double range;    /* of those medians */
} odl_spikes;

/* The caller checks the arena. */
odl_spikes odl_find_spikes(const odl_column_trace *trace, odl_arena *arena);

#endif
