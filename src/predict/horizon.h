/* How long runs may be before a gap between them says more of chaos than of solvers. */
#ifndef ODL_PREDICT_HORIZON_H
#define ODL_PREDICT_HORIZON_H

#include "predict/gap.h"

/* The model's horizon, if training found one. An imported model has none, nor has one that was
 * trained on short series; then `solved`, a run under `solver`, is repeated from nudged starts to
 * see whether it is chaotic. Infinite if it is not. */
odl_status odl_gap_horizon(const odl_run *solved, const odl_solver *solver, const odl_gauge *gauge,
                           double *horizon, odl_error *error);

/* Cuts the segments of a solved run so that none is longer than `horizon`. Each new segment starts
 * from the state that the run had there. `cut` is not yet solved. */
odl_status odl_gap_segments(const odl_run *solved, double horizon, odl_arena *arena, odl_run *cut,
                            odl_error *error);

#endif
