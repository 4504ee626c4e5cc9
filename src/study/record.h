/* A finished job as JSON, which is its one form in memory, on disk and between processes:
 *
 *   {"key", "failure"}                                           if the fit failed, and else
 *   {"key", "has_skill", "verdict", "gap", "tolerance", "runs"}
 *
 * "runs" is [test_count][solver_count], each {"failure"} or {"unstable", "errors": [state_count]}.
 * On its way to being saved, a record also carries "model": the model's file in base 64. */
#ifndef ODL_STUDY_RECORD_H
#define ODL_STUDY_RECORD_H

#include "study/grid.h"

#include <odelock/predict.h>

/* These give NULL when memory runs out. */
json_t *odl_record_of_failure(const char *message); /* of a fit or a run */
json_t *odl_record_of_fit(const odl_model *model, bool has_skill);
json_t *odl_record_of_run(const odl_state_score *scores, size_t state_count, bool unstable);

typedef struct odl_study_outcome {
    const char *failure; /* of the fit or the run; NULL if neither failed */
    bool unstable;
    double error;         /* NaN after a failure */
    const json_t *errors; /* [state_count], or NULL after a failure */
} odl_study_outcome;

odl_study_outcome odl_study_outcome_at(const odl_study *study, size_t job, size_t test,
                                       size_t predictor);

/* The path of a job's model within the study's folder. Free it with g_free(). */
char *odl_study_model_name(const odl_study *study, size_t job);

/* The two folders within the study's own. */
#define ODL_RECORD_FOLDER "cells"
#define ODL_MODEL_FOLDER "models"

/* Takes the job's record from `folder`, if that has a sound one and its model. */
bool odl_record_load(odl_study *study, const char *folder, size_t job);

/* Takes the record that odl_study_work() gave, and saves it and its model. Different jobs may be
 * saved at once. */
odl_status odl_record_save(odl_study *study, const char *folder, size_t job, const char *text,
                           odl_error *error);

#endif
