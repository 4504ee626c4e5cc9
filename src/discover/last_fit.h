/* The fit of the chosen equations to all the rows, which ends as any fit of equations does. */
#ifndef ODL_DISCOVER_LAST_FIT_H
#define ODL_DISCOVER_LAST_FIT_H

#include "discover/trial.h"

/* A trial's equations, with what the task has found of the noise and the delays. Free it with
 * g_free(). */
char *odl_spell_result(const odl_task *task, const odl_formula_trial *trial);

/* `text` has the trial's formulas and values. */
odl_status odl_last_fit(const odl_task *task, const odl_formula_trial *trial, const char *text,
                        const odl_data *data, odl_model **model, odl_fit_summary *summary,
                        odl_error *error);

#endif
