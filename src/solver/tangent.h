/* Forward sensitivities: the derivatives of every output, by the steps on a tape. */
#ifndef ODL_SOLVER_TANGENT_H
#define ODL_SOLVER_TANGENT_H

#include "solver/integrate.h"

/* One thread's memory. A lane is swept at a time, with vectors running along the parameters. */
typedef struct odl_tangents {
    size_t parameters; /* 0 for derivatives by the start state alone */
    size_t stride;     /* of a row */
    odl_bank bank;     /* each of the tile's arrays as [states][stride], and one more */
    double *by_state;  /* [states][states] */
} odl_tangents;

size_t odl_tangents_stride(size_t states, size_t parameters);
odl_tangents odl_tangents_create(const odl_tile *tile, size_t parameters, odl_arena *arena);

/* One lane of an evaluation that has been made. */
typedef struct odl_evaluation {
    const odl_field *field;
    void *work;
    const void *saved;
    size_t lanes, lane;
} odl_evaluation;

/* The chain rule: result_rows [results][stride] = df/dp + df/dx state_rows [states][stride]. */
void odl_tangents_chain(const odl_tangents *tangents, const odl_array_kernels *kernels,
                        const odl_evaluation *at, const double *state_rows, double *result_rows);

/* Visits the outputs of all the integrator's trajectories. `place` has their chunk and first index.
 */
void odl_tangent_sweep(odl_integrator *integrator, const odl_tangents *tangents, odl_tangent place,
                       odl_tangent_visitor *visit, void *context);

#endif
