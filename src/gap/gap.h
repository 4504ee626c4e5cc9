/* The one measure of solver dependence, shared by the lock, the guard and the audit.
 *
 * The gap between two solvers is the RMS difference between their free runs from the same starts,
 * over the measured states, in units of each state's spread. Runs restart at the model's horizon,
 * since past it even a perfect model of a chaotic system parts from itself. */
#ifndef ODL_GAP_GAP_H
#define ODL_GAP_GAP_H

#include "model/run.h"

/* Cuts the legs of a solved run so that none is longer than the model's horizon. Each new leg
 * starts from the state that the run had there. `cut` is not yet solved. */
odl_status odl_gap_legs(const odl_run *solved, odl_arena *arena, odl_run *cut, odl_error *error);

/* Between two solved copies of a run. For a model without a record of spreads, they are `a`'s. */
double odl_gap_between(const odl_run *a, const odl_run *b);

typedef struct odl_reference {
    odl_run run;
    odl_solver solver;
    double uncertainty; /* its gap from a solve at a hundred times the tolerance */
} odl_reference;

/* Solves a copy of `legs` in float64, tightening the tolerance until the uncertainty is under a
 * hundredth of `tolerance` or rounding forbids more. A stiff field gets an implicit method. */
odl_status odl_gap_reference(const odl_run *legs, double tolerance, odl_arena *arena,
                             odl_reference *reference, odl_error *error);

/* The time-weighted mean of the fixed steps that a run takes, after its breaks have cut them. */
double odl_effective_step(const odl_trajectory *trajectories, size_t count, double step);

#endif
