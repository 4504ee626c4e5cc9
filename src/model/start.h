/* Start states from warm-up rows. */
#ifndef ODL_MODEL_START_H
#define ODL_MODEL_START_H

#include "model/run.h"

bool odl_measures_every_state(const odl_scaled *scaled, odl_stretch stretch);

/* Sets run->starts. One row is taken at its word, and the model's prior fills in the rest. From
 * several, the start is the likeliest one given the prior and the model's own error. */
odl_status odl_estimate_starts(const odl_run *run, const odl_scaled *scaled, odl_error *error);

#endif
