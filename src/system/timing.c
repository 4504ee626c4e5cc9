/* Each input gets a signal of its own, and those are merged at the union of their breaks. */
#include "system/timing.h"

#include "base/numbers.h"

static odl_signal *allocate(size_t inputs, size_t most_pieces, bool has_doses, odl_arena *arena) {
    const odl_signal empty = {.inputs = inputs,
                              .starts = ODL_NEW(arena, double, most_pieces + 1),
                              .values = ODL_NEW(arena, double, (most_pieces * inputs)),
                              .slopes = ODL_NEW(arena, double, (most_pieces * inputs)),
                              .jumps = has_doses ? ODL_NEW(arena, bool, most_pieces) : NULL};
    return odl_arena_copy(arena, &empty, 1, sizeof empty);
}

/* The first piece reaches back for ever, and has no dose. Doses at one time add up. */
static odl_signal *signal_of_doses(const odl_samples *column, odl_arena *arena) {
    odl_signal *signal = allocate(1, column->rows + 1, true, arena);
    if (!signal)
        return NULL;
    size_t piece = 0;
    signal->starts[0] = column->times[0];
    for (size_t r = 0; r < column->rows; r++) {
        if (isnan(column->values[r]) || column->values[r] == 0)
            continue;
        piece += piece == 0 || column->times[r] > signal->starts[piece];
        signal->starts[piece] = column->times[r];
        signal->values[piece] += column->values[r];
        signal->jumps[piece] = true;
    }
    signal->pieces = piece + 1;
    signal->starts[signal->pieces] = INFINITY;
    return signal;
}

static odl_signal *signal_of_input(const odl_samples *samples, size_t input,
                                   odl_input_timing timing, odl_arena *arena) {
    double *times = ODL_NEW(arena, double, samples->rows),
           *values = ODL_NEW(arena, double, samples->rows);
    if (arena->failed)
        return NULL;
    for (size_t r = 0; r < samples->rows; r++) {
        times[r] = timing.delay > 0 ? odl_snap_to_row(samples->times, samples->rows, 0,
                                                      samples->times[r] + timing.delay)
                                    : samples->times[r];
        values[r] = samples->values[r * samples->inputs + input];
    }
    const odl_samples column = {samples->rows, 1, samples->origin, times, values, samples->hold};
    return timing.is_dose ? signal_of_doses(&column, arena) : odl_signal_create(&column, arena);
}

/* One input's signal, and the piece of it that merging has reached. */
typedef struct part {
    const odl_signal *signal;
    size_t piece;
} part;

static void append_piece(odl_signal *merged, const part *parts, double start) {
    const size_t p = merged->pieces++;
    merged->starts[p] = start;
    for (size_t i = 0; i < merged->inputs; i++) {
        const odl_signal *own = parts[i].signal;
        const size_t piece = parts[i].piece, cell = p * merged->inputs + i;
        const bool is_given_here = own->jumps && own->jumps[piece] && own->starts[piece] == start;
        if (is_given_here)
            merged->jumps[p] = true;
        merged->values[cell] =
            own->jumps && !is_given_here ? 0 : odl_signal_value(own, piece, 0, start);
        merged->slopes[cell] = own->slopes[piece];
    }
}

/* Moves the parts on to their earliest next break, and returns that. */
static double next_break(part *parts, size_t count) {
    double earliest = INFINITY;
    for (size_t i = 0; i < count; i++)
        earliest = fmin(earliest, parts[i].signal->starts[parts[i].piece + 1]);
    for (size_t i = 0; isfinite(earliest) && i < count; i++)
        parts[i].piece += parts[i].signal->starts[parts[i].piece + 1] == earliest;
    return earliest;
}

odl_signal *odl_signal_create_timed(const odl_samples *samples, const odl_input_timing *timings,
                                    odl_arena *arena) {
    bool has_delays = false, has_doses = false;
    for (size_t i = 0; i < samples->inputs; i++) {
        has_delays |= timings[i].delay > 0;
        has_doses |= timings[i].is_dose;
    }
    if (!has_delays && !has_doses)
        return odl_signal_create(samples, arena);
    ODL_SCOPED_ARENA(scratch);
    part *parts = ODL_NEW(&scratch, part, samples->inputs);
    size_t most_pieces = 0;
    for (size_t i = 0; i < samples->inputs; i++) {
        const odl_signal *own = signal_of_input(samples, i, timings[i], &scratch);
        if (!own || scratch.failed) {
            arena->failed = true;
            return NULL;
        }
        parts[i].signal = own;
        most_pieces += own->pieces;
    }
    odl_signal *merged = allocate(samples->inputs, most_pieces, has_doses, arena);
    if (arena->failed)
        return NULL;
    double start = samples->times[0];
    while (isfinite(start)) {
        append_piece(merged, parts, start);
        start = next_break(parts, samples->inputs);
    }
    merged->starts[merged->pieces] = INFINITY;
    return merged;
}

static void append_part(odl_signal *made, const odl_signal *signal, size_t piece, double start) {
    const size_t p = made->pieces++, inputs = signal->inputs;
    made->starts[p] = start;
    for (size_t i = 0; i < inputs; i++) {
        made->values[p * inputs + i] = odl_signal_value(signal, piece, i, start);
        made->slopes[p * inputs + i] = signal->slopes[piece * inputs + i];
    }
}

odl_signal *odl_signal_with_breaks(const odl_signal *signal, const double *times, size_t count,
                                   odl_arena *arena) {
    odl_signal *made =
        allocate(signal->inputs, signal->pieces + count, signal->jumps != NULL, arena);
    for (size_t piece = 0, k = 0; made && piece < signal->pieces; piece++) {
        append_part(made, signal, piece, signal->starts[piece]);
        if (made->jumps && signal->jumps)
            made->jumps[made->pieces - 1] = signal->jumps[piece];
        for (; k < count && times[k] < signal->starts[piece + 1]; k++)
            if (made->pieces == 1 || times[k] > made->starts[made->pieces - 1])
                append_part(made, signal, piece, times[k]);
    }
    if (made)
        made->starts[made->pieces] = INFINITY;
    return made;
}
