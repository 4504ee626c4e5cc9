/* The sizes of adaptive steps. A size "in tolerances" is the RMS over the states of a value divided
 * by atol + rtol |state|. `order` is that of the error estimate, which is O(h^(order + 1)). */
#ifndef ODL_PORTABLE_STEP_SIZE_H
#define ODL_PORTABLE_STEP_SIZE_H

#include "portable/arithmetic.h"

/* Steps, rejected ones included, that are allowed where the solver's settings name no number. */
enum { ODL_DEFAULT_MOST_STEPS = 1000000 };

/* The next step is this share of the one that would just meet the tolerance, within these
 * multiples of the last (Hairer, Norsett and Wanner, II.4). */
static const double ODL_SAFETY = 0.9, ODL_LEAST_FACTOR = 0.2, ODL_GREATEST_FACTOR = 10;

/* One state's part of a value in tolerances, over a step from `state` to `next`. */
static inline double odl_in_tolerances(double value, double state, double next, double rtol,
                                       double atol) {
    return value / (atol + rtol * odl_larger(fabs(state), fabs(next)));
}

/* A step short enough for Euler's method to show how the slope changes. The state's size and speed
 * are in tolerances, and `room` is the time to the first break or to the end. */
static inline double odl_probe_step(double size, double speed, double room) {
    return 0.01 * odl_smaller(odl_larger(size, 1) / speed, room);
}

/* Takes the solution for one of amplitude A that changes over a time T, so that a step h errs by
 * about A (h / T)^(order + 1) / (order + 1)! tolerances. Unlike the usual rule (Hairer, Norsett
 * and Wanner, II.4), this has no constant with the dimension of time. */
static inline double odl_first_step(double size, double speed, double acceleration,
                                    double time_left, int order) {
    const double scale = odl_smaller(
        odl_larger(speed / acceleration, sqrt(odl_larger(size, 1) / acceleration)), 10 * time_left);
    double amplitude = odl_larger(speed, acceleration * scale) * scale;
    for (int k = 2; k <= order + 1; k++)
        amplitude /= k;
    const double step = scale * odl_smaller(pow(amplitude, -1.0 / (order + 1)), 0.5);
    return step > 0 ? step : time_left;
}

/* Whether a step ends at `limit`. To stretch it a little is cheaper than to leave a sliver. */
static inline bool odl_step_reaches(double time, double proposal, double limit) {
    return time + 1.01 * proposal >= limit;
}

/* Whether a step is lost in the rounding of `time` or, at time 0, could never reach `limit`. */
static inline bool odl_step_underflows(double time, double proposal, double limit) {
    return proposal <= 4 * DBL_EPSILON * fabs(time) + 1e-40 * (limit - time);
}

/* A step that has been tried. It stands if `square` is at most 1. */
typedef struct odl_step_trial {
    double step, proposal; /* as taken, and as it had been proposed */
    double square;         /* of its error in tolerances */
    bool accepted, follows_rejection, ends_at_break;

    /* Of the accepted step before it, under an implicit method. Otherwise, and if a break lies
     * between the two, past_step is 0. */
    double past_step, past_square;
} odl_step_trial;

/* The factor that scales a step's squared error by 1 / `ratio`. Methods of the lowest order take so
 * many cheap steps that pow() would show. */
static inline double odl_step_factor(double ratio, int order) {
    return order == 1 ? 1 / sqrt(sqrt(ratio)) : pow(ratio, -0.5 / (order + 1));
}

/* Gustafsson's predictive control (Hairer and Wanner, IV.8) expects the error to go on growing as
 * it has. Without it, every other step into a fast transient is rejected. An error under a
 * hundredth of the tolerance counts as that much, since it shows no trend. */
static inline double odl_allow_for_trend(const odl_step_trial *trial, int order) {
    if (!trial->accepted || trial->past_step == 0 || trial->ends_at_break)
        return 1;
    const double growth = trial->square / odl_larger(trial->past_square, 1e-4);
    return odl_smaller(trial->step / trial->past_step * odl_step_factor(growth, order), 1);
}

/* The size of the step to try next. */
static inline double odl_next_step(const odl_step_trial *trial, int order) {
    const double wanted =
        ODL_SAFETY * odl_allow_for_trend(trial, order) * odl_step_factor(trial->square, order);
    const double factor = odl_smaller(trial->follows_rejection ? 1 : ODL_GREATEST_FACTOR,
                                      odl_larger(wanted, ODL_LEAST_FACTOR));
    /* A step that a break cut short says nothing against the longer one that was proposed. */
    const bool was_cut = trial->accepted && factor >= 1 && trial->ends_at_break;
    return odl_larger(factor * trial->step, was_cut ? trial->proposal : 0);
}

#endif
