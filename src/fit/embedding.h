/* Giving a model back the columns that its fit left out. */
#ifndef ODL_FIT_EMBEDDING_H
#define ODL_FIT_EMBEDDING_H

#include "fit/screening.h"

/* The candidate's model, for all the columns of `data`. Nothing reads those that the screening left
 * out, and each output among them gets a state that stands still. */
odl_status odl_embed(const odl_candidate *candidate, const odl_screening *screening,
                     const odl_data *data, odl_model **model, odl_error *error);

#endif
