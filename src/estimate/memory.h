/* How large each output's residuals are, and how they are correlated from one measurement to the
 * next. */
#ifndef ODL_ESTIMATE_MEMORY_H
#define ODL_ESTIMATE_MEMORY_H

#include "estimate/information.h"

/* All are [outputs]. */
typedef struct odl_residual_noise {
    /* An output has none unless the autocorrelation of its n residuals at lag 1 is above
     * 2 / sqrt(n). NULL if the highest of them all is as likely to be chance as that is for one. */
    odl_memory *memories;
    double *levels;          /* the RMS residual, in deviations for a level of 1 */
    double *errors, *counts; /* likewise in scaled units; the number of residuals */
} odl_residual_noise;

odl_status odl_find_residual_noise(const odl_run *run, const odl_scaled *scaled,
                                   const odl_uncertainty *uncertainty, odl_arena *arena,
                                   odl_residual_noise *noise, odl_error *error);

/* How many independent residuals these successive ones [count] are worth: their number, over 1 + 2
 * times the sum of their autocorrelations. */
double odl_effective_count(const double *values, size_t count);

#endif
