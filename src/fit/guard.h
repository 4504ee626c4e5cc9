/* The guard: keeps a fit's solver fine enough for the model to be a true ODE, and no finer. */
#ifndef ODL_FIT_GUARD_H
#define ODL_FIT_GUARD_H

#include "fit/candidate.h"

/* Whether the fit may choose its solver: not if it was given one, or continues from a model that
 * may depend on its own. */
bool odl_guard_is_on(const odl_fit_options *options);

/* Measures the gap of a model with a prior, over `ranges`, and stores it with the verdict, the
 * horizon and the error. If `changed` is not NULL, it then gives the model a finer solver if it
 * needs one or, if `may_relax`, a much cheaper one that would do; the model then wants more
 * training. */
odl_status odl_guard_check(odl_row_ranges ranges, bool may_relax, odl_candidate *candidate,
                           bool *changed, odl_error *error);

typedef struct odl_guard_aim {
    double margin; /* the share of the usual gap that is allowed */
    bool may_relax;
} odl_guard_aim;

/* Likewise for a model that has its horizon and errors, over runs of it that have their starts.
 * *changed comes as false. */
odl_status odl_guard_judge(const odl_training *training, const odl_run *own, odl_guard_aim aim,
                           odl_model *model, bool *changed, odl_error *error);

#endif
