/* A system's outputs y = g(x, u) at the times of solved trajectories, and their derivatives. No
 * output depends on another, so consecutive times of one trajectory take the lanes. */
#ifndef ODL_SOLVER_OUTPUT_MAP_H
#define ODL_SOLVER_OUTPUT_MAP_H

#include "solver/tangent.h"

/* One thread's memory. */
typedef struct odl_output_map odl_output_map;

/* `tangents` gives the shape of their rows, and is {0} if there will be none. */
odl_output_map *odl_output_map_create(const odl_field *field, const odl_tangents *tangents,
                                      odl_arena *arena);

/* Writes the outputs at the times that each trajectory reached. */
void odl_output_map_evaluate(odl_output_map *map, const odl_trajectory *trajectories, size_t count);

/* Writes state_adjoints = transpose(dg/dx) output_adjoints, and adds the parameters' share to
 * `gradient`. */
void odl_output_map_vjp(odl_output_map *map, const odl_trajectory *trajectories, size_t count,
                        double *gradient);

/* The rows dg/dp + dg/dx state_rows, which last until the next call. A trajectory's times must come
 * in order from its first. */
const double *odl_output_map_tangents(odl_output_map *map, const odl_trajectory *trajectory,
                                      const odl_tangent *tangent);

#endif
