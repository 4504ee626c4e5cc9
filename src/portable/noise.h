/* The noise of a model's sensors and of its process, in scaled units. */
#ifndef ODL_PORTABLE_NOISE_H
#define ODL_PORTABLE_NOISE_H

#include "portable/arithmetic.h"

/* A sensor's deviation is its level, times this: 1 for a power of 0, the value for a power of 2, as
 * with lognormal noise, and its root for a power of 1, as with counts. `value` is scaled, by
 * `scale`, and a count is taken for at least a half. */
static inline double odl_noise_size(int power, double value, double scale) {
    if (power == 1)
        return sqrt(odl_larger(value * scale, 0.5)) / scale;
    return power == 2 ? fabs(value) : 1;
}

/* The same for a filter, which may trust neither the prediction nor the measurement alone. No
 * deviation is less than the rounding of a solver. */
static inline double odl_sensor_deviation(double level, int power, double scale, double predicted,
                                          double measured) {
    const double value = (fabs(predicted) + fabs(measured)) / 2;
    return odl_larger(level * odl_noise_size(power, value, scale), 1e-9);
}

/* The variance that white noise of the intensities q [states] leaves in state i after a time
 * `elapsed`, over which the transition is F [states][states]. What enters at the end counts as q_i,
 * and what enters at the start as sum_j F_ij^2 q_j. Their logarithmic mean is exact for a lone
 * state, and for an oscillator with equal noise in both of its own. */
static inline double odl_process_variance(const double *q, const double *transition, size_t states,
                                          size_t i, double elapsed) {
    double early = 0;
    for (size_t j = 0; j < states; j++)
        early += odl_square(transition[i * states + j]) * q[j];
    if (!(early > 0 && q[i] > 0))
        return 0;
    const double growth = early / q[i] - 1;
    return elapsed * q[i] * (fabs(growth) > 1e-6 ? growth / log(early / q[i]) : 1 + growth / 2);
}

/* to = axes matrix transpose(axes), all [states][states]. `scratch` is as large. */
static inline void odl_rotate(const double *axes, const double *matrix, size_t states,
                              double *scratch, double *to) {
    odl_multiply(scratch, axes, matrix, states);
    for (size_t r = 0; r < states; r++)
        for (size_t c = 0; c < states; c++)
            to[r * states + c] = odl_dot(scratch + r * states, axes + c * states, states);
}

/* The root [states][states] of the covariance that is added. The noises are independent along the
 * orthonormal rows of `axes`, or if that is NULL, in the states themselves. `scratch` is as large
 * as the root. */
static inline void odl_process_root(const double *q, const double *axes, const double *transition,
                                    size_t states, double elapsed, double *scratch, double *root) {
    if (axes)
        odl_rotate(axes, transition, states, root, scratch);
    for (size_t i = 0; i < states; i++) {
        const double deviation =
            sqrt(odl_process_variance(q, axes ? scratch : transition, states, i, elapsed));
        for (size_t j = 0; j < states; j++)
            root[i * states + j] = deviation * (axes ? axes[i * states + j] : i == j);
    }
}

#endif
