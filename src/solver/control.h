/* Choosing each lane's next step, and judging it. */
#ifndef ODL_SOLVER_CONTROL_H
#define ODL_SOLVER_CONTROL_H

#include "solver/tile.h"

/* Also stops the lanes that are out of steps. */
odl_steps odl_control_plan(odl_tile *tile);

/* The squared errors [lanes] of the step just tried, in tolerances, of each lane's worst part. */
double *odl_control_errors(odl_tile *tile, const odl_steps *steps);

/* Sets each lane's `accepted`, and returns whether any is. If none is, nothing that the step
 * recorded is needed. */
bool odl_control_judge(odl_tile *tile, const odl_steps *steps);

/* The most adaptive steps, rejected ones included, that a trajectory may take. */
size_t odl_control_budget(const odl_solver *solver, const odl_trajectory *trajectory);

#endif
