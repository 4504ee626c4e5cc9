/* One iteration of first-order training: solve a batch, take the mean loss, update the weights. */
#ifndef ODL_FIT_TRAINER_H
#define ODL_FIT_TRAINER_H

#include "model/residuals.h"
#include "optim/descent.h"
#include "solver/adjoint.h"
#include "solver/rows.h"

#include <odelock/fit.h>

typedef struct odl_trainer_options {
    odl_driver_options driver; /* with ODL_GRADIENT, if it is to take steps */
    bool adam;                 /* or RMSprop */
    odl_loss loss;
    odl_gradient gradient;
    size_t most_points;    /* of a trajectory */
    size_t measured;       /* outputs */
    const double *weights; /* [measured], of their residuals */
    double field_rate;
    double largest_gradient; /* a longer one is cut to this length; may be infinite */
    double weight_decay;     /* adds weight_decay |parameters|^2 to the loss */
} odl_trainer_options;

typedef struct odl_trainer {
    odl_trainer_options options;
    odl_system system;
    odl_driver *driver;
    odl_adjoint *adjoint; /* NULL for the exact gradient */
    odl_descent descent;
    double *gradient;

    /* The caller sets these before a step, with odl_trainer_set(). */
    size_t count;
    odl_trajectory *batch;
    const double **targets;
    odl_row_store values;
    odl_misfit misfit;
} odl_trainer;

odl_status odl_trainer_init(odl_trainer *trainer, const odl_system *system,
                            odl_trainer_options options, odl_arena *arena, odl_error *error);

/* Puts a trajectory, which needs no outputs, in place `index` of the batch. targets is
 * [points][measured], and NaN where there is none. */
void odl_trainer_set(odl_trainer *trainer, size_t index, odl_trajectory trajectory,
                     const double *targets);

/* The mean loss of the first `count` trajectories, over all points, with or without targets. The
 * second call then updates the parameters. Neither changes them on a failure, and a loss or
 * gradient that is not finite is a blow-up. */
odl_status odl_trainer_loss(odl_trainer *trainer, const double *parameters, double *loss,
                            odl_error *error);
odl_status odl_trainer_step(odl_trainer *trainer, double rate, double *parameters, double *loss,
                            odl_error *error);

#endif
