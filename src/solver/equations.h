/* The equations of a block of implicit stages, for newton.c to iterate on. The unknowns are the
 * stages' states Y, with Y_r - base_r - h sum_c a_rc f(Y_c) = 0. */
#ifndef ODL_SOLVER_EQUATIONS_H
#define ODL_SOLVER_EQUATIONS_H

#include "solver/newton.h"

/* An update's size, by measures that no change of units affects. */
typedef struct odl_update_size {
    double excess;      /* the largest ratio of a state's update to what it may be left with */
    double last_excess; /* the same, in the last stage alone */
    double relative;    /* the largest update over the largest state */
} odl_update_size;

typedef struct odl_newton_lane {
    double *jacobians; /* [block size][states][states] */
    double *kept;      /* [states][states], the last stage's in the latest accepted step */
    odl_lu lu;
    double *update; /* [block size][states], the latest change of Y */

    bool iterating;
    bool refresh; /* the Jacobians, before the next update */
    size_t halvings;
    double residual_size;
    odl_update_size size; /* of that update; infinite before the first */
    double contraction;   /* of the updates, from one to the next */
} odl_newton_lane;

struct odl_newton {
    void *last_saved; /* of the last stage that was solved */
    odl_newton_lane *lanes;
    odl_bank points, slopes; /* Y and f(Y), an array for each stage of the block */
    double *vector;          /* [block size][states] */
};

/* One lane's part in one block's equations. */
typedef struct odl_equations {
    odl_tile *tile;
    const odl_block *block;
    void *const *saved;
    size_t l;
    double step;
    odl_newton_lane *lane;
} odl_equations;

/* Under error control, and with no derivative to be exact, stages need only be well within the
 * tolerance. They then start with one Jacobian for all, which is kept from step to step while it
 * serves. No such solve is recorded, so no snapshot needs that Jacobian. */
static inline bool odl_uses_modified_newton(const odl_tile *tile) {
    return tile->scheme->adaptive && tile->field->parameters == 0 && !tile->tape.on;
}

static inline double *odl_equations_jacobian(const odl_equations *e, size_t stage) {
    return e->lane->jacobians + stage * e->tile->field->states * e->tile->field->states;
}

void odl_equations_linearise(const odl_equations *e);

/* Gives all stages one Jacobian, the kept one if it serves. Returns whether it is exact. */
bool odl_equations_share_jacobian(const odl_equations *e);

/* Factors the matrix of blocks delta_rc I - h a_rc J. For equations in the states, J is that of
 * stage c; for equations in the slopes, that of stage r. */
bool odl_equations_factor(const odl_equations *e, bool in_slopes);

/* Writes minus the residual, and returns its largest magnitude, or infinity. */
double odl_equations_residual(const odl_equations *e, double *residual);

/* Y += factor * the lane's update */
void odl_equations_move(const odl_equations *e, double factor);

odl_update_size odl_equations_measure(const odl_equations *e, const double *update);

/* Writes the slopes, and ends the iteration. k = f(Y) + J update satisfies the equations at the
 * updated Y. Evaluating f there afresh would multiply what is left of the error by a stiff
 * Jacobian. */
void odl_equations_finish(const odl_equations *e, const double *update);

#endif
