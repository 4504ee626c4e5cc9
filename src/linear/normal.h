/* The normal equations of a modal model's whitened free-run residuals.
 *
 * The outputs are linear in B, D, the offsets and each run's start state, and nonlinear in the
 * poles and, if there are several outputs, C. Start states are eliminated run by run. */
#ifndef ODL_LINEAR_NORMAL_H
#define ODL_LINEAR_NORMAL_H

#include "linear/timeline.h"

/* A model on its data. */
typedef struct odl_free_runs {
    const odl_timeline *timeline;
    odl_modal *modal;
    odl_pole_limits limits;
    size_t held_out;   /* the fold whose rows do not count, or NO_FOLD */
    odl_pair *starts;  /* [runs][sections] */
    double *residuals; /* [points][m]: measured less modelled, or NaN */
} odl_free_runs;

/* The unknowns are the linear ones, then the poles' coefficients section by section, then the rows
 * of C. */
typedef struct odl_normal odl_normal;

static inline size_t odl_nonlinear_count(const odl_modal *modal) {
    return modal->states * (modal->outputs > 1 ? 1 + modal->outputs : 1);
}

/* Keeps `runs`, and reads it in every call. NULL if the arena fails. */
odl_normal *odl_normal_create(odl_free_runs *runs, odl_arena *arena);

/* Sets the linear unknowns to their best values for the nonlinear ones, and the residuals to match.
 * Returns false if there are none. */
bool odl_normal_project(odl_normal *e);

/* After a projection: forms the equations of all the unknowns. */
bool odl_normal_linearise(odl_normal *e);

/* The Gauss-Newton step of the nonlinear unknowns, with `damping` added to their diagonal. Returns
 * the fall in deviance that it promises, or 0 if there is no step. */
double odl_normal_step(odl_normal *e, const double *damping, double *step);

/* Roughly the nanoseconds that the calls so far have taken, counted from their sizes. */
double odl_normal_work(const odl_normal *e);

#endif
