#include "fit/trainer.h"

#include "base/error.h"
#include "fit/loss.h"

odl_status odl_trainer_init(odl_trainer *trainer, const odl_layout *layout,
                            odl_trainer_options options, odl_arena *arena, odl_error *error) {
    const size_t batch = options.driver.batch, cells = batch * options.most_points * layout->states;
    *trainer = (odl_trainer){.options = options,
                             .mlp = odl_mlp_create(layout, arena),
                             .descent = odl_descent_create(options.adam, layout->parameters, arena),
                             .gradient = ODL_NEW(arena, double, layout->parameters),
                             .count = batch,
                             .batch = ODL_NEW(arena, odl_trajectory, batch),
                             .targets = ODL_NEW(arena, const double *, batch),
                             .outputs = ODL_NEW(arena, double, cells),
                             .adjoints = ODL_NEW(arena, double, cells)};
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    if (options.gradient == ODL_GRADIENT_ADJOINT) {
        ODL_TRY(odl_adjoint_create(&trainer->mlp->field, &options.driver, arena, &trainer->adjoint,
                                   error));
        options.driver.derivatives = ODL_NO_DERIVATIVES;
    }
    return odl_driver_create(&trainer->mlp->field, &options.driver, arena, &trainer->driver, error);
}

void odl_trainer_set(odl_trainer *trainer, size_t index, odl_trajectory trajectory,
                     const double *targets) {
    const size_t offset = index * trainer->options.most_points * trainer->mlp->field.states;
    trajectory.outputs = trainer->outputs + offset;
    trajectory.output_adjoints = trainer->adjoints + offset;
    trainer->batch[index] = trajectory;
    trainer->targets[index] = targets;
}

/* The adjoints of states without targets stay at the zero that they began with. */
static double loss_of(void *context, size_t index, const odl_trajectory *trajectory) {
    const odl_trainer *trainer = context;
    const size_t n = trainer->mlp->field.states, measured = trainer->options.measured;
    const odl_loss loss = trainer->options.loss;
    const double *targets = trainer->targets[index], *outputs = trajectory->outputs;
    double *adjoints = trajectory->output_adjoints, sum = 0;
    for (size_t i = 0; i < measured; i++) {
        const double weight = trainer->options.weights[i], share = trainer->share * weight;
        for (size_t o = 0; o < trajectory->count; o++) {
            const double miss = weight * (outputs[o * n + i] - targets[o * measured + i]);
            const double residual = isnan(miss) ? 0 : miss;
            sum += odl_loss_value(loss, residual);
            adjoints[o * n + i] = share * odl_loss_slope(loss, residual);
        }
    }
    return trainer->share * sum;
}

static void prepare(odl_trainer *trainer, const double *parameters) {
    size_t points = 0;
    for (size_t k = 0; k < trainer->count; k++)
        points += trainer->batch[k].count;
    trainer->share = 1 / (double)(points * trainer->options.measured);
    odl_mlp_set(trainer->mlp, parameters, trainer->options.field_rate);
}

odl_status odl_trainer_loss(odl_trainer *trainer, const double *parameters, double *loss,
                            odl_error *error) {
    prepare(trainer, parameters);
    ODL_TRY(odl_driver_solve(trainer->driver, trainer->batch, trainer->count, error));
    *loss = 0;
    for (size_t k = 0; k < trainer->count; k++)
        *loss += loss_of(trainer, k, &trainer->batch[k]);
    return isfinite(*loss) ? ODL_OK : ODL_FAIL(error, ODL_ERROR_BLOW_UP, "the loss blew up");
}

static odl_status find_gradient(odl_trainer *trainer, const double *parameters, double *loss,
                                odl_error *error) {
    if (trainer->adjoint) {
        ODL_TRY(odl_trainer_loss(trainer, parameters, loss, error));
        return odl_adjoint_gradient(trainer->adjoint, trainer->batch, trainer->count,
                                    trainer->gradient, error);
    }
    prepare(trainer, parameters);
    return odl_driver_gradient(trainer->driver, trainer->batch, trainer->count, loss_of, trainer,
                               loss, trainer->gradient, error);
}

odl_status odl_trainer_step(odl_trainer *trainer, double rate, double *parameters, double *loss,
                            odl_error *error) {
    const size_t count = trainer->descent.size;
    double *gradient = trainer->gradient;
    ODL_TRY(find_gradient(trainer, parameters, loss, error));
    if (trainer->options.weight_decay > 0)
        odl_add_scaled(gradient, 2 * trainer->options.weight_decay, parameters, count);
    const double length = sqrt(odl_dot(gradient, gradient, count));
    if (!isfinite(length + *loss))
        return ODL_FAIL(error, ODL_ERROR_BLOW_UP, "the gradient blew up");
    if (length > trainer->options.largest_gradient)
        for (size_t p = 0; p < count; p++)
            gradient[p] *= trainer->options.largest_gradient / length;
    odl_descent_update(&trainer->descent, rate, gradient, parameters);
    return ODL_OK;
}
