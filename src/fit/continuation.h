/* Fits a polynomial to rows that span decades of time, as those of stiff kinetics do, by
 * continuation: first to the earliest rows, and then to ever later ones.
 *
 * Once a fast state has settled, the slow motion is a small difference of large terms, and a fit of
 * all the rows at once never finds it. A few new rows at a time ask only for a small correction. */
#ifndef ODL_FIT_CONTINUATION_H
#define ODL_FIT_CONTINUATION_H

#include "fit/stages.h"

/* The candidate comes with zero weights, and its states are the columns. It leaves with a prior
 * that counts as given. */
odl_status odl_continue_in_time(odl_course course, odl_candidate *candidate, odl_error *error);

#endif
