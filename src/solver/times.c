#include "solver/times.h"

#include "base/error.h"

#include <math.h>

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
