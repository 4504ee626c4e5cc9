/* odl_solve(): the driver on a user's callback. */
#include "base/error.h"
#include "base/numbers.h"
#include "solver/times.h"
#include "system/callback.h"

static odl_status check_ode(const odl_ode *ode, const double *start, odl_error *error) {
    if (ode->states == 0 || !ode->slope)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "an ODE needs a state and a slope function");
    if (!odl_all_finite(start, ode->states))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "the start state is not finite");
    if (ode->inputs == 0)
        return ODL_OK;
    if (ode->input_rows == 0 || !odl_all_finite(ode->input_times, ode->input_rows) ||
        !odl_all_finite(ode->input_values, ode->input_rows * ode->inputs))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "inputs need at least one row, all finite");
    for (size_t r = 1; r < ode->input_rows; r++)
        if (ode->input_times[r] < ode->input_times[r - 1])
            return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "input times go back in row %zu", r);
    return ODL_OK;
}

odl_status odl_solve(const odl_ode *ode, const odl_solver *solver, const double *start,
                     const double *times, size_t count, double *out, odl_solve_counts *counts,
                     odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_driver_options options = {.solver = *solver, .batch = 1, .threads = 1};
    odl_trajectory trajectory = {.name = ode->name, .start = start};
    trajectory.states = out;
    ODL_TRY(check_ode(ode, start, error));
    ODL_TRY(odl_solver_resolve(&options.solver, 0, error));
    ODL_TRY(odl_trajectory_set_times(&trajectory, times, count, &arena, error));
    odl_trajectory_set_inputs(&trajectory, ode, &arena);

    size_t evaluations = 0;
    const double direction = trajectory.mirrored ? -1 : 1;
    const odl_callback_field callback = {.field = odl_callback_describe(ode),
                                         .ode = ode,
                                         .origin = trajectory.origin,
                                         .direction = direction,
                                         .last_time = options.solver.step > 0 ? direction * INFINITY
                                                                              : times[count - 1],
                                         .evaluations = &evaluations};
    odl_driver *driver = NULL;
    ODL_TRY(odl_driver_create(&(odl_system){.slope = &callback.field}, &options, &arena, &driver,
                              error));
    const odl_status status = odl_driver_solve(driver, &trajectory, 1, error);
    if (counts)
        *counts = (odl_solve_counts){trajectory.steps, trajectory.rejections, evaluations};
    return status;
}
