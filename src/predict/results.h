/* What the public calls give of a solved run. */
#ifndef ODL_PREDICT_RESULTS_H
#define ODL_PREDICT_RESULTS_H

#include "predict/band.h"
#include "predict/forecast.h"

/* One row of a trajectory's outputs, in the data's units. */
void odl_unscale_outputs(const odl_model *model, const odl_trajectory *trajectory, size_t row,
                         double *values);

odl_status odl_note_range(const odl_run *run, odl_run_notes *notes, odl_error *error);

/* Fills the band, if it has a level. `data` is NULL for a run from a state. */
odl_status odl_write_band(const odl_run *run, odl_starts_known starts, const odl_data *data,
                          const odl_band *band, odl_error *error);

#endif
