#include "fit/trainer.h"

#include "base/error.h"

odl_status odl_trainer_init(odl_trainer *trainer, const odl_system *system,
                            odl_trainer_options options, odl_arena *arena, odl_error *error) {
    const size_t batch = options.driver.batch, parameters = system->slope->parameters;
    *trainer = (odl_trainer){
        .options = options,
        .system = *system,
        .descent = odl_descent_create(options.adam, parameters, arena),
        .gradient = ODL_NEW(arena, double, parameters),
        .count = batch,
        .batch = ODL_NEW(arena, odl_trajectory, batch),
        .targets = ODL_NEW(arena, const double *, batch),
        .values = odl_row_store_create(batch * options.most_points, system->slope->states,
                                       system->outputs ? options.measured : 0, true, arena),
        .misfit = {.loss = options.loss, .weights = options.weights}};
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    if (options.gradient == ODL_GRADIENT_ADJOINT) {
        ODL_TRY(odl_adjoint_create(system, &options.driver, arena, &trainer->adjoint, error));
        options.driver.derivatives = ODL_NO_DERIVATIVES;
    }
    return odl_driver_create(system, &options.driver, arena, &trainer->driver, error);
}

void odl_trainer_set(odl_trainer *trainer, size_t index, odl_trajectory trajectory,
                     const double *targets) {
    odl_row_store_lend(&trainer->values, index * trainer->options.most_points, &trajectory);
    trainer->batch[index] = trajectory;
    trainer->targets[index] = targets;
}

/* The adjoints of states without targets stay at the zero that they began with. */
static double loss_of(void *context, size_t index, const odl_trajectory *trajectory) {
    const odl_trainer *trainer = context;
    const size_t measured = trainer->options.measured;
    return odl_misfit_cost(
        &trainer->misfit, trajectory,
        &(odl_targets){trainer->targets[index], trajectory->count, measured, measured});
}

static void prepare(odl_trainer *trainer, const double *parameters) {
    size_t points = 0;
    for (size_t k = 0; k < trainer->count; k++)
        points += trainer->batch[k].count;
    trainer->misfit.share = 1 / (double)(points * trainer->options.measured);
    odl_system_set(&trainer->system, parameters, trainer->options.field_rate);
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
