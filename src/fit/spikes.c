#include "fit/spikes.h"

#include "base/numbers.h"
#include "fit/tuning.h"

enum { WIDTH = 2 * ODL_LONGEST_DROPOUT + 1 };

/* Of the second differences of normal noise, over its standard deviation: 0.6745 sqrt(6). */
static const double MEDIAN_SECOND_DIFFERENCE = 1.652;

odl_column_trace odl_column_trace_create(size_t most, odl_arena *arena) {
    return (odl_column_trace){0, ODL_NEW(arena, double, most), ODL_NEW(arena, size_t, most),
                              ODL_NEW(arena, size_t, most)};
}

void odl_column_trace_add(odl_column_trace *trace, size_t series, size_t row, double value) {
    if (isnan(value))
        return;
    trace->values[trace->count] = value;
    trace->series[trace->count] = series;
    trace->rows[trace->count++] = row;
}

odl_column_trace odl_column_trace_of(const odl_data *data, size_t column, odl_arena *arena) {
    const size_t outputs = data->info.columns.state_count, inputs = data->info.columns.input_count;
    odl_column_trace trace = odl_column_trace_create(data->info.rows, arena);
    for (size_t s = 0; !arena->failed && s < data->info.series_count; s++)
        for (size_t r = 0; r < data->series[s].rows; r++)
            odl_column_trace_add(&trace, s, r,
                                 column < outputs
                                     ? data->series[s].states[r * outputs + column]
                                     : data->series[s].inputs[r * inputs + column - outputs]);
    return trace;
}

static double noise_of(const odl_column_trace *trace, double *scratch) {
    const double *x = trace->values;
    const size_t stride = odl_divide_up(trace->count, ODL_ROWS_FOR_CORRELATION);
    size_t count = 0;
    for (size_t k = 2; k < trace->count; k += stride)
        if (trace->series[k] == trace->series[k - 2])
            scratch[count++] = fabs(x[k] - 2 * x[k - 1] + x[k - 2]);
    return count > 0 ? odl_quantile(scratch, count, 0.5) / MEDIAN_SECOND_DIFFERENCE : 0;
}

static double median_of(const double *values) {
    double sorted[WIDTH];
    for (size_t k = 0; k < WIDTH; k++) {
        size_t place = k;
        for (; place > 0 && sorted[place - 1] > values[k]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = values[k];
    }
    return sorted[WIDTH / 2];
}

/* A fast transient at the end of a series has neighbours on one side only. Unlike a fault, it
 * passes through values in between. */
static bool is_abrupt(const double *window, double median, double height, double noise) {
    for (size_t k = 0; k < WIDTH; k++) {
        const double off = fabs(window[k] - median);
        if (off > fmax(ODL_OUTLIER_DEVIATIONS * noise, ODL_ABRUPT * fabs(height)) &&
            off < (1 - ODL_ABRUPT) * fabs(height))
            return false;
    }
    return true;
}

odl_spikes odl_find_spikes(const odl_column_trace *trace, odl_arena *arena) {
    odl_spikes spikes = {ODL_NEW(arena, double, trace->count), 0};
    double *scratch = ODL_NEW(arena, double, trace->count), low = INFINITY, high = -INFINITY;
    if (arena->failed || trace->count == 0)
        return spikes;
    const double noise = noise_of(trace, scratch);
    for (size_t first = 0, end = 0; first < trace->count; first = end) {
        while (end < trace->count && trace->series[end] == trace->series[first])
            end++;
        for (size_t k = first; k < end; k++) {
            const bool is_long = end - first >= 2 * (size_t)WIDTH;
            const size_t from =
                is_long ? odl_min(odl_max(k, first + WIDTH / 2) - WIDTH / 2, end - WIDTH) : k;
            const double median = is_long ? median_of(trace->values + from) : trace->values[k],
                         height = trace->values[k] - median;
            low = fmin(low, median);
            high = fmax(high, median);
            if (fabs(height) > ODL_OUTLIER_DEVIATIONS * noise &&
                (k == from + WIDTH / 2 || is_abrupt(trace->values + from, median, height, noise)))
                spikes.heights[k] = height;
        }
    }
    spikes.range = high - low;
    return spikes;
}
