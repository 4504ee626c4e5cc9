/* Solving again by the tape alone.
 *
 * Under fixed steps of an explicit method, what a solve does depends on its trajectories' times and
 * inputs, and not on their starts or the parameters. So a tape can be run forward with new values,
 * and no lane need plan, judge or count a step. The bits are those of a whole solve. */
#ifndef ODL_SOLVER_RERUN_H
#define ODL_SOLVER_RERUN_H

#include "solver/tile.h"

bool odl_rerun_is_possible(const odl_tile *tile);

/* The tape must hold the whole of a solve that succeeded, with `keeps_inputs` set. Returns false if
 * this one does not succeed, and leaves it to a whole solve to say why. */
bool odl_rerun(odl_tile *tile);

#endif
