/* A model's uncertainty as one JSON object; see docs/model-file.md. */
#ifndef ODL_FORMATS_UNCERTAINTY_H
#define ODL_FORMATS_UNCERTAINTY_H

#include "model/model.h"

#define ODL_UNCERTAINTY_KEY "uncertainty"

/* NULL if the arena fails. */
const char *odl_uncertainty_to_text(const odl_model *model, odl_arena *arena);

/* For a model that has its graph and its equations. */
odl_status odl_uncertainty_from_text(const char *text, odl_model *model, odl_error *error);

#endif
