/* Inputs as functions of time: linear pieces that meet at breaks. */
#ifndef ODL_SYSTEM_SIGNAL_H
#define ODL_SYSTEM_SIGNAL_H

#include "base/arena.h"

#include <odelock/solver.h>

/* Piece p is values[p] + slopes[p] (t - starts[p]), up to starts[p + 1]. The first piece reaches
 * back for ever and the last goes on for ever, so the breaks are the starts after the first. */
typedef struct odl_signal {
    size_t inputs, pieces;
    double *starts; /* [pieces + 1], the last one infinite */
    double *values; /* [pieces][inputs] */
    double *slopes; /* [pieces][inputs] */
    bool
        *jumps; /* [pieces]: whether a dose is given where the piece starts; NULL if none ever is */
} odl_signal;

typedef struct odl_samples {
    size_t rows, inputs;
    double origin;        /* what was taken off the times, which tells how they were rounded */
    const double *times;  /* [rows], sorted; of rows with one time, the last holds from there on */
    const double *values; /* [rows][inputs]; the hold rule fills in for NaN */
    odl_hold hold;
} odl_samples;

/* Fills the NaNs of a column [rows], `stride` apart, by the hold rule. Leading ones take the first
 * value. */
void odl_fill_missing(const double *times, size_t rows, odl_hold hold, double *column,
                      size_t stride);

/* Every input needs a value in some row. Outside the rows, inputs are held. NULL if the arena
 * fails. */
odl_signal *odl_signal_create(const odl_samples *samples, odl_arena *arena);

/* Makes one input the straight line at_zero + slope t, which adds no break. */
void odl_signal_set_ramp(odl_signal *signal, size_t input, double at_zero, double slope);

/* Turns one input u into (u - offset) / scale. */
void odl_signal_rescale(odl_signal *signal, size_t input, double offset, double scale);

/* Turns u(t) into u(-t). */
void odl_signal_mirror(odl_signal *signal);

/* The piece that holds just after `time`. */
size_t odl_signal_piece_at(const odl_signal *signal, double time);

static inline double odl_signal_value(const odl_signal *signal, size_t piece, size_t input,
                                      double time) {
    const size_t at = piece * signal->inputs + input;
    return signal->values[at] + signal->slopes[at] * (time - signal->starts[piece]);
}

#endif
