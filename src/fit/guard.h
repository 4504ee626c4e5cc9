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

#endif
