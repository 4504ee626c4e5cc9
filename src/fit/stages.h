/* The course of training by multiple shooting: loose at first, and then close to a free run. */
#ifndef ODL_FIT_STAGES_H
#define ODL_FIT_STAGES_H

#include "fit/shooting.h"

typedef struct odl_course {
    odl_row_ranges ranges;
    int threads;
} odl_course;

/* Fits what odl_guess_linear() gave to short runs, and leaves its state estimates. */
odl_status odl_stage_affine(odl_course course, odl_candidate *candidate, odl_error *error);

/* Short windows, loosely tied and held near the state estimates. A poor model still has a smooth
 * cost there. */
odl_status odl_stage_loose(odl_course course, odl_candidate *candidate, odl_error *error);

/* The same, in windows of a fraction of a change. A field that bends many times within a spread
 * has a smooth cost only there. */
odl_status odl_stage_brief(odl_course course, odl_candidate *candidate, odl_error *error);

/* Estimates the states over rows that the candidate has not been trained on, and leaves its
 * weights. Its model needs a prior. */
odl_status odl_stage_states(odl_course course, odl_candidate *candidate, odl_error *error);

/* The rows in a window of the stage that training ends on, until held-out runs ask for more. */
size_t odl_tight_window(const odl_training *training);

/* That stage, with the candidate's window. `stopping` counts iterations of Levenberg-Marquardt, and
 * is converted where the candidate is too large for that. */
odl_stage odl_tight_stage(odl_course course, const odl_candidate *candidate, odl_stopping stopping);

/* Trains by a stage, and gives the model the prior that its states then have. */
odl_status odl_stage_train(const odl_stage *stage, odl_candidate *candidate, odl_error *error);

/* After that: halves the step and trains again, for as long as the step's error shows in the
 * misfit. A solver that the user gave is left alone. */
odl_status odl_stage_refine_step(const odl_stage *stage, odl_candidate *candidate,
                                 odl_error *error);

#endif
