/* Forward sensitivities S = dx / d(p, start), carried across a vector of lanes and once a step.
 *
 * The tape of a step x+ = F(x, p) is swept backward with a seed for each state. That gives dF/dx,
 * and leaves dF/dp in its stages' ledgers as a few products for each parameter. Then
 *
 *     S <- dF/dx S + dF/dp
 *
 * takes states + stages multiply-adds for each entry, where tangent.h takes their product. */
#ifndef ODL_SOLVER_STEP_TANGENT_H
#define ODL_SOLVER_STEP_TANGENT_H

#include "solver/output_map.h"

/* One thread's memory. */
typedef struct odl_step_tangents odl_step_tangents;

/* NULL unless the state is all that one step hands to the next, as with fixed steps of most
 * explicit Runge-Kutta methods, and the fields keep ledgers. `shape` gives that of the rows, `map`
 * is NULL if the system has none, and `observed` is the driver's option. */
odl_step_tangents *odl_step_tangents_create(const odl_tile *tile, const odl_tangents *shape,
                                            odl_output_map *map, size_t observed, odl_arena *arena);

/* Whether the sweep below can take the integrator's latest run, and would gain by it. */
bool odl_step_tangents_suit(const odl_integrator *integrator);

/* As odl_tangent_sweep(), but with output rows, and the visits of neighbouring lanes interleave. */
void odl_step_tangent_sweep(odl_integrator *integrator, odl_step_tangents *tangents,
                            odl_tangent place, odl_tangent_visitor *visit, void *context);

#endif
