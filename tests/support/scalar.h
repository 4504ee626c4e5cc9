/* ODEs of one state, through the public API. */
#ifndef TESTS_SUPPORT_SCALAR_H
#define TESTS_SUPPORT_SCALAR_H

#include <odelock/solver.h>

/* y' = slope(t, y, u), which keeps track of how it was called. Without inputs, u is 0. */
typedef struct scalar {
    double (*slope)(double t, double y, double u);
    size_t input_rows;
    const double *input_times, *input_values;
    odl_hold hold;

    size_t calls;
    double earliest, latest;
    odl_solve_counts counts;
} scalar;

/* The system is named "probe". */
odl_status scalar_solve(scalar *system, odl_solver solver, double start, const double *times,
                        size_t count, double *out, odl_error *error);

/* y(to) from y(from) = start. Asserts success. */
double scalar_at(scalar *system, odl_solver solver, double from, double start, double to);

#endif
