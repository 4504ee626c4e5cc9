/* The one measure of solver dependence, shared by the lock, the guard and the audit.
 *
 * The gap between two solvers is the RMS difference between their free runs from the same starts,
 * over the measured states, in units of each state's spread. Runs restart at the model's horizon,
 * since past it even a perfect model of a chaotic system parts from itself. */
#ifndef ODL_PREDICT_GAP_H
#define ODL_PREDICT_GAP_H

#include "model/run.h"

/* Of one output, in scaled units: the model's record or, without one, that of the solved run. */
double odl_gap_spread(const odl_run *run, size_t output);
/* Likewise of one of the ODE's states. */
double odl_state_spread(const odl_run *run, size_t state);

/* Between two solved copies of a run, in the spreads of a third. */
double odl_gap_in(const odl_run *units, const odl_run *a, const odl_run *b);

/* In the spreads of `a`. */
double odl_gap_between(const odl_run *a, const odl_run *b);

typedef struct odl_reference {
    odl_run run;
    odl_solver solver;
    double uncertainty; /* its gap from a solve at a hundred times the tolerance */
} odl_reference;

/* Solves a copy of `segments` in float64, tightening the tolerance until the uncertainty is a small
 * part of `tolerance` or rounding forbids more. A stiff field gets an implicit method. */
odl_status odl_gap_reference(const odl_run *segments, double tolerance, odl_arena *arena,
                             odl_reference *reference, odl_error *error);

/* The time-weighted mean of the fixed steps that a run takes, after its breaks have cut them. */
double odl_effective_step(const odl_trajectory *trajectories, size_t count, double step);

static inline double odl_trajectory_span(const odl_trajectory *trajectory) {
    return trajectory->times[trajectory->count - 1] - trajectory->start_time;
}

/* The time that all segments cover together. */
double odl_run_span(const odl_run *run);

#endif
