/* The prediction-error method: fits by the likelihood of a Kalman filter's innovations, which is
 * finite even where a free run is not, and unbiased under feedback. */
#ifndef ODL_LINEAR_INNOVATIONS_H
#define ODL_LINEAR_INNOVATIONS_H

#include "linear/filter.h"
#include "linear/refine.h"

/* Finds the process noise that goes with a model and sensors [m] of about so much noise. */
odl_status odl_fit_levels(const odl_modal *modal, const odl_timeline *timeline,
                          const double *sensors, odl_arena *arena, odl_levels *levels);

/* Fits the whole model and the noise, from its poles, its C and its innovation_rms. Afterwards
 * free_run_rms holds the errors ROWS_AHEAD rows ahead. */
odl_status odl_refine_by_innovations(odl_fitted *fitted);

#endif
