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

const odl_field *odl_output_map_field(const odl_output_map *map);

/* One of a trajectory's times. */
typedef struct odl_output_point {
    const odl_trajectory *trajectory;
    size_t row;
    size_t piece; /* of the signal, at that time or an earlier one */
} odl_output_point;

odl_output_point odl_output_point_at(const odl_trajectory *trajectory, size_t row);

/* Evaluates up to a vector of points, one in each lane, and brings their pieces up to date. Returns
 * what the field saved, which lasts until the map's next use. */
const void *odl_output_map_at(odl_output_map *map, odl_output_point *points, size_t count);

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
