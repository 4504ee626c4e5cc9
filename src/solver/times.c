#include "solver/times.h"

#include "base/error.h"
#include "base/numbers.h"

#include <float.h>

odl_status odl_trajectory_set_times(odl_trajectory *trajectory, const double *times, size_t count,
                                    odl_arena *arena, odl_error *error) {
    if (count == 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a run needs at least one time");
    if (count > ODL_MAX_ROWS)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "a run may have at most %d times", ODL_MAX_ROWS);
    double *elapsed = ODL_NEW(arena, double, count);
    if (!elapsed)
        return ODL_OUT_OF_MEMORY(error);
    const bool mirrored = times[count - 1] < times[0];
    for (size_t i = 0; i < count; i++) {
        elapsed[i] = mirrored ? times[0] - times[i] : times[i] - times[0];
        if (!isfinite(elapsed[i]) || (i > 0 && elapsed[i] < elapsed[i - 1]))
            return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                            "times must be finite and run one way, but number %zu is %g", i,
                            times[i]);
    }
    trajectory->times = elapsed;
    trajectory->count = count;
    trajectory->origin = times[0];
    trajectory->mirrored = mirrored;
    return ODL_OK;
}

void odl_trajectory_set_inputs(odl_trajectory *trajectory, const odl_ode *ode, odl_arena *arena) {
    double *elapsed = ode->inputs > 0 ? ODL_NEW(arena, double, ode->input_rows) : NULL;
    if (!elapsed)
        return;
    for (size_t r = 0; r < ode->input_rows; r++)
        elapsed[r] = ode->input_times[r] - trajectory->origin;
    const odl_samples samples = {ode->input_rows, ode->inputs,       trajectory->origin,
                                 elapsed,         ode->input_values, ode->hold};
    odl_signal *signal = odl_signal_create(&samples, arena);
    if (signal && trajectory->mirrored)
        odl_signal_mirror(signal);
    trajectory->signal = signal;
}

odl_signal *odl_signal_of_stops(const odl_trajectory *trajectory, const double *stops, size_t count,
                                size_t inputs, odl_arena *arena) {
    double *starts = ODL_NEW(arena, double, count + 2);
    odl_signal signal = {.inputs = inputs,
                         .pieces = 1,
                         .starts = starts,
                         .values = ODL_NEW(arena, double, (count + 1) * inputs),
                         .slopes = ODL_NEW(arena, double, (count + 1) * inputs)};
    if (arena->failed)
        return NULL;
    for (size_t s = 0; s < count; s++)
        starts[s + 1] = (trajectory->mirrored ? -1 : 1) * (stops[s] - trajectory->origin);
    odl_sort(starts + 1, count);
    /* Stops that differ by the rounding of float32 are one, or they would leave slivers of steps.
     */
    const double end = trajectory->times[trajectory->count - 1], least = FLT_EPSILON;
    for (size_t s = 1; s <= count; s++)
        if (starts[s] > starts[signal.pieces - 1] * (1 + least) && starts[s] < end * (1 - least))
            starts[signal.pieces++] = starts[s];
    starts[signal.pieces] = INFINITY;
    return odl_arena_copy(arena, &signal, 1, sizeof signal);
}
