/* What a fit tells its caller. */
#ifndef ODL_FIT_SUMMARY_H
#define ODL_FIT_SUMMARY_H

#include "fit/quality.h"

/* All that needs no run. `quality` is the plan's, or NULL if there was no time to find it. */
void odl_summarise(const odl_plan *plan, const odl_output_quality *quality, const odl_data *data,
                   odl_fit_summary *summary);

/* Runs the finished model over all the rows but the outliers, and over any test data. Also sets its
 * effective step. */
odl_status odl_summarise_runs(const odl_plan *plan, const odl_data *data, odl_model *model,
                              odl_fit_summary *summary, odl_error *error);

#endif
