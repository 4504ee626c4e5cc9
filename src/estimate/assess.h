/* The uncertainty of a model of networks, from the data that it was fitted to. It takes a sample of
 * the rows, and of very many weights, and finds the noise, the bands and the doubt from those. */
#ifndef ODL_ESTIMATE_ASSESS_H
#define ODL_ESTIMATE_ASSESS_H

#include "model/model.h"

/* Tells the monitor that this stage of a fit begins, or is done. */
void odl_announce_uncertainty(bool is_done);

/* Leaves the model without one if it has too many states, or its runs blow up. */
odl_status odl_assess_uncertainty(odl_model *model, const odl_data *data, int threads,
                                  odl_error *error);

#endif
