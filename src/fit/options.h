/* Checking a fit's options, and making the choices that need no training. */
#ifndef ODL_FIT_OPTIONS_H
#define ODL_FIT_OPTIONS_H

#include "model/architecture.h"

#include <odelock/fit.h>

odl_status odl_options_check(const odl_fit_options *options, const odl_data *data,
                             odl_error *error);

/* A step alone asks for rk4, and a tolerance alone for dopri5. */
void odl_options_name_method(odl_solver *solver);

/* delays [inputs], in `arena`: NaN where the fit is to choose. */
odl_status odl_options_delays(const odl_fit_options *options, const odl_columns *columns,
                              odl_arena *arena, const double **delays, odl_error *error);

/* Whether they call for Adam or RMSprop. */
bool odl_options_ask_for_descent(const odl_fit_options *options);

/* What they give where there is no search. */
odl_architecture odl_options_architecture(const odl_fit_options *options,
                                          const odl_columns *columns);

/* Of the network that they give, or 0 if its size is left to the fit. */
odl_status odl_options_weights(const odl_fit_options *options, const odl_columns *columns,
                               size_t *weights, odl_error *error);

odl_status odl_options_optimizer(const odl_fit_options *options, size_t weights,
                                 odl_optimizer *optimizer, odl_error *error);

bool odl_options_name_activation(const odl_fit_options *options);

/* Theirs, with tanh if they name no activation. */
odl_network odl_options_network(const odl_fit_options *options);

#endif
