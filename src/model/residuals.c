#include "model/residuals.h"

/* Always inlined, so that the usual case of rho = 0 compiles to a loop with no whitening in it. */
__attribute__((always_inline)) static inline double cost_of_output(const odl_misfit *misfit,
                                                                   const odl_trajectory *trajectory,
                                                                   const odl_targets *targets,
                                                                   size_t i, double rho) {
    const odl_whitening white = odl_whitening_of(rho);
    const double weight = misfit->weights[i], share = misfit->share * weight;
    const size_t stride = trajectory->output_stride;
    double *adjoint = trajectory->output_adjoints + i, sum = 0, earlier = NAN;
    for (size_t row = 0; row < targets->rows; row++, adjoint += stride) {
        const bool has_target = !isnan(targets->values[row * targets->stride + i]),
                   follows = rho != 0 && has_target && !isnan(earlier);
        const double miss = has_target ? weight * odl_residual(trajectory, targets, row, i) : 0;
        const double news = follows ? white.now * miss + white.before * earlier : miss;
        const double slope = share * odl_loss_slope(misfit->loss, news);
        sum += odl_loss_value(misfit->loss, news);
        *adjoint = follows ? white.now * slope : slope;
        if (follows)
            *(adjoint - stride) += white.before * slope;
        earlier = has_target ? miss : NAN;
    }
    return sum;
}

double odl_misfit_cost(const odl_misfit *misfit, const odl_trajectory *trajectory,
                       const odl_targets *targets) {
    double sum = 0;
    for (size_t i = 0; i < targets->outputs; i++)
        sum += misfit->memories
                   ? cost_of_output(misfit, trajectory, targets, i, misfit->memories[i])
                   : cost_of_output(misfit, trajectory, targets, i, 0);
    return isnan(sum) ? INFINITY : misfit->share * sum;
}
