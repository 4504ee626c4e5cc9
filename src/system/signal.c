#include "system/signal.h"

#include "base/numbers.h"
#include "portable/line.h"

void odl_fill_missing(const double *times, size_t rows, odl_hold hold, double *column,
                      size_t stride) {
    for (size_t first = 0, end = 0; first < rows; first = end + 1) {
        for (end = first; end < rows && isnan(column[end * stride]);)
            end++;
        const size_t before = first > 0 ? first - 1 : odl_min(end, rows - 1);
        const bool bridged = hold == ODL_HOLD_LINEAR && end < rows && times[end] > times[before];
        const double from = column[before * stride];
        const double slope =
            bridged ? (column[end * stride] - from) / (times[end] - times[before]) : 0;
        for (size_t r = first; r < end; r++)
            column[r * stride] = from + slope * (times[r] - times[before]);
    }
}

/* Whether the line of the last piece also passes through `values` at `time`, but for rounding. */
static bool lies_on_last_piece(const odl_signal *signal, double origin, double time,
                               const double *values) {
    const size_t piece = signal->pieces - 1;
    for (size_t i = 0; i < signal->inputs; i++) {
        const size_t cell = piece * signal->inputs + i;
        if (!odl_line_passes(signal->starts[piece], signal->values[cell], signal->slopes[cell],
                             origin, time, values[i]))
            return false;
    }
    return true;
}

/* Makes the signal run from `from` at `start` to `to` at `end`, in a new piece if it must. */
static void append_line(odl_signal *signal, double origin, double start, const double *from,
                        double end, const double *to) {
    const size_t inputs = signal->inputs;
    if (!lies_on_last_piece(signal, origin, start, from) ||
        !lies_on_last_piece(signal, origin, end, to)) {
        signal->starts[signal->pieces] = start;
        odl_copy(signal->values + signal->pieces * inputs, from, inputs);
        signal->pieces++;
    }
    const size_t piece = signal->pieces - 1;
    /* Taking the slope over the whole piece keeps its rounding from growing with the length. */
    for (size_t i = 0; from != to && i < inputs; i++)
        signal->slopes[piece * inputs + i] =
            (to[i] - signal->values[piece * inputs + i]) / (end - signal->starts[piece]);
}

odl_signal *odl_signal_create(const odl_samples *samples, odl_arena *arena) {
    const size_t rows = samples->rows, inputs = samples->inputs;
    ODL_SCOPED_ARENA(scratch);
    double *cells = odl_arena_copy(&scratch, samples->values, rows * inputs, sizeof(double));
    arena->failed |= scratch.failed;
    odl_signal *signal = ODL_NEW(arena, odl_signal, 1);
    const odl_signal first_piece = {.inputs = inputs,
                                    .pieces = 1,
                                    .starts = ODL_NEW(arena, double, rows + 2),
                                    .values = ODL_NEW(arena, double, (rows + 1) * inputs),
                                    .slopes = ODL_NEW(arena, double, (rows + 1) * inputs)};
    if (arena->failed)
        return NULL;
    for (size_t i = 0; i < inputs; i++)
        odl_fill_missing(samples->times, rows, samples->hold, cells + i, inputs);
    *signal = first_piece;
    signal->starts[0] = samples->times[0];
    odl_copy(signal->values, cells, inputs);

    const double *times = samples->times;
    for (size_t r = 0; r < rows; r++) {
        const bool last = r + 1 == rows, sloped = samples->hold == ODL_HOLD_LINEAR && !last;
        const double *from = cells + r * inputs;
        const double end = last ? times[r] + (times[r] - times[0]) : times[r + 1];
        if (last || end > times[r])
            append_line(signal, samples->origin, times[r], from, end,
                        sloped ? from + inputs : from);
    }
    signal->starts[signal->pieces] = INFINITY;
    return signal;
}

void odl_signal_set_ramp(odl_signal *signal, size_t input, double at_zero, double slope) {
    for (size_t p = 0; p < signal->pieces; p++) {
        signal->values[p * signal->inputs + input] = at_zero + slope * signal->starts[p];
        signal->slopes[p * signal->inputs + input] = slope;
    }
}

void odl_signal_rescale(odl_signal *signal, size_t input, double offset, double scale) {
    for (size_t cell = input; cell < signal->pieces * signal->inputs; cell += signal->inputs) {
        signal->values[cell] = (signal->values[cell] - offset) / scale;
        signal->slopes[cell] /= scale;
    }
}

static void reverse_rows(double *cells, size_t rows, size_t width) {
    for (size_t r = 0; r < rows / 2; r++) {
        for (size_t i = 0; i < width; i++) {
            double *low = &cells[r * width + i], *high = &cells[(rows - 1 - r) * width + i];
            const double swapped = *low;
            *low = *high;
            *high = swapped;
        }
    }
}

void odl_signal_mirror(odl_signal *signal) {
    const size_t pieces = signal->pieces, inputs = signal->inputs;
    for (size_t p = 0; p < pieces; p++) {
        const double end = signal->starts[odl_min(p + 1, pieces - 1)];
        for (size_t i = 0; i < inputs; i++) {
            signal->values[p * inputs + i] = odl_signal_value(signal, p, i, end);
            signal->slopes[p * inputs + i] *= -1;
        }
        signal->starts[p] = -end;
    }
    reverse_rows(signal->starts, pieces, 1);
    reverse_rows(signal->values, pieces, inputs);
    reverse_rows(signal->slopes, pieces, inputs);
}

size_t odl_signal_piece_at(const odl_signal *signal, double time) {
    return odl_count_up_to(signal->starts + 1, signal->pieces - 1, time);
}
