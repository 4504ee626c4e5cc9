/* One output's residuals as an autoregressive process, and the filter that whitens them. */
#ifndef ODL_LINEAR_NOISE_H
#define ODL_LINEAR_NOISE_H

#include "linear/tuning.h"

#include <stddef.h>

/* Residuals in order of time, in stretches that tell nothing about each other. */
typedef struct odl_residual_series {
    size_t count;
    double *values;
    unsigned char *ages; /* how many values precede each in its stretch, at most NOISE_ORDER */
} odl_residual_series;

/* A value of age j, or of age `order` if that is less, is whitened by the taps filters[j][0..j] on
 * itself and the j values before it, oldest first. Young values are harder to predict, so their
 * filters are scaled down to give the same variance, which makes the likelihood exact. */
typedef struct odl_noise {
    size_t order;
    double filters[NOISE_ORDER + 1][NOISE_ORDER + 1];
    double variance; /* of the whitened values */
} odl_noise;

static inline odl_noise odl_white_noise(double variance) {
    return (odl_noise){.filters = {{1}}, .variance = variance};
}

/* By Burg's method, with the order up to `most` that has the least BIC. `scratch` is [2 count]. */
odl_noise odl_noise_fit(const odl_residual_series *series, size_t most, double *scratch);

/* How many of `count` values tell as much as one independent one, against regressors that are about
 * as smooth: the sum of the squared autocorrelations (Bartlett 1935). */
double odl_noise_redundancy(const odl_noise *noise, size_t count);

/* -2 log likelihood less a constant, at the likeliest variance, which it also gives. */
double odl_noise_deviance(const odl_noise *noise, const odl_residual_series *series,
                          double *variance);

#endif
