#include "predict/results.h"

#include "base/error.h"
#include "estimate/doubt.h"

odl_status odl_note_range(const odl_run *run, odl_run_notes *notes, odl_error *error) {
    odl_departure departure;
    ODL_TRY(odl_find_departure(run, &departure, error));
    if (!departure.is_found)
        return ODL_OK;
    const odl_trajectory *trajectory = &run->trajectories[departure.segment];
    notes->left_range = true;
    notes->is_outside = departure.is_outside;
    notes->series = run->segments[departure.segment].rows.series;
    notes->column = departure.column;
    notes->time =
        trajectory->origin + (trajectory->mirrored ? -1 : 1) * trajectory->times[departure.output];
    return ODL_OK;
}

typedef struct band_writer {
    const odl_run *run;
    const odl_data *data; /* NULL for a run from a state */
    const odl_band *band;
} band_writer;

static void write_cell(void *context, size_t k, size_t time, size_t column, odl_band_cell cell) {
    const band_writer *w = context;
    const odl_row_range rows = w->run->segments[k].rows;
    const size_t row = rows.first + time;
    if (row < odl_first_own_row(w->run, k))
        return;
    const size_t place = w->data ? odl_series_given_row(&w->data->series[rows.series], row) : row;
    double *const arrays[] = {w->band->low, w->band->high, w->band->deviation};
    const double values[] = {cell.low, cell.high, cell.deviation};
    for (size_t a = 0; a < ODL_COUNT(arrays); a++)
        if (arrays[a])
            arrays[a][place * w->run->model->columns.state_count + column] = values[a];
}

odl_status odl_write_band(const odl_run *run, odl_starts_known starts, const odl_data *data,
                          const odl_band *band, odl_error *error) {
    band_writer writer = {run, data, band};
    return band->level != 0 ? odl_visit_band(run, starts, band->level, write_cell, &writer, error)
                            : ODL_OK;
}

void odl_unscale_outputs(const odl_model *model, const odl_trajectory *trajectory, size_t row,
                         double *values) {
    for (size_t i = 0; i < model->columns.state_count; i++)
        values[i] = odl_to_data(&model->records[i],
                                trajectory->outputs[row * trajectory->output_stride + i]);
}
