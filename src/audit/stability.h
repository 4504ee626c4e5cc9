/* What one step of a method does to the test equation y' = lambda y, with z = step lambda. */
#ifndef ODL_AUDIT_STABILITY_H
#define ODL_AUDIT_STABILITY_H

#include "base/arena.h"
#include "solver/method.h"

#include <odelock/audit.h>

typedef struct odl_stability {
    const odl_tableau *tableau; /* NULL for an Adams method, which has these: */
    size_t past;
    double weights[ODL_MAX_ADAMS_STEPS + 1]; /* of f_n+1, f_n, f_n-1, ... [1 + past] */
} odl_stability;

odl_stability odl_stability_of(const odl_solver *resolved);

/* The factor by which the solution's size changes, in the long run, with each step. */
double odl_stability_growth(const odl_stability *method, odl_complex z);

/* Whether that is at most 1, but for rounding. */
bool odl_stability_holds(const odl_stability *method, odl_complex z);

/* Gives a spectrum that has its modes the window and the outlines. */
odl_status odl_stability_region(const odl_stability *method, odl_arena *arena,
                                odl_spectrum *spectrum, odl_error *error);

#endif
