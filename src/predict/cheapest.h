/* The cheapest solver that keeps a model within a given share of its tolerances from its reference.
 */
#ifndef ODL_PREDICT_CHEAPEST_H
#define ODL_PREDICT_CHEAPEST_H

#include "predict/reference.h"

typedef struct odl_priced_solver {
    odl_solver solver; /* resolved; no method if none was good enough */
    double cost;       /* see odl_solve_cost() */
} odl_priced_solver;

/* Roughly the evaluations of the field that solved trajectories took, with Newton's method counted
 * in the same coin. */
double odl_solve_cost(const odl_trajectory *trajectories, size_t count, const odl_solver *solver);
/* The same of one step. */
double odl_step_cost(const odl_solver *solver);

/* Tries explicit methods at whole fractions of `interval`, and adaptive ones at powers of ten. */
odl_status odl_gap_cheapest(const odl_reference *reference, double allowed_share, double interval,
                            odl_priced_solver *cheapest, odl_error *error);

/* Tries multiples of `interval` too. */
odl_status odl_gap_cheapest_up_to(const odl_reference *reference, double allowed_share,
                                  double interval, double longest_step, odl_priced_solver *cheapest,
                                  odl_error *error);

#endif
