/* The fit of the chosen equations to all the rows, which ends as any fit of equations does. */
#ifndef ODL_DISCOVER_LAST_FIT_H
#define ODL_DISCOVER_LAST_FIT_H

#include "discover/trial.h"

/* `text` has the trial's formulas and values. */
odl_status odl_last_fit(const odl_task *task, const odl_formula_trial *trial, const char *text,
                        const odl_data *data, odl_model **model, odl_fit_summary *summary,
                        odl_error *error);

#endif
