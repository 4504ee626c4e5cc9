#include "predict/band.h"

#include "base/distributions.h"
#include "base/error.h"
#include "estimate/covariance.h"
#include "estimate/doubt.h"
#include "portable/noise.h"

/* In which the error from an excursion beyond the data fades, once it is over. */
static const double ROWS_TO_FADE = 16;

typedef struct banding {
    const odl_run *run;
    odl_starts_known starts;
    double bound; /* in deviations */
    odl_band_visitor *visit;
    void *context;
    const odl_array_kernels *kernels;

    /* At the waypoint in hand. Its columns share one pass over the parameters' covariance. */
    odl_variances *variances;      /* [columns] */
    double *derivatives, *scratch; /* [columns][odl_varied_stride()] */
    double *weights;               /* [columns]: the variances that the parameters give */
    double bend;
} banding;

odl_status odl_band_check(const odl_model *model, double level, odl_error *error) {
    if (!(level >= 0 && level < 1))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "a band is a share between 0 and 1, such as 0.95");
    if (level == 0 || model->uncertainty)
        return ODL_OK;
    if (model->graph.states > ODL_MOST_UNCERTAIN_STATES)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "a model with bands may have at most %d states",
                        ODL_MOST_UNCERTAIN_STATES);
    return ODL_FAIL(error, ODL_ERROR_DATA,
                    "the model does not know its uncertainty, so it has no bands; a finished fit "
                    "to enough rows finds that, as does `fit --init` from this model");
}

/* A linearised run that has lost its way would claim any width. But a network's run, or a chaotic
 * one, stays about as near to the data as it is. */
static double scaled_deviation(const banding *b, size_t column, double value, double variance,
                               double share_of_bend) {
    const odl_model *model = b->run->model;
    const odl_column_record *record = &model->records[column];
    if (model->graph.call_count == 0 && isinf(model->horizon))
        return isnan(variance) ? INFINITY : sqrt(variance);
    const double low = odl_to_scaled(record, record->low),
                 high = odl_to_scaled(record, record->high);
    const double bend = record->has_skill ? share_of_bend * b->bend * (high - low) : 0;
    return fmin(sqrt(variance + bend * bend), high - low + fabs(value - (low + high) / 2));
}

/* A count's root has the deviation 1/2 (Anscombe 1948). Units are the data's. */
static odl_band_cell band_of_count(double mean, double deviation, double level, double bound) {
    const double shift = 3. / 8, root = sqrt(fmax(mean, 0) + shift);
    const double reach = bound * hypot(level, deviation / root) / 2;
    return (odl_band_cell){fmax(odl_square(fmax(root - reach, 0)) - shift, 0),
                           odl_square(root + reach) - shift, deviation};
}

static odl_band_cell cell_of(const banding *b, const odl_sensing *sensing, size_t column,
                             double value, double level, double deviation) {
    const odl_column_record *record = &sensing->model->records[column];
    const double mean = odl_to_data(record, value);
    const int power = sensing->uncertainty->sensors[column].power;
    if (power == 1)
        return band_of_count(mean, record->scale * deviation, level, b->bound);
    const double reach =
        b->bound * hypot(deviation, odl_sensed_deviation(sensing, column, level, NAN));
    if (power == 2 && value > 0)
        return (odl_band_cell){mean * exp(-reach / value), mean * exp(reach / value),
                               record->scale * deviation};
    return (odl_band_cell){odl_to_data(record, value - reach), odl_to_data(record, value + reach),
                           record->scale * deviation * (record->logarithmic ? mean : 1)};
}

static void visit_row(banding *b, const odl_waypoint *point) {
    const odl_uncertainty *uncertainty = point->sensing->uncertainty;
    const size_t columns = b->run->model->columns.state_count;
    const odl_excess excess =
        odl_excess_at(b->run->model, &b->run->trajectories[point->segment], point->output);
    const double left = exp(-point->elapsed / (ROWS_TO_FADE * uncertainty->interval));
    b->bend = fmax(odl_bend(excess.ranges), point->output > 0 ? left * b->bend : 0);
    odl_variances_under(b->kernels, uncertainty->root, uncertainty->varied, b->derivatives, columns,
                        b->scratch, b->weights);
    /* A filter has measured what the bend has done so far. */
    const bool is_filtered =
        b->starts.sources && b->starts.sources[point->segment] == ODL_FROM_FILTER;
    for (size_t i = 0; i < columns; i++) {
        const odl_variances *variances = &b->variances[i];
        const double value = point->sensing->values[i] +
                             odl_correction_in(b->run, b->starts, point->segment, point->output, i);
        const double deviation = scaled_deviation(
            b, i, value,
            odl_stretched_variance(variances, b->weights[i], uncertainty->sensors[i].stretch),
            is_filtered ? variances->blend : 1);
        b->visit(b->context, point->segment, point->output, i,
                 cell_of(b, point->sensing, i, value, variances->level, deviation));
    }
}

static void keep_cell(void *context, const odl_waypoint *point, size_t column,
                      const odl_variances *variances) {
    banding *b = context;
    b->variances[column] = *variances;
    odl_copy(b->derivatives + column * point->sensing->stride, variances->derivatives,
             point->sensing->uncertainty->varied);
    if (column + 1 == b->run->model->columns.state_count)
        visit_row(b, point);
}

odl_status odl_visit_band(const odl_run *run, odl_starts_known starts, double level,
                          odl_band_visitor *visit, void *context, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_uncertainty *uncertainty = run->model->uncertainty;
    const size_t columns = run->model->columns.state_count,
                 cells = columns * odl_varied_stride(uncertainty->varied);
    banding b = {.run = run,
                 .starts = starts,
                 .bound = odl_student_bound(level, uncertainty->freedom),
                 .visit = visit,
                 .context = context,
                 .kernels = odl_kernels_in_use()->arrays,
                 .variances = ODL_NEW(&arena, odl_variances, columns),
                 .derivatives = ODL_NEW(&arena, double, cells),
                 .scratch = ODL_NEW(&arena, double, cells),
                 .weights = ODL_NEW(&arena, double, columns)};
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    return odl_visit_variances(run, uncertainty, starts, keep_cell, &b, error);
}
