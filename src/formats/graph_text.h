/* A model's graph and functions as JSON, which docs/model-file.md describes. */
#ifndef ODL_FORMATS_GRAPH_TEXT_H
#define ODL_FORMATS_GRAPH_TEXT_H

#include "model/model.h"

/* In `arena`. NULL if memory runs out. */
const char *odl_graph_to_text(const odl_model *model, odl_arena *arena);

/* Builds in `arena` the dynamics of a model with these columns, and refuses any that make no sense.
 */
odl_status odl_graph_from_text(const char *text, const odl_columns *columns, odl_arena *arena,
                               odl_dynamics *dynamics, odl_error *error);

#endif
