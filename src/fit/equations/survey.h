/* A calibration's states and inputs at rows that are spread evenly over the data. */
#ifndef ODL_FIT_EQUATIONS_SURVEY_H
#define ODL_FIT_EQUATIONS_SURVEY_H

#include "fit/candidate.h"
#include "model/probe.h"

typedef struct odl_survey {
    const odl_model *model;
    size_t count;
    double *states, *inputs; /* [count][their count] */
} odl_survey;

/* The caller checks the arena. */
odl_survey odl_survey_take(const odl_candidate *candidate, size_t most_rows, odl_arena *arena);

/* Evaluates a probe at one of the rows. `jacobians` may be NULL. */
void odl_survey_probe(const odl_survey *survey, const odl_probe *probe, size_t row,
                      const odl_jacobians *jacobians);

/* The largest size of an eigenvalue of the slope's Jacobian, over a few rows. */
odl_status odl_fastest_rate(const odl_candidate *candidate, double *rate, odl_error *error);

#endif
