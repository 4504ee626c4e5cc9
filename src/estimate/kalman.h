/* The two steps of a square-root Kalman filter, on matrices that the caller gives.
 *
 * The covariance is held as P = transpose(U) U with U upper triangular, and is changed only by
 * orthogonal transformations, so it stays positive (Kailath, Sayed and Hassibi, Linear Estimation,
 * chapter 12). The caller moves the mean and computes the outputs, so an extended filter passes its
 * Jacobians. Nothing is allocated. */
#ifndef ODL_ESTIMATE_KALMAN_H
#define ODL_ESTIMATE_KALMAN_H

#include <stddef.h>

typedef struct odl_kalman {
    size_t states;
    double *mean;    /* [states] */
    double *root;    /* [states][states]: U, with zeros below the diagonal */
    double *scratch; /* [odl_kalman_scratch(states, the most noise sources)] */
} odl_kalman;

static inline size_t odl_kalman_scratch(size_t states, size_t sources) {
    return (states + sources + 1) * states;
}

/* The time update of the covariance: P = F P transpose(F) + transpose(G) G, for the transition
 * F [states][states] and the noise G [sources][states]. */
void odl_kalman_predict(odl_kalman *filter, const double *transition, const double *noise,
                        size_t sources);

typedef struct odl_measurement {
    size_t outputs;
    const double *jacobian;  /* [outputs][states]: of the outputs by the state */
    const double *residuals; /* [outputs]: measured less predicted from the mean; NaN if missing */
    const double *noise;     /* [outputs]: positive standard deviations, of independent errors */
} odl_measurement;

/* What one output told, given the outputs before it. */
typedef struct odl_innovation {
    double value;  /* NaN if the output is missing */
    double spread; /* its standard deviation */
} odl_innovation;

/* The measurement update, an output at a time. Fills innovations [outputs] and
 * gains [outputs][states]: how far a unit of each innovation moved the mean. The negative log
 * likelihood is the sum of (value / spread)^2 / 2 + log(spread), and a constant. */
void odl_kalman_update(odl_kalman *filter, const odl_measurement *measurement,
                       odl_innovation *innovations, double *gains);

/* The same for the mean alone, by gains that are known, as in a steady state. The covariance and
 * the innovations' spreads stay. */
void odl_kalman_update_mean(odl_kalman *filter, const odl_measurement *measurement,
                            odl_innovation *innovations, const double *gains);

#endif
