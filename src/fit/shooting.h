/* Multiple shooting: the weights and every window's start state are fitted together.
 *
 * The cost is the mean loss over the measured cells, plus penalties on the jumps between windows
 * and on the weights. No measurement is ever taken for a state, so noise in one biases nothing. */
#ifndef ODL_FIT_SHOOTING_H
#define ODL_FIT_SHOOTING_H

#include "fit/training.h"
#include "optim/objective.h"

/* Levenberg-Marquardt's time grows with the square of the weights, and so does its memory. */
enum { ODL_WEIGHTS_THAT_SUIT_LM = 1500, ODL_MOST_WEIGHTS_FOR_LM = 8000 };

typedef enum odl_minimiser {
    ODL_BY_LEVENBERG_MARQUARDT,
    ODL_BY_LBFGS,
    ODL_NODES_ONLY, /* Levenberg-Marquardt with the weights held: smooths the state estimates */
} odl_minimiser;

typedef struct odl_stage {
    odl_row_ranges ranges;
    size_t window;     /* rows */
    double continuity; /* a jump weighs as much as a miss of its size in this many whole windows */
    double decay;      /* the cost of a unit weight */
    double state_prior_weight; /* holds hidden nodes near the state estimates, as if it had measured
                                  them with this weight */
    odl_minimiser minimiser;
    odl_stopping stopping;
    int threads;
} odl_stage;

/* Improves the candidate's weights and its state estimates over the stage's rows, and sets its
 * misfit: infinite if it could not be solved to begin with. */
odl_status odl_shoot(odl_training *training, const odl_stage *stage, odl_candidate *candidate,
                     odl_error *error);

/* The cost of the candidate as it stands. */
odl_status odl_shooting_cost(odl_training *training, const odl_stage *stage,
                             odl_candidate *candidate, double *cost, odl_error *error);

/* The stage as a problem for a minimiser, with x [objective.size] at the candidate. */
odl_status odl_shooting_objective(odl_training *training, const odl_stage *stage,
                                  odl_candidate *candidate, odl_arena *arena,
                                  odl_objective *objective, double **x, odl_error *error);

#endif
