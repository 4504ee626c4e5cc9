/* One lane's part in the equations of a block of implicit stages, and the iteration on them. */
#ifndef ODL_SOLVER_EQUATIONS_H
#define ODL_SOLVER_EQUATIONS_H

#include "portable/newton.h"
#include "solver/tile.h"

typedef struct odl_newton_lane {
    odl_iteration iteration;
    bool iterating;

    /* For the modified method alone */
    double *kept; /* [states][states], the last stage's Jacobian in the latest accepted step */
    double contraction; /* of the updates, from one to the next */
} odl_newton_lane;

typedef struct odl_equations {
    odl_tile *tile;
    void *const *saved; /* [stages], of their latest evaluations */
    odl_newton_lane *lane;
    odl_stage_equations stages;
} odl_equations;

/* Under error control, and with no derivative to be exact, stages need only be well within the
 * tolerance. They then start with one Jacobian for all, which is kept from step to step while it
 * serves. No such solve is recorded, so no snapshot needs that Jacobian. */
static inline bool odl_uses_modified_newton(const odl_tile *tile) {
    return tile->scheme->adaptive && tile->field->is_callback && !tile->tape.on;
}

/* Finds the Jacobian of each stage. */
void odl_equations_linearise(const odl_equations *e);

/* One iteration, from the slopes at the present Y. */
odl_convergence odl_equations_iterate(const odl_equations *e);

#endif
