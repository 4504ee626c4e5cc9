/* Errors on the held-out rows, of free runs that start from the rows just before them. Each is the
 * RMS over the columns, in their spreads. */
#ifndef ODL_DISCOVER_HELD_OUT_H
#define ODL_DISCOVER_HELD_OUT_H

#include "discover/trial.h"

/* Of a model that has not seen those rows. The runs restart from the data every `horizon`. */
odl_status odl_held_out_error(const odl_task *task, const odl_model *model, double horizon,
                              double *value, odl_error *error);

/* Of a trial's formulas, whose parameters are first fitted again without those rows. */
odl_status odl_trial_held_out_error(const odl_task *task, const odl_formula_trial *trial,
                                    double horizon, double *value, odl_error *error);

#endif
