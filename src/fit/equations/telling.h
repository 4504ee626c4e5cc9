/* What a fit of equations tells its caller. */
#ifndef ODL_FIT_EQUATIONS_TELLING_H
#define ODL_FIT_EQUATIONS_TELLING_H

#include "fit/equations/search.h"

/* `model` is the calibration's as users get it, and gains its effective step. */
odl_status odl_tell_of_equations(const odl_calibration *best, odl_search_tally tally,
                                 odl_model *model, odl_fit_summary *summary, odl_error *error);

#endif
