/* Each estimate's standard error, interval and status, from the parameters' covariance. */
#ifndef ODL_FIT_EQUATIONS_ESTIMATES_H
#define ODL_FIT_EQUATIONS_ESTIMATES_H

#include "estimate/information.h"
#include "fit/equations/calibration.h"
#include "model/uncertainty.h"

/* Roots are as odl_covariance_root() gives them. In none of them do the noise's levels vary. */
typedef struct odl_covariances {
    size_t varied;
    odl_information information;
    bool is_correlated, has_fitted_level;
    double *prior, *holding_prior; /* the second is infinite for a parameter at a bound */
    const double *free, *plain;    /* of the information alone, under the one and the other */
    const double *root;            /* `plain`, widened for correlation and by the inflation */
    double redundancy;             /* how many cells are worth one independent one */
    double cells, freedom;
    double inflation; /* of a fitted deviation, from the likeliest to the unbiased one */
} odl_covariances;

/* What a change of a parameter is large or small beside. A guess of 0 says nothing of that. */
static inline double odl_parameter_size(const odl_unknown *unknown, double value) {
    return fmax(fabs(value), unknown->guess != 0 ? fabs(unknown->guess) : 1);
}

/* That size of parameter k, but raised towards 1 until the data resolve it. A guess like 1e-6 may
 * stand for nothing in particular, and must not pin down what cannot be told from it. */
double odl_resolved_size(const odl_covariances *c, const odl_unknown *unknown, size_t k,
                         double value);

/* Fills intervals [odl_estimate_count()], whose texts live in `arena`. */
odl_status odl_describe_estimates(const odl_calibration *calibration,
                                  const odl_covariances *covariances, odl_arena *arena,
                                  odl_interval *intervals, odl_error *error);

#endif
