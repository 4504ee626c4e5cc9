/* Intervals from the profile of the likelihood: the least and the most that an estimate can be
 * among the parameters whose deviance is within some rise of the best.
 *
 * Each end is found directly, as by Venzon and Moolgavkar (1988). A step solves that problem for
 * the deviance's Gauss-Newton model, within the bounds. So the first step goes to the end that the
 * quadratic form gives, and the second tells whether that form holds.
 *
 * A fit may end far out on a plateau, as with a rate too fast to see. No model of the deviance
 * there knows of the plateau's edge, so a walk by factors finds that first. */
#ifndef ODL_FIT_EQUATIONS_PROFILE_H
#define ODL_FIT_EQUATIONS_PROFILE_H

#include "fit/equations/calibration.h"

/* It sets itself up when it is first used. */
typedef struct odl_profiler {
    const odl_calibration *fitted;
    odl_arena arena;
    odl_calibration own;
    struct odl_profile_work *work;
} odl_profiler;

#define ODL_SCOPED_PROFILER(name, calibration)                                                     \
    __attribute__((cleanup(odl_profiler_release))) odl_profiler name = {.fitted = (calibration)}

void odl_profiler_release(odl_profiler *profiler);

/* Not with networks or chaos, nor past some rows and parameters. */
bool odl_can_profile(const odl_calibration *calibration);

typedef struct odl_profile_aim {
    size_t estimate;
    double reach;         /* of the quadratic form's interval, to either side; may be infinite */
    double rise;          /* of the deviance, at the ends */
    const double *shares; /* [parameters]: their relative changes as it grows, the largest +-1 */
} odl_profile_aim;

/* Replaces the quadratic form's ends, unless both are nearly right. One that is never reached is
 * infinite. */
odl_status odl_profile(odl_profiler *profiler, odl_profile_aim aim, double *low, double *high,
                       odl_error *error);

#endif
