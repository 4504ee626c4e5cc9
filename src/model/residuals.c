#include "model/residuals.h"

double odl_misfit_cost(const odl_misfit *misfit, const odl_trajectory *trajectory,
                       const odl_targets *targets) {
    const odl_loss loss = misfit->loss;
    double *adjoints = trajectory->output_adjoints, sum = 0;
    for (size_t i = 0; i < targets->outputs; i++) {
        const double weight = misfit->weights[i], share = misfit->share * weight;
        for (size_t row = 0; row < targets->rows; row++) {
            const bool has_target = !isnan(targets->values[row * targets->stride + i]);
            const double miss = has_target ? weight * odl_residual(trajectory, targets, row, i) : 0;
            sum += odl_loss_value(loss, miss);
            adjoints[row * trajectory->output_stride + i] = share * odl_loss_slope(loss, miss);
        }
    }
    return isnan(sum) ? INFINITY : misfit->share * sum;
}
