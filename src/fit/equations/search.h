/* The search for the best optimum: descents from the guess, and from draws about it. */
#ifndef ODL_FIT_EQUATIONS_SEARCH_H
#define ODL_FIT_EQUATIONS_SEARCH_H

#include "fit/equations/descent.h"

typedef struct odl_search_tally {
    size_t starts, agreeing;
} odl_search_tally;

/* `guess` has its parameters and nominal sizes. Even a search that is cancelled may leave a best
 * calibration. If no start can be solved, the fit fails with what went wrong with the guess. */
odl_status odl_search(const odl_calibration *guess, odl_calibration *best, odl_search_tally *tally,
                      odl_error *error);

/* Hidden starts, in scaled units, that begin where the first measured column does. */
void odl_usual_hidden_starts(const odl_calibration *calibration, double *hidden);

/* A descent that goes on from a calibration's state estimates, which are those of one run. */
odl_descent_plan odl_plan_onward(const odl_calibration *calibration, bool is_final, int threads);

/* The worst column's miss, as a share of its spread, beyond what looks like noise. */
double odl_worst_miss(const odl_calibration *calibration, size_t *column);

#endif
