#include "system/callback.h"

#include "base/numbers.h"

#include <float.h>

/* A saved block is the user's time, then the states, their slopes and the inputs. */
static size_t saved_bytes(const odl_field *field, size_t lanes) {
    return odl_round_up(lanes * (1 + 2 * field->states + field->inputs) * sizeof(double),
                        ODL_ALIGNMENT);
}

/* A nudged state and its slopes. */
static void *create_work(const odl_field *field, size_t lanes, odl_arena *arena) {
    return ODL_NEW(arena, double, 2 * field->states * lanes);
}

static bool call(const odl_callback_field *callback, double t, const double *y, const double *u,
                 double *slopes) {
    ++*callback->evaluations;
    return callback->ode->slope(t, y, u, slopes, callback->ode->user);
}

static bool evaluate(const odl_field *field, void *work, const odl_points *at, void *saved,
                     double *slopes) {
    (void)work;
    const odl_callback_field *callback = (const odl_callback_field *)field;
    const size_t n = field->states;
    double *t = saved, *y = t + 1, *f = y + n, *u = f + n;
    *t = callback->origin + callback->direction * at->times[0];
    if (callback->direction * (*t - callback->last_time) > 0)
        *t = callback->last_time;
    odl_copy(y, at->states, n);
    odl_copy(u, at->inputs, field->inputs);
    if (!call(callback, *t, y, u, f))
        return false;
    for (size_t i = 0; i < n; i++)
        slopes[i] = callback->direction * f[i];
    return true;
}

/* Forward differences. Each nudge is relative to its state, so that units do not matter, but not
 * so small beside the largest state that rounding swamps the difference. */
static bool difference(const odl_callback_field *callback, const double *saved, double *work,
                       double *jacobian) {
    const size_t n = callback->field.states;
    const double *y = saved + 1, *f = y + n, *u = f + n;
    double *nudged = work, *slopes = work + n, largest = 0;
    for (size_t j = 0; j < n; j++)
        largest = odl_larger(largest, fabs(y[j]));
    odl_copy(nudged, y, n);
    for (size_t j = 0; j < n; j++) {
        nudged[j] += sqrt(callback->field.rounding) *
                     (largest > 1e-290 ? fmax(fabs(y[j]), 1e-4 * largest) : 1);
        if (!call(callback, saved[0], nudged, u, slopes))
            return false;
        for (size_t i = 0; i < n; i++)
            jacobian[i * n + j] = (slopes[i] - f[i]) / (nudged[j] - y[j]);
        nudged[j] = y[j];
    }
    return true;
}

static bool linearise(const odl_field *field, void *work, size_t lanes, const void *saved,
                      size_t lane, const odl_jacobians *jacobians) {
    (void)lanes, (void)lane;
    const odl_callback_field *callback = (const odl_callback_field *)field;
    const odl_ode *ode = callback->ode;
    const size_t n = field->states;
    const double *t = saved, *y = t + 1, *u = y + 2 * n;
    const bool done = ode->jacobian ? ode->jacobian(*t, y, u, jacobians->by_state, ode->user)
                                    : difference(callback, saved, work, jacobians->by_state);
    for (size_t i = 0; i < n * n; i++)
        jacobians->by_state[i] *= callback->direction;
    return done;
}

odl_field odl_callback_describe(const odl_ode *ode) {
    static const odl_field_methods methods = {.create_work = create_work,
                                              .saved_bytes = saved_bytes,
                                              .evaluate = evaluate,
                                              .linearise = linearise};
    return (odl_field){.methods = &methods,
                       .states = ode->states,
                       .inputs = ode->inputs,
                       .results = ode->states,
                       .is_callback = true,
                       .reads_time = true,
                       .width = 1,
                       .rounding = DBL_EPSILON};
}
