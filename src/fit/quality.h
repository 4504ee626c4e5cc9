/* How good a plan's model is, output by output, on the rows that its search held out. */
#ifndef ODL_FIT_QUALITY_H
#define ODL_FIT_QUALITY_H

#include "fit/plan.h"

typedef struct odl_output_quality {
    odl_column_quality told;
    double held_out_rmse; /* as in odl_fit_summary */
    double surprise;      /* the negative log-likelihood of a cell, less a constant, which compares
                             scales */
} odl_output_quality;

/* Fills quality [outputs of the plan]. Where nothing was held out, skill and surprise come from the
 * rows of training. */
odl_status odl_plan_quality(const odl_plan *plan, odl_output_quality *quality, odl_error *error);

#endif
