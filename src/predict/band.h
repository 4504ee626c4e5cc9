/* Bands about a solved run, in the data's units. */
#ifndef ODL_PREDICT_BAND_H
#define ODL_PREDICT_BAND_H

#include "estimate/variances.h"

typedef struct odl_band_cell {
    double low, high; /* of a new measurement */
    double deviation; /* of the noise-free value */
} odl_band_cell;

typedef void odl_band_visitor(void *context, size_t segment, size_t time, size_t column,
                              odl_band_cell cell);

/* Unless the level is 0, refuses one that is no share, and a model that does not know its
 * uncertainty. */
odl_status odl_band_check(const odl_model *model, double level, odl_error *error);

/* Visits every column at each time that the run reached. */
odl_status odl_visit_band(const odl_run *run, odl_starts_known starts, double level,
                          odl_band_visitor *visit, void *context, odl_error *error);

#endif
