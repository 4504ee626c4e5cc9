/* What a fit tells its caller. */
#ifndef ODL_FIT_SUMMARY_H
#define ODL_FIT_SUMMARY_H

#include "fit/quality.h"

/* All that needs no run. `quality` is the plan's, or NULL if there was no time to find it. */
void odl_summarise(const odl_plan *plan, const odl_output_quality *quality, const odl_data *data,
                   odl_fit_summary *summary);

/* Runs the finished model over odl_screened_rows(), and over any test data. Also sets its
 * effective step. */
odl_status odl_summarise_runs(const odl_plan *plan, const odl_data *screened, odl_model *model,
                              odl_fit_summary *summary, odl_error *error);

/* Parts of those two. The last fills rmse [columns] from runs up to the model's horizon. */
void odl_summarise_curve(const odl_curve *curve, odl_fit_summary *summary);
odl_status odl_find_effective_step(const odl_scaled *scaled, odl_model *model, odl_error *error);
odl_status odl_measure_errors(const odl_model *model, const odl_data *data, int threads,
                              double *rmse, odl_error *error);

#endif
