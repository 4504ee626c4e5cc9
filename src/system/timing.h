/* Signals whose inputs act late, or as doses. */
#ifndef ODL_SYSTEM_TIMING_H
#define ODL_SYSTEM_TIMING_H

#include "portable/line.h"
#include "system/signal.h"

typedef struct odl_input_timing {
    /* The signal is u(t - delay), and the first sample until that has arrived. */
    double delay;
    /* An amount that is given at an instant. The signal has it in the one piece that starts there,
     * for the system's jump to read, and is 0 elsewhere. An empty cell is no dose. */
    bool is_dose;
} odl_input_timing;

/* odl_signal_create(), with timings [inputs]. */
odl_signal *odl_signal_create_timed(const odl_samples *samples, const odl_input_timing *timings,
                                    odl_arena *arena);

/* The same signal with breaks at sorted times [count] too, where a field switches by itself. */
odl_signal *odl_signal_with_breaks(const odl_signal *signal, const double *times, size_t count,
                                   odl_arena *arena);

#endif
