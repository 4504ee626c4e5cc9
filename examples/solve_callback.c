/* Solves an ODE given as a C function: a damped pendulum that gets a push from t = 2 to t = 3.
 *
 *     cc solve_callback.c $(pkg-config --cflags --libs odelock) -lm
 */
#include <odelock/odelock.h>

#include <math.h>
#include <stdio.h>

/* y is the angle and its rate, and u is the torque. */
static bool pendulum(double t, const double *y, const double *u, double *dydt, void *user) {
    (void)t;
    const double damping = *(const double *)user;
    dydt[0] = y[1];
    dydt[1] = -sin(y[0]) - damping * y[1] + u[0];
    return true;
}

int main(void) {
    double damping = 0.1;
    const odl_ode ode = {
        .states = 2,
        .slope = pendulum,
        .user = &damping,
        .name = "the pendulum",
        .inputs = 1,
        .input_rows = 3,
        .input_times = (const double[]){0, 2, 3},
        .input_values = (const double[]){0, 0.5, 0},
        .hold = ODL_HOLD_ZERO,
    };
    odl_solver solver = odl_solver_defaults();
    solver.method = "tsit5";
    solver.rtol = 1e-9;

    enum { COUNT = 6 };
    const double start[2] = {1, 0};
    const double times[COUNT] = {0, 2, 4, 6, 8, 10};
    double y[COUNT][2];
    odl_solve_counts counts;
    odl_error error;
    if (odl_solve(&ode, &solver, start, times, COUNT, &y[0][0], &counts, &error) != ODL_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    for (size_t i = 0; i < COUNT; i++)
        printf("t = %2g  angle = %9.6f  rate = %9.6f\n", times[i], y[i][0], y[i][1]);
    printf("%zu steps, %zu evaluations\n", counts.steps, counts.evaluations);
    return 0;
}
