/* Prediction minus measurement, and its derivatives. Every loss, score, gap and start estimate
 * takes its residuals from here. */
#ifndef ODL_MODEL_RESIDUALS_H
#define ODL_MODEL_RESIDUALS_H

#include "model/loss.h"
#include "solver/driver.h"

/* What a trajectory's outputs are compared with, at its first `rows` times. */
typedef struct odl_targets {
    const double *values; /* [rows][stride], NaN where there is none */
    size_t rows, outputs, stride;
} odl_targets;

/* In scaled units. NaN where there is no target. */
static inline double odl_residual(const odl_trajectory *trajectory, const odl_targets *targets,
                                  size_t row, size_t output) {
    return trajectory->outputs[row * trajectory->output_stride + output] -
           targets->values[row * targets->stride + output];
}

/* Another solved trajectory's outputs, as targets. */
static inline odl_targets odl_targets_of(const odl_trajectory *trajectory, size_t outputs) {
    return (odl_targets){trajectory->outputs, trajectory->count, outputs,
                         trajectory->output_stride};
}

/* cost = share * sum over the targets of loss(weights[output] * news)
 *
 * The news is what the row before does not tell of a residual e. If an output's residuals are a
 * first-order autoregression of correlation rho, it is (e_r - rho e_(r-1)) / sqrt(1 - rho^2): the
 * transformation of Prais and Winsten (1954). Where the row before has no target, it is e_r. */
typedef struct odl_misfit {
    odl_loss loss;
    const double *weights; /* [outputs] */
    double share;
    double floor;           /* see odl_loss_weight() */
    const double *memories; /* [outputs]: rho; NULL if all are 0 */
} odl_misfit;

/* news = now * e_r + before * e_(r-1) */
typedef struct odl_whitening {
    double now, before;
} odl_whitening;

static inline odl_whitening odl_whitening_of(double rho) {
    const double now = 1 / sqrt(1 - rho * rho);
    return (odl_whitening){now, -rho * now};
}

/* The cost, infinite if an output that has a target is not a number. Also fills the trajectory's
 * output_adjoints for the rows of the targets. */
double odl_misfit_cost(const odl_misfit *misfit, const odl_trajectory *trajectory,
                       const odl_targets *targets);

/* One term weight * (value + derivatives . step)^2 of the cost's Gauss-Newton model. */
typedef struct odl_linear_residual {
    double value, weight;
    const double *derivatives; /* a row of the tangent */
} odl_linear_residual;

/* At the tangent's time, whose rows are `stride` long. The weight is 0 where there is no target. It
 * is of the plain residual, and not of the news. */
static inline odl_linear_residual odl_misfit_linearised(const odl_misfit *misfit,
                                                        const odl_trajectory *trajectory,
                                                        const odl_targets *targets,
                                                        const odl_tangent *tangent, size_t stride,
                                                        size_t output) {
    const double value = odl_residual(trajectory, targets, tangent->output, output),
                 weight = misfit->weights[output];
    return (odl_linear_residual){
        value,
        isnan(value) ? 0
                     : misfit->share * weight * weight *
                           odl_loss_weight(misfit->loss, weight * value, misfit->floor),
        tangent->output_rows + output * stride};
}

#endif
