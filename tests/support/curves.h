/* Data from formulas, and the errors of models on data. */
#ifndef TESTS_SUPPORT_CURVES_H
#define TESTS_SUPPORT_CURVES_H

#include <odelock/odelock.h>

/* Rows at 0, interval, 2 interval and so on, with up to three states. */
typedef struct curve {
    double (*value)(double t, size_t state);
    size_t states, rows;
    double interval;
    double noise;                /* standard deviation */
    double time_unit, last_unit; /* multiply the times and the last state; 0 means 1 */
} curve;

odl_data *curve_data(curve shape);

/* cos t and its derivative. */
double circle(double t, size_t state);

/* The largest RMSE among the states, of runs that restart every `horizon` unless it is 0. */
double worst_rmse(const odl_model *model, const odl_data *data, double horizon);

#endif
