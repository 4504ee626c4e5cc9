/* Multiple shooting: the parameters and every window's start state are fitted together, under the
 * objective of posterior.h. No measurement is ever taken for a state, so noise in one biases
 * nothing. */
#ifndef ODL_FIT_SHOOTING_H
#define ODL_FIT_SHOOTING_H

#include "fit/candidate.h"
#include "optim/objective.h"

typedef enum odl_minimiser {
    ODL_BY_LEVENBERG_MARQUARDT,
    ODL_BY_LBFGS,
    ODL_NODES_ONLY, /* Levenberg-Marquardt with the parameters held: smooths the state estimates */
} odl_minimiser;

typedef struct odl_stage {
    odl_row_ranges ranges;
    size_t window;     /* rows */
    double continuity; /* a jump weighs as much as a miss of its size in this many whole windows */
    double state_prior_weight; /* holds hidden nodes near their estimates, as if it had measured
                                  them with this weight */
    odl_minimiser minimiser;
    odl_stopping stopping;
    int threads;
} odl_stage;

/* Improves the candidate's parameters, hyperparameters and state estimates over the stage's rows.
 * Sets each output's noise, and the misfit: infinite if it could not be solved to begin with. */
odl_status odl_shoot(const odl_stage *stage, odl_candidate *candidate, odl_error *error);

/* The cost of the candidate as it stands. */
odl_status odl_shooting_cost(const odl_stage *stage, odl_candidate *candidate, double *cost,
                             odl_error *error);

/* The stage as a problem for a minimiser, with x [objective.size] at the candidate. */
odl_status odl_shooting_objective(const odl_stage *stage, odl_candidate *candidate,
                                  odl_arena *arena, odl_objective *objective, double **x,
                                  odl_error *error);

#endif
