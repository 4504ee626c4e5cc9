#include "support/scalar.h"

#include "support/check.h"

#include <math.h>

static bool call(double t, const double *y, const double *u, double *dydt, void *user) {
    scalar *system = user;
    system->calls++;
    system->earliest = fmin(system->earliest, t);
    system->latest = fmax(system->latest, t);
    dydt[0] = system->slope(t, y[0], system->input_rows > 0 ? u[0] : 0);
    return true;
}

odl_status scalar_solve(scalar *system, odl_solver solver, double start, const double *times,
                        size_t count, double *out, odl_error *error) {
    system->calls = 0;
    system->earliest = INFINITY;
    system->latest = -INFINITY;
    const odl_ode ode = {.states = 1,
                         .slope = call,
                         .user = system,
                         .name = "probe",
                         .inputs = system->input_rows > 0,
                         .input_rows = system->input_rows,
                         .input_times = system->input_times,
                         .input_values = system->input_values,
                         .hold = system->hold};
    return odl_solve(&ode, &solver, &start, times, count, out, &system->counts, error);
}

double scalar_at(scalar *system, odl_solver solver, double from, double start, double to) {
    double out[2];
    assert_ok(scalar_solve(system, solver, start, (const double[]){from, to}, 2, out, &error));
    return out[1];
}
