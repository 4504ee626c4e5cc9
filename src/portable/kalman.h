/* The two steps of a square-root Kalman filter, on matrices that the caller gives.
 *
 * The covariance is held as P = transpose(U) U with U upper triangular, and is changed only by
 * orthogonal transformations, so it stays positive (Kailath, Sayed and Hassibi, Linear Estimation,
 * chapter 12). The caller moves the mean and computes the outputs, so an extended filter passes its
 * Jacobians. Nothing is allocated. */
#ifndef ODL_PORTABLE_KALMAN_H
#define ODL_PORTABLE_KALMAN_H

#include "portable/arithmetic.h"

typedef struct odl_kalman {
    size_t states;
    double *mean;    /* [states] */
    double *root;    /* [states][states]: U, with zeros below the diagonal */
    double *scratch; /* [odl_kalman_scratch(states, the most noise sources)] */
} odl_kalman;

static inline size_t odl_kalman_scratch(size_t states, size_t sources) {
    return (states + sources + 1) * states;
}

typedef struct odl_kalman_reading {
    size_t outputs;
    const double *jacobian;  /* [outputs][states]: of the outputs by the state */
    const double *residuals; /* [outputs]: measured less predicted from the mean; NaN if missing */
    const double *noise;     /* [outputs]: positive standard deviations, of independent errors */
} odl_kalman_reading;

/* What one output told, given the outputs before it. */
typedef struct odl_innovation {
    double value;  /* NaN if the output is missing */
    double spread; /* its standard deviation */
} odl_innovation;

/* The Householder reflection that clears column `pivot` of stack [rows][n] below the diagonal.
 * `sums` is scratch [n]. */
static inline void odl_kalman_reflect(double *stack, size_t rows, size_t n, size_t pivot,
                                      double *sums) {
    const size_t width = n - pivot;
    double *corner = stack + pivot * n + pivot;
    odl_fill(sums, 0, width);
    for (size_t r = 0; r < rows - pivot; r++)
        odl_add_scaled(sums, corner[r * n], corner + r * n, width);
    if (!(sums[0] > 0))
        return;
    /* The reflection's vector is the column, less `diagonal` in its first cell. */
    const double diagonal = -copysign(sqrt(sums[0]), corner[0]), head = corner[0] - diagonal;
    for (size_t c = 1; c < width; c++)
        sums[c] = (sums[c] - diagonal * corner[c]) / (diagonal * head);
    corner[0] = head;
    for (size_t r = 0; r < rows - pivot; r++) {
        odl_add_scaled(corner + r * n + 1, corner[r * n], sums + 1, width - 1);
        corner[r * n] = 0;
    }
    corner[0] = diagonal;
}

/* The time update of the covariance: P = F P transpose(F) + transpose(G) G, for the transition
 * F [states][states] and the noise G [sources][states]. The new U is the triangle of the QR
 * factorisation of U transpose(F) stacked on G. */
static inline void odl_kalman_predict(odl_kalman *filter, const double *transition,
                                      const double *noise, size_t sources) {
    const size_t n = filter->states;
    double *sums = filter->scratch, *stack = sums + n;
    for (size_t r = 0; r < n; r++)
        for (size_t c = 0; c < n; c++)
            stack[r * n + c] = odl_dot(filter->root + r * n + r, transition + c * n + r, n - r);
    if (sources > 0)
        odl_copy(stack + n * n, noise, sources * n);
    for (size_t pivot = 0; pivot < n; pivot++)
        odl_kalman_reflect(stack, n + sources, n, pivot, sums);
    odl_copy(filter->root, stack, n * n);
}

/* Givens rotations, from the last row up, turn
 *
 *     [ noise   0 ]          [ spread   spread * gain ]
 *     [ U row   U ]   into   [   0          new U     ].
 *
 * The gain starts as zero. Returns the spread. */
static inline double odl_kalman_absorb(odl_kalman *filter, const double *row, double noise,
                                       double *gain) {
    const size_t n = filter->states;
    double spread = noise;
    for (size_t r = n; r-- > 0;) {
        double *root = filter->root + r * n;
        const double seen = odl_dot(root + r, row + r, n - r);
        const double length = sqrt(spread * spread + seen * seen);
        const double cosine = spread / length, sine = seen / length;
        for (size_t c = r; c < n; c++) {
            const double top = gain[c];
            gain[c] = cosine * top + sine * root[c];
            root[c] = cosine * root[c] - sine * top;
        }
        spread = length;
    }
    for (size_t c = 0; c < n; c++)
        gain[c] /= spread;
    return spread;
}

/* The measurement update of the mean alone, by gains that are known, as in a steady state. The
 * covariance and the innovations' spreads stay. */
static inline void odl_kalman_update_mean(odl_kalman *filter, const odl_kalman_reading *measurement,
                                          odl_innovation *innovations, const double *gains) {
    const size_t n = filter->states;
    double *shift = filter->scratch;
    odl_fill(shift, 0, n);
    for (size_t o = 0; o < measurement->outputs; o++) {
        innovations[o].value =
            measurement->residuals[o] - odl_dot(measurement->jacobian + o * n, shift, n);
        if (!isnan(innovations[o].value))
            odl_add_scaled(shift, innovations[o].value, gains + o * n, n);
    }
    odl_add_scaled(filter->mean, 1, shift, n);
}

/* The measurement update, an output at a time. Fills innovations [outputs] and
 * gains [outputs][states]: how far a unit of each innovation moved the mean. The negative log
 * likelihood is the sum of (value / spread)^2 / 2 + log(spread), and a constant. */
static inline void odl_kalman_update(odl_kalman *filter, const odl_kalman_reading *measurement,
                                     odl_innovation *innovations, double *gains) {
    const size_t n = filter->states;
    for (size_t o = 0; o < measurement->outputs; o++) {
        odl_fill(gains + o * n, 0, n);
        innovations[o].spread = isnan(measurement->residuals[o])
                                    ? NAN
                                    : odl_kalman_absorb(filter, measurement->jacobian + o * n,
                                                        measurement->noise[o], gains + o * n);
    }
    odl_kalman_update_mean(filter, measurement, innovations, gains);
}

#endif
