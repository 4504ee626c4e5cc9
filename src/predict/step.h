/* The step that a model was trained with, which other inputs can change (their breaks cut steps).
 */
#ifndef ODL_PREDICT_STEP_H
#define ODL_PREDICT_STEP_H

#include "predict/gap.h"

/* Whether the model's solver would take other steps on these segments than it took in training. */
bool odl_inputs_change_step(const odl_run *segments);

/* For segments of which that is true: the solver that takes the steps of training again. Inputs
 * that break too often to leave room for them are replaced by their means over each step. */
odl_status odl_restore_step(const odl_run *segments, odl_arena *arena, odl_solver *solver,
                            odl_error *error);

#endif
