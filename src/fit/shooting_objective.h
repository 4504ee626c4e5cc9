/* The context of odl_shooting_objective(), for the running of a stage. */
#ifndef ODL_FIT_SHOOTING_OBJECTIVE_H
#define ODL_FIT_SHOOTING_OBJECTIVE_H

#include "fit/kept_jacobian.h"
#include "fit/poles.h"
#include "fit/pooling.h"
#include "fit/shooting.h"
#include "optim/schur.h"

/* The unknowns are the parameters, unless they are held, and then the nodes. */
typedef struct odl_shooting {
    const odl_training *training;
    const odl_stage *stage;
    odl_candidate *candidate;
    odl_error *error;
    odl_windows windows;
    odl_system system;
    odl_driver *tangent_driver, *gradient_driver;
    odl_kept_jacobian *jacobian; /* of the latest linearisation, or NULL */
    odl_schur *schur;
    odl_pools *pools; /* or NULL */
    bool is_pooling;  /* in the next linearisation */
    const odl_array_kernels *kernels;
    size_t n, shared, size;

    /* The objective's weights, as the posterior had them when the iteration began. */
    odl_misfit misfit;
    double *output_weights, *memories; /* [outputs] */
    double *jump_weights;              /* [n], of a squared jump */
    double *centres, *penalties;       /* [size]: an unknown costs penalty (x - centre)^2 */
    double stability_weight;           /* of the squared instability; see odl_poles */

    const double *x;      /* the point in hand */
    double *solved_x;     /* [size]: that of the windows' trajectories, or NaN if they failed */
    double *end_adjoints; /* [windows][n] */
    odl_poles poles;
    double *gradient;     /* [size]: scratch */
    double *residuals;    /* [rows][outputs]: scratch */
    double *earlier_rows; /* [windows][outputs][stride]: the latest tangents, if whitening */
    size_t steps, ticks;  /* of the stage, and those of them that this process took */
} odl_shooting;

typedef struct odl_solved_stage {
    odl_objective objective;
    odl_shooting *shooting; /* its context */
    double *x, cost;
} odl_solved_stage;

/* Solves the windows of the candidate as it stands. */
odl_status odl_shooting_solve(const odl_stage *stage, odl_candidate *candidate, odl_arena *arena,
                              odl_solved_stage *solved, odl_error *error);

static inline odl_targets odl_shooting_targets(const odl_shooting *s, size_t window) {
    return odl_scaled_targets(&s->candidate->scaled, s->windows.items[window].rows);
}

#endif
