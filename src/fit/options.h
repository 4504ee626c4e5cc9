/* Checking a fit's options, and making the choices that need no training. */
#ifndef ODL_FIT_OPTIONS_H
#define ODL_FIT_OPTIONS_H

#include "fit/training.h"

odl_status odl_options_check(const odl_fit_options *options, const odl_data *data,
                             odl_error *error);

/* A step alone asks for rk4, and a tolerance alone for dopri5. */
void odl_options_name_method(odl_solver *solver);

/* If `can_search`, `searched` is the network to choose the other settings with: the model's own if
 * it is small, else a small stand-in. */
odl_status odl_options_choose(const odl_training *training, odl_network *network,
                              odl_optimizer *optimizer, odl_network *searched, bool *can_search,
                              odl_error *error);

#endif
