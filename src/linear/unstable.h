/* Finds a plant that is unstable, and was kept in bounds by feedback.
 *
 * No free run of such a plant stays near its data, so free runs reward a stable impostor that
 * mimics the controller. Errors a few rows ahead tell the two apart. */
#ifndef ODL_LINEAR_UNSTABLE_H
#define ODL_LINEAR_UNSTABLE_H

#include "linear/search.h"

/* Replaces the best stable fit by an unstable one, if the data leave no doubt. */
odl_status odl_seek_unstable(odl_search *search, odl_fitted *fitted);

#endif
