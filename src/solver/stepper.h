/* One step of every lane, from ODL_STATE. */
#ifndef ODL_SOLVER_STEPPER_H
#define ODL_SOLVER_STEPPER_H

#include "solver/tile.h"

/* Gives the doses that are due, and brings ODL_FIRST_SLOPE up to date if the method or the choice
 * of a first step needs it. */
void odl_stepper_prepare(odl_tile *tile);

/* Both set the `fault` of lanes whose step is spoilt. The first writes ODL_NEXT. */
void odl_stepper_step(odl_tile *tile, const odl_steps *steps);
void odl_stepper_side_step(odl_tile *tile, const odl_steps *steps, odl_array result);

/* Moves the lanes whose step was accepted to its end. */
void odl_stepper_commit(odl_tile *tile);

#endif
