/* A model's whole state, and its functions of that, in the data's units. */
#ifndef ODL_MODEL_STATES_H
#define ODL_MODEL_STATES_H

#include "model/model.h"
#include "model/probe.h"

#include <odelock/control.h>

/* How state i is scaled. One that is neither a column nor of equations is left as it is. */
odl_column_record odl_record_of_state(const odl_model *model, size_t i);

/* The derivative of a value in the data's units by its scaled one. */
static inline double odl_stretch(const odl_column_record *record, double value) {
    return record->logarithmic ? record->scale * value : record->scale;
}

/* The inputs [input_count] as the graph sees them, with time in its place, and no doses. */
void odl_scale_inputs(const odl_model *model, double time, const double *inputs, double *scaled);

#endif
