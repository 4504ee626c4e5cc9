/* The converged solution, from which a solver's gap is measured. */
#ifndef ODL_PREDICT_REFERENCE_H
#define ODL_PREDICT_REFERENCE_H

#include "predict/gap.h"

typedef struct odl_reference {
    odl_run run;
    odl_solver solver;
    const odl_gauge *gauge;
    odl_gap uncertainty; /* its gap from the solve before, which had a looser tolerance */
} odl_reference;

/* Solves a copy of `segments` in float64, tightening the solver until the uncertainty is a small
 * part of the gauge's tolerances or rounding forbids more. A stiff field gets an implicit method.
 *
 * `judged` may be a solved run whose verdict is all that is wanted. For a large callback, the
 * tightening then ends as soon as that is sure. */
odl_status odl_gap_reference(const odl_run *segments, const odl_gauge *gauge, const odl_run *judged,
                             odl_arena *arena, odl_reference *reference, odl_error *error);

/* A resolved solver that is good to about `rtol` of every state of these segments. */
odl_status odl_reference_solver(const odl_run *segments, odl_pools pools, double rtol,
                                odl_solver *solver, odl_error *error);

/* Solves in float64, and makes *solver an implicit one if the field proves stiff. */
odl_status odl_solve_accurately(const odl_run *run, odl_solver *solver, odl_error *error);

#endif
