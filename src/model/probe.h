/* One function of a model's graph, evaluated at one point at a time. */
#ifndef ODL_MODEL_PROBE_H
#define ODL_MODEL_PROBE_H

#include "expr/graph.h"
#include "system/field.h"
#include "system/signal.h"

typedef struct odl_probe {
    const odl_field *field; /* NULL if the function is empty */
    void *work, *saved;
    double *states, *inputs; /* the point, which the caller sets */
    double *results;
} odl_probe;

/* The caller checks the arena. */
odl_probe odl_probe_create(const odl_graph *graph, odl_function function, const double *parameters,
                           odl_arena *arena);

/* Sets the point to a state, and to the inputs from `time` on. `signal` may be NULL. */
void odl_probe_place(const odl_probe *probe, const double *state, const odl_signal *signal,
                     double time);

/* `jacobians` may be NULL. */
void odl_probe_evaluate(const odl_probe *probe, const odl_jacobians *jacobians);

#endif
