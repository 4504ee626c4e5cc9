/* The way from one state to one at rest, under constant inputs.
 *
 * It is by pseudo-transient continuation (Kelley and Keyes 1998): steps of the linearly implicit
 * Euler method, which grow until they are Newton's. Short first ones follow the flow and keep any
 * conserved sum. Long ones find unstable equilibria too. */
#ifndef ODL_ESTIMATE_REST_H
#define ODL_ESTIMATE_REST_H

#include "base/lu.h"
#include "model/model.h"
#include "model/probe.h"

/* As a share of their size, the distance within which two states are one. */
static const double ODL_SAME_STATE = 1e-5;
/* As a share of the largest, a pole or a singular value that is zero. */
static const double ODL_ZERO_POLE = 1e-10;

typedef struct odl_seeker {
    const odl_model *model;
    size_t n;
    odl_probe slope;          /* at the state in hand */
    double *jacobian;         /* A [n][n], there */
    const odl_signal *signal; /* the inputs, held for ever */
    double *usual_slopes;     /* [n], where all the scaled states and inputs are zero */
    double *paces;            /* [n]: by which each row of the equations is divided */
    double *from, *step;
    odl_lu lu;
    odl_arena *arena;
} odl_seeker;

/* The time and the inputs are in the data's units. The caller checks the arena. */
odl_seeker odl_seeker_create(const odl_model *model, double time, const double *inputs,
                             odl_arena *arena);

/* Moves the state in hand to a steady one, or returns false. */
bool odl_seek_rest(const odl_seeker *seeker, bool along_flow);

/* Moves the state in hand and one input together, by Newton's steps of least norm, towards where
 * the slopes are zero. Only odl_seek_rest() tells whether they got there. */
void odl_trim(const odl_seeker *seeker, size_t input);

/* The next three are for a state that has been found. The first tells whether A is singular, but
 * for the states that stand still. */
bool odl_is_on_continuum(const odl_seeker *seeker);

/* Moves it to where a run from `seed` ends, if that is at rest. A run cannot hold time still, so
 * this is not for a model that reads it. */
odl_status odl_run_to_rest(const odl_seeker *seeker, const double *seed, odl_error *error);

/* Moves each state that no longer acts back towards `seed`, as far as no slope changes. */
void odl_return_to_edges(const odl_seeker *seeker, const double *seed);

bool odl_are_same_states(const odl_seeker *seeker, const double *state, const double *other);

static inline bool odl_stands_still(const odl_model *model, size_t i) {
    return odl_model_state_is_column(model, i) && !model->records[i].has_skill;
}

#endif
