/* A solver, compiled into sums over numbered arrays of states and slopes. */
#ifndef ODL_SOLVER_SCHEME_H
#define ODL_SOLVER_SCHEME_H

#include "kernel/kernels.h"
#include "solver/method.h"

typedef unsigned char odl_array;

enum {
    ODL_STATE,       /* at the start of the step */
    ODL_NEXT,        /* at its end */
    ODL_STAGE,       /* a stage's argument, and scratch between stages */
    ODL_FIRST_SLOPE, /* the slope at ODL_STATE, for methods that start with it */
    ODL_FIXED_ARRAYS,
    ODL_NO_ARRAY = 255,
};

enum { ODL_MAX_BLOCK = 3 };

/* Consecutive stages that must be found together: one explicit stage, or up to ODL_MAX_BLOCK
 * implicit ones, with k_r = f(base_r + h sum_c coupling[r][c] k_c). */
typedef struct odl_block {
    size_t size;
    bool implicit;
    double nodes[ODL_MAX_BLOCK];
    odl_sum known[ODL_MAX_BLOCK]; /* base_r = state + h known[r] */
    double coupling[ODL_MAX_BLOCK][ODL_MAX_BLOCK];
    odl_array bases[ODL_MAX_BLOCK], slopes[ODL_MAX_BLOCK];
} odl_block;

/* A Runge-Kutta step, less its first stage if that is ODL_FIRST_SLOPE. */
typedef struct odl_stages {
    size_t block_count;
    odl_block blocks[ODL_MAX_STAGES];
    odl_sum advance;
    odl_array slopes[ODL_MAX_STAGES];
} odl_stages;

typedef struct odl_adams {
    size_t fewest, most; /* past slopes in a formula; `most` is 0 for other methods */
    odl_array history[ODL_MAX_ADAMS_STEPS];            /* the latest first */
    odl_sum past[ODL_MAX_ADAMS_STEPS + 1];             /* by the number of past slopes */
    double corrector_weights[ODL_MAX_ADAMS_STEPS + 1]; /* likewise: Moulton's, of the new slope */
    odl_block corrector;                               /* k = f(ODL_NEXT + (weight h) k) */
    odl_sum new_slope;
} odl_adams;

typedef struct odl_scheme {
    odl_solver solver;
    bool are_pieces; /* see odl_driver_options */
    odl_step_rules rules;
    const odl_method *method;
    bool adaptive, starts_explicitly, fsal;
    size_t largest_block; /* of implicit stages; 0 for an explicit method */
    size_t array_count;

    odl_stages step;
    odl_stages side_step; /* to an output inside the step; leaves what the next step needs alone */
    odl_sum error;
    size_t dense_degree;
    odl_sum dense[ODL_MAX_DENSE_DEGREE];
    odl_array first_coefficient; /* of the interpolant; the others follow it */
    odl_array first_past_stage;  /* likewise, for the predictor of an adaptive implicit method */
    odl_array neighbour_offset;  /* from the state; ODL_NO_ARRAY without neighbours */
    odl_adams adams;
} odl_scheme;

void odl_scheme_init(odl_scheme *scheme, const odl_solver *resolved);

/* Makes adaptive steps suit a gradient too; see neighbour.h. */
void odl_scheme_add_neighbours(odl_scheme *scheme);

#endif
