/* The field of a function that is one network of the states and inputs, and nothing else. Its
 * kernels read the solver's arrays where they lie, with no interpreter between. */
#ifndef ODL_SYSTEM_NETWORK_FIELD_H
#define ODL_SYSTEM_NETWORK_FIELD_H

#include "expr/graph.h"
#include "system/field.h"

/* The call that such a function is, or NULL. */
const odl_call *odl_lone_network(const odl_graph *graph, odl_function function);

/* `sizes` is the field but for its methods. NULL if the arena fails. */
const odl_field *odl_network_field(odl_field sizes, const odl_call *call, odl_precision precision,
                                   odl_arena *arena);

#endif
