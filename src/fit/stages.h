/* The course of training by multiple shooting: loose at first, and then close to a free run. */
#ifndef ODL_FIT_STAGES_H
#define ODL_FIT_STAGES_H

#include "base/random.h"
#include "fit/shooting.h"

typedef struct odl_course {
    odl_row_ranges ranges;
    double decay;
    int threads;
} odl_course;

/* A new candidate, with the best linear model as its linear term. */
odl_status odl_stage_linear(odl_training *training, odl_course course, odl_hidden hidden,
                            const odl_network *network, odl_random *random,
                            odl_candidate *candidate, odl_error *error);

/* Short windows, loosely tied, from a guessed state estimates. A poor model still has a smooth cost
 * there. */
odl_status odl_stage_loose(odl_training *training, odl_course course, odl_candidate *candidate,
                           odl_error *error);

/* Fits the state estimates over rows that the candidate has not been trained on, and leaves its
 * weights. */
odl_status odl_stage_states(odl_training *training, odl_course course, odl_candidate *candidate,
                            odl_error *error);

/* The stage that training ends on. The caller sets when it stops. */
odl_stage odl_tight_stage(const odl_training *training, odl_course course);

/* Roughly the processor cycles that a Levenberg-Marquardt iteration spends on each row. */
double odl_work_per_row(const odl_training *training, const odl_layout *layout,
                        const odl_solver *solver);

#endif
