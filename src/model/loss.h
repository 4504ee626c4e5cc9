/* The loss of one residual, in units of its state's spread. */
#ifndef ODL_MODEL_LOSS_H
#define ODL_MODEL_LOSS_H

#include "base/numbers.h"

#include <odelock/fit.h>

/* Huber's loss is the square up to here, and linear beyond. */
#define ODL_HUBER_KNEE 0.05

static inline double odl_loss_value(odl_loss loss, double residual) {
    const double size = fabs(residual);
    if (loss == ODL_LOSS_MAE)
        return size;
    return loss == ODL_LOSS_MSE || size <= ODL_HUBER_KNEE
               ? size * size
               : ODL_HUBER_KNEE * (2 * size - ODL_HUBER_KNEE);
}

static inline double odl_loss_slope(odl_loss loss, double residual) {
    if (loss == ODL_LOSS_MAE)
        return (residual > 0) - (residual < 0);
    return 2 *
           (loss == ODL_LOSS_MSE ? residual : odl_clamp(residual, -ODL_HUBER_KNEE, ODL_HUBER_KNEE));
}

/* The w for which w r^2 has the loss's slope at this residual, as reweighted least squares needs.
 * The absolute error's is capped where the residual falls below `floor`. */
static inline double odl_loss_weight(odl_loss loss, double residual, double floor) {
    if (loss == ODL_LOSS_MSE)
        return 1;
    return loss == ODL_LOSS_MAE ? 0.5 / odl_larger(fabs(residual), floor)
                                : ODL_HUBER_KNEE / odl_larger(fabs(residual), ODL_HUBER_KNEE);
}

#endif
