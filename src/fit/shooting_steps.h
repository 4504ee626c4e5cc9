/* The solver's steps in a stage of shooting: how far they err, and what they cost. */
#ifndef ODL_FIT_SHOOTING_STEPS_H
#define ODL_FIT_SHOOTING_STEPS_H

#include "fit/shooting.h"

/* How far half the fixed step moves the windows' outputs, in spreads. Infinite if only that step
 * solves them, and NaN if it does not. */
odl_status odl_shooting_step_error(const odl_stage *stage, odl_candidate *candidate, double *rms,
                                   odl_error *error);

/* Roughly the processor cycles of one iteration, if its rows are not pooled. */
double odl_shooting_work(const odl_stage *stage, const odl_candidate *candidate);

/* The same, but an adaptive solver's steps are counted and not assumed. That takes a solve. */
odl_status odl_shooting_count_work(const odl_stage *stage, odl_candidate *candidate, double *cycles,
                                   odl_error *error);

#endif
