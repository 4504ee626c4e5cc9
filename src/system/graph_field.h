/* The field of a function of an expression graph. */
#ifndef ODL_SYSTEM_GRAPH_FIELD_H
#define ODL_SYSTEM_GRAPH_FIELD_H

#include "expr/graph.h"
#include "system/field.h"

/* Its networks run in `precision`. It keeps nothing of the graph, and has zero parameters until
 * they are set. NULL if the function is empty, or the arena fails. */
const odl_field *odl_graph_field(const odl_graph *graph, odl_function function,
                                 odl_precision precision, odl_arena *arena);

#endif
