/* What the parts of the linear search share: the sample, the onsets of the moment, the count of
 * work, and the trace. */
#ifndef ODL_LINEAR_SEARCH_H
#define ODL_LINEAR_SEARCH_H

#include "linear/refine.h"

typedef struct odl_search {
    const odl_linear_problem *problem;
    odl_arena *arena; /* lasts as long as the search */
    const odl_sample *sample;
    size_t most_states;

    const odl_modal *blank; /* has the onsets, and no states */
    const odl_timeline *timeline;

    double allowance, work; /* as in tuning.h */
    double phase_end;       /* the work at which the present phase winds up */

    odl_arena *trace_arena;
    odl_linear_candidate *trace;
    size_t trace_count, trace_room;
} odl_search;

/* Gives the next phase its share of the allowance. */
void odl_search_begin_phase(odl_search *search, double share);

/* Whether the phase has work left, and no watch has asked to wind up. */
bool odl_search_goes_on(const odl_search *search);

/* Refines fits side by side. */
odl_status odl_search_refine(odl_search *search, odl_fitted *fits, size_t count, size_t iterations);

/* The one with the best BIC among count > 0. It may be a failure, if all are. */
odl_fitted *odl_best_of(odl_fitted *fits, size_t count);

/* Adds a line to the trace, unless the fit failed. */
void odl_search_note(odl_search *search, const odl_fitted *fitted, double held_out_rms);

/* Whether whitening would change a fit. */
bool odl_has_correlated_residuals(const odl_fitted *fitted);

#endif
