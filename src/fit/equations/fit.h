/* The fit of equations, by maximum likelihood.
 *
 *     search      descents from many guesses, on a sample of the rows where those are many
 *     extend      the best one goes on to all the rows
 *     widen       networks get more units while the evidence is for them
 *     settle      the last descents, under the guard */
#ifndef ODL_FIT_EQUATIONS_FIT_H
#define ODL_FIT_EQUATIONS_FIT_H

#include "fit/equations/calibration.h"

static inline bool odl_options_have_equations(const odl_fit_options *options) {
    return options->equations || (options->init && options->init->equations);
}

odl_status odl_fit_equations(odl_fit_context *fit, const odl_data *data, odl_model **model,
                             odl_fit_summary *summary, odl_error *error);

/* The same, from a calibration that is at its optimum already, in place of the search. */
odl_status odl_conclude_equations(odl_calibration *best, odl_model **model,
                                  odl_fit_summary *summary, odl_error *error);

/* Another fit of a model of equations, from its own values and under an accurate solver. */
typedef struct odl_refit {
    const odl_model *model;
    const odl_data *data;
    bool holds_noise; /* at the model's levels, for data that have none */
    int threads;
    double *covariance; /* NULL, or receives that of the declared parameters */
} odl_refit;

odl_status odl_refit_equations(const odl_refit *refit, odl_model **refitted, odl_error *error);

#endif
