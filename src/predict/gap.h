/* The one measure of solver dependence, shared by the lock, the guard and the audit.
 *
 * An output's gap between two solvers is the RMS difference between their free runs from the same
 * starts, in units of its spread. The solvers agree if every output is within its own tolerance, so
 * the one with the largest share of that decides. Runs restart at the model's horizon, since past
 * it even a perfect model of a chaotic system parts from itself. */
#ifndef ODL_PREDICT_GAP_H
#define ODL_PREDICT_GAP_H

#include "predict/gauge.h"

/* Of the output that decides. */
typedef struct odl_gap {
    double value, tolerance; /* in its spread */
    size_t output;
} odl_gap;

/* Between two solved copies of a run. Leaves every output's gap in the gauge. */
odl_gap odl_gap_between(const odl_gauge *gauge, const odl_run *a, const odl_run *b);

/* Between a run and one that failed. Likewise. */
odl_gap odl_gap_infinite(const odl_gauge *gauge);

static inline double odl_gap_share(odl_gap gap) {
    return gap.value / gap.tolerance;
}

static inline odl_verdict odl_gap_verdict(odl_gap gap) {
    return gap.value <= gap.tolerance ? ODL_INDEPENDENT : ODL_DEPENDENT;
}

/* Stores the gap between a model's solver and the reference, and its verdict. */
void odl_gap_record(odl_gap gap, odl_model *model);

/* The time-weighted mean of the fixed steps that a run takes, after its breaks have cut them. */
double odl_effective_step(const odl_trajectory *trajectories, size_t count, double step);

#endif
