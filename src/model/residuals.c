#include "model/residuals.h"

static double cost_of_output(const odl_misfit *misfit, const odl_trajectory *trajectory,
                             const odl_targets *targets, size_t i) {
    const odl_whitening white = odl_whitening_of(misfit->memories ? misfit->memories[i] : 0);
    const double weight = misfit->weights[i], share = misfit->share * weight;
    const size_t stride = trajectory->output_stride;
    double *adjoint = trajectory->output_adjoints + i, sum = 0, earlier = NAN;
    for (size_t row = 0; row < targets->rows; row++, adjoint += stride) {
        const bool has_target = !isnan(targets->values[row * targets->stride + i]),
                   follows = has_target && !isnan(earlier);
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
        sum += cost_of_output(misfit, trajectory, targets, i);
    return isnan(sum) ? INFINITY : misfit->share * sum;
}

odl_linear_residual odl_misfit_whiten(const odl_misfit *misfit, odl_linear_residual plain,
                                      double earlier_value, double *earlier, size_t stride,
                                      size_t output) {
    if (isnan(earlier_value))
        return plain;
    const odl_whitening white = odl_whitening_of(misfit->memories[output]);
    for (size_t k = 0; k < stride; k++)
        earlier[k] = white.now * plain.derivatives[k] + white.before * earlier[k];
    return (odl_linear_residual){white.now * plain.value + white.before * earlier_value,
                                 plain.weight, earlier};
}
