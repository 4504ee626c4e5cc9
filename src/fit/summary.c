#include "fit/summary.h"

#include "base/error.h"
#include "estimate/assess.h"
#include "estimate/start.h"
#include "predict/gap.h"

#include <string.h>

static void tell_columns(const odl_screening *screening, const odl_output_quality *quality,
                         size_t columns, odl_fit_summary *summary) {
    for (size_t column = 0, i = 0; column < columns; column++) {
        const bool is_kept = odl_screening_keeps(screening, column), is_known = is_kept && quality;
        summary->quality[column] =
            is_known
                ? quality[i].told
                : (odl_column_quality){
                      is_kept ? ODL_UNCHECKED : screening->skills[column], NAN, NAN, NAN, NAN, 1};
        summary->quality[column].rows_per_reading = odl_max(screening->rows_per_reading[column], 1);
        summary->held_out_rmse[column] = is_known ? quality[i].held_out_rmse : NAN;
        summary->training_rmse[column] = summary->test_rmse[column] = NAN;
        summary->has_skill |= is_known && quality[i].told.skill != ODL_NO_SKILL;
        i += is_kept;
    }
}

void odl_summarise_curve(const odl_curve *curve, odl_fit_summary *summary) {
    summary->curve_points = curve->count;
    summary->curve_stride = curve->stride;
    odl_copy(summary->curve, curve->points, curve->count);
}

void odl_summarise(const odl_plan *plan, const odl_output_quality *quality, const odl_data *data,
                   odl_fit_summary *summary) {
    const odl_fit_context *fit = plan->training.fit;
    const odl_candidate *best = &plan->best;
    const bool is_descent =
        plan->optimizer == ODL_OPTIMIZER_ADAM || plan->optimizer == ODL_OPTIMIZER_RMSPROP;
    memset(summary, 0, sizeof *summary);
    summary->optimizer =
        plan->optimizer == ODL_OPTIMIZER_LM &&
                odl_tight_stage((odl_course){0}, best, (odl_stopping){0}).minimiser == ODL_BY_LBFGS
            ? ODL_OPTIMIZER_LBFGS
            : plan->optimizer;
    summary->iterations = fit->iterations;
    summary->candidates = fit->candidates;
    summary->window = is_descent ? best->history.window
                                 : odl_min(best->history.window, plan->training.typical_rows);
    summary->weight_decay = fit->options.weight_decay >= 0 ? fit->options.weight_decay
                            : is_descent
                                ? 0
                                : odl_posterior_decay(&best->posterior, &best->model->graph);
    odl_summarise_curve(&best->history.curve, summary);
    summary->trace_count = fit->trace_count;
    memcpy(summary->trace, fit->trace, sizeof fit->trace);
    summary->outage_count = plan->screening.outages.count;
    summary->outlier_count = plan->screening.outlier_count;
    for (size_t k = 0; k < odl_min(summary->outlier_count, ODL_LISTED_OUTLIERS); k++) {
        odl_outlier *outlier = &summary->outliers[k];
        *outlier = plan->screening.outliers[k];
        outlier->place = odl_series_given_row(&data->series[outlier->series], outlier->row);
    }
    tell_columns(&plan->screening, quality, data->info.columns.state_count, summary);
}

odl_status odl_measure_errors(const odl_model *model, const odl_data *data, int threads,
                              double *rmse, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_scaled scaled;
    odl_run run;
    ODL_TRY(odl_scaled_create(model, data, &arena, &scaled, error));
    odl_error_sums *sums = ODL_NEW(&arena, odl_error_sums, scaled.measured);
    const odl_row_ranges whole = odl_scaled_whole(&scaled, &arena);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_run_create(model, &scaled, whole,
                           (odl_segment_plan){model->warmup, model->horizon, .patient = true},
                           threads, &arena, &run, error));
    const odl_status status = odl_run_as_trained(&run, error);
    if (!odl_is_numerical_failure(status))
        ODL_TRY(status);
    odl_run_errors(&run, &scaled, sums);
    for (size_t i = 0; i < scaled.measured; i++)
        rmse[i] = status == ODL_OK ? sqrt(sums[i].data_squares / (double)sums[i].cells) : INFINITY;
    return ODL_OK;
}

odl_status odl_find_effective_step(const odl_scaled *scaled, odl_model *model, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_row_ranges whole = odl_scaled_whole(scaled, &arena);
    odl_trajectory *series = ODL_NEW(&arena, odl_trajectory, whole.count);
    if (!series)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t s = 0; s < whole.count; s++)
        series[s] = odl_scaled_trajectory(scaled, whole.items[s]);
    model->effective_step = odl_effective_step(series, whole.count, model->solver.step);
    return ODL_OK;
}

odl_status odl_summarise_runs(const odl_plan *plan, const odl_data *screened, odl_model *model,
                              odl_fit_summary *summary, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_fit_options *options = plan->training.options;
    odl_scaled scaled;
    ODL_TRY(odl_scaled_create(model, screened, &arena, &scaled, error));
    ODL_TRY(odl_find_effective_step(&scaled, model, error));
    ODL_TRY(odl_measure_errors(model, screened, options->threads, summary->training_rmse, error));
    ODL_TRY(odl_assess_uncertainty(model, screened, options->threads, error));
    return options->test ? odl_measure_errors(model, options->test, options->threads,
                                              summary->test_rmse, error)
                         : ODL_OK;
}
