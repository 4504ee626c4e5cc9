#include "fit/training.h"

#include "base/error.h"
#include "base/watch.h"
#include "fit/laps.h"
#include "fit/options.h"
#include "fit/pace.h"
#include "fit/tuning.h"
#include "fit/variation.h"
#include "model/architecture.h"

bool odl_fit_tick(odl_fit_context *fit, double loss, size_t done, size_t total) {
    const size_t iterations = ++fit->iterations;
    return odl_progress_report(
        (odl_progress){fit->stage, total > 0 ? done : iterations, total, loss});
}

void odl_training_release(odl_training *training) {
    odl_model_free(training->blank);
    odl_arena_release(&training->arena);
}

/* `record` comes with its flag for the logarithm. */
static odl_status record_column(const odl_training *training, size_t column,
                                odl_column_record *record, odl_error *error) {
    const char *name = odl_column_name(&training->blank->columns, column);
    const odl_moments found = odl_column_moments(training->data, column, record->logarithmic);
    if (found.count == 0 || !isfinite(found.high - found.low))
        return ODL_FAIL(error, ODL_ERROR_DATA, "the column %s has %s", name,
                        found.count == 0 ? "no values" : "values too large to scale");
    if (record->logarithmic && found.low <= 0)
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "the column %s is modelled by its logarithm, but has the value %g", name,
                        found.low);
    record->low = found.low;
    record->high = found.high;
    record->spread = found.high > found.low ? found.deviation : 1;
    if (training->options->init || training->options->plain_recipe)
        return ODL_OK;
    record->offset = found.mean;
    /* A constant column is scaled by its own size, so that its unit does not matter either. */
    record->scale = found.high > found.low || found.mean == 0 ? record->spread : fabs(found.mean);
    return ODL_OK;
}

/* A series of one row shows no motion, and does not count. */
static size_t typical_rows_of(const odl_data *data) {
    size_t lone = 0;
    for (size_t s = 0; s < data->info.series_count; s++)
        lone += data->series[s].rows == 1;
    return (data->info.rows - lone) / odl_max(data->info.series_count - lone, 1);
}

/* Until the guard knows better: steps that are short beside the pace and land on the samples,
 * unless most steps would fall between samples, or most samples are not worth a step. */
static odl_solver first_solver(const odl_training *training, double pace) {
    size_t breaks = 0;
    for (size_t s = 0; s < training->scaled.count; s++) {
        const odl_scaled_series *series = &training->scaled.series[s];
        breaks += series->signal ? series->signal->pieces : 0;
    }
    if (training->options->solver.method)
        return training->options->solver;
    if (training->options->init)
        return training->options->init->solver;
    if (training->spans_decades)
        return (odl_solver){.method = "radauIIA5", .rtol = 1e-5, .atol = 1e-7};
    if (training->rows_per_change > ODL_ROWS_PER_ADAPTIVE_CHANGE &&
        10 * breaks < training->scaled.rows)
        return (odl_solver){.method = "dopri5", .rtol = 1e-6, .atol = 1e-7};
    const double steps =
        ceil(fmin(ODL_STEPS_PER_CHANGE * training->interval / pace, ODL_MOST_STEPS_PER_ROW));
    return (odl_solver){.method = "rk4", .step = training->interval / steps};
}

static odl_status scale_data(odl_training *training, odl_error *error) {
    const odl_data *data = training->data;
    ODL_TRY(odl_scaled_create(training->blank, data, &training->arena, &training->scaled, error));
    training->whole = odl_scaled_whole(&training->scaled, &training->arena);
    if (training->is_driven)
        training->originals = odl_without_copies(data, &training->arena);
    training->has_copies |= training->originals.count > 0;
    training->weights = ODL_NEW(&training->arena, double, training->scaled.measured);
    if (training->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < training->scaled.measured; i++) {
        const odl_column_record *record = &training->blank->records[i];
        const bool plain = training->options->plain_recipe || record->high == record->low;
        training->weights[i] = !record->has_skill ? 0 : plain ? 1 : record->scale / record->spread;
        training->cells += odl_column_moments(data, i, false).count;
    }
    return ODL_OK;
}

/* All that follows from the data and the blank model's scales. */
static odl_status measure(odl_training *training, double *pace, odl_error *error) {
    const odl_fit_options *options = training->options;
    ODL_TRY(odl_data_median_interval(training->data, &training->interval, error));
    if (training->interval == 0)
        return ODL_FAIL(error, ODL_ERROR_DATA, "a fit needs a series with two different times");
    ODL_TRY(scale_data(training, error));
    training->typical_rows = typical_rows_of(training->data);
    training->spans_decades =
        odl_training_span(training, 1) > ODL_MOST_STEPS_PER_ROW * training->interval;
    *pace = odl_find_pace(training);
    training->window = options->window > 0
                           ? options->window
                           : (size_t)odl_clamp(ODL_CHANGES_PER_WINDOW * training->rows_per_change,
                                               ODL_SHORTEST_WINDOW, ODL_LONGEST_FIRST_WINDOW);
    training->has_short_series =
        training->typical_rows <= ODL_WINDOWS_IN_SHORT_SERIES * training->window;
    odl_solver *solver = &training->blank->solver;
    *solver = first_solver(training, *pace);
    solver->max_steps = options->solver.max_steps;
    return odl_solver_resolve(solver, training->interval, error);
}

odl_status odl_training_create(odl_fit_context *fit, const odl_data *data, const bool *logarithmic,
                               odl_training *training, odl_error *error) {
    const odl_fit_options *options = &fit->options;
    const odl_model *init = options->init;
    const odl_columns *columns = &data->info.columns;
    *training = (odl_training){
        .fit = fit, .options = options, .data = data, .is_driven = odl_inputs_change(data)};
    const size_t moves = odl_count_moves(data);
    training->is_step_test = moves > 0 && moves <= ODL_MOVES_IN_STEP_TEST;
    training->has_one_step = moves == 1 && data->info.series_count == 1;
    ODL_TRY(odl_options_delays(options, columns, &training->arena, &training->given_delays, error));
    ODL_TRY(odl_architecture_model(&(odl_architecture){.states = columns->state_count}, columns,
                                   &training->blank, error));
    odl_model *blank = training->blank;
    blank->hold = init ? init->hold : options->hold;
    for (size_t c = 0; c < columns->state_count + columns->input_count; c++) {
        if (init)
            blank->records[c] = init->records[c];
        else
            blank->records[c].logarithmic =
                logarithmic && c < columns->state_count && logarithmic[c];
        ODL_TRY(record_column(training, c, &blank->records[c], error));
    }
    double pace = 1;
    ODL_TRY(measure(training, &pace, error));
    blank->time_scale = init ? init->time_scale : options->plain_recipe ? 1 : pace;
    if (options->warmup > 0 &&
        !odl_has_cells_to_score(&training->scaled, training->whole, options->warmup))
        return ODL_FAIL(
            error, ODL_ERROR_DATA,
            "a warm-up of %zu rows leaves nothing to predict: no state is measured after it",
            options->warmup);
    return ODL_OK;
}

odl_status odl_training_derive(const odl_training *parent, const odl_data *data,
                               odl_training *training, odl_error *error) {
    *training = (odl_training){.fit = parent->fit,
                               .options = parent->options,
                               .data = data,
                               .given_delays = parent->given_delays,
                               .is_driven = parent->is_driven,
                               .is_step_test = parent->is_step_test,
                               .has_one_step = parent->has_one_step,
                               .has_copies = parent->has_copies};
    ODL_TRY(odl_model_copy(parent->blank, &training->blank, error));
    double pace = 1;
    return measure(training, &pace, error);
}

size_t odl_training_delayed_rows(const odl_training *training, double delay) {
    return (size_t)ceil(delay / training->interval * (1 - ODL_DELAY_SLACK));
}

size_t odl_training_warmup(const odl_training *training, size_t order, double delay) {
    if (training->options->warmup > 0)
        return training->options->warmup;
    const size_t rows = training->typical_rows, measured = training->scaled.measured;
    const size_t late = odl_training_delayed_rows(training, delay);
    const size_t fewest = odl_max(odl_divide_up(order, measured), 1);
    const size_t through_noise = (size_t)odl_clamp(
        2 * training->rows_per_change, ODL_SHORTEST_SAFE_WARMUP, ODL_LONGEST_SAFE_WARMUP);
    const size_t wanted = odl_min(odl_max(through_noise, ODL_WARMUP_CELLS_PER_STATE * fewest),
                                  rows / ODL_WARMUPS_IN_SERIES);
    return odl_min(late + odl_max(fewest, wanted), rows - 1);
}

double odl_training_span(const odl_training *training, size_t rows) {
    double span = 0;
    for (size_t s = 0; s < training->scaled.count; s++)
        span += odl_series_span(training->scaled.series[s].source);
    return span * (double)rows / (double)(training->scaled.rows - training->scaled.count);
}

odl_solver odl_training_solver(const odl_training *training, const odl_model *model, size_t rows) {
    const bool is_stiff = training->spans_decades && !training->options->solver.method &&
                          !training->options->init && !model->equations;
    odl_solver solver = model->solver;
    if (solver.max_steps == 0)
        solver.max_steps =
            (is_stiff ? ODL_STIFF_TRIAL_STEPS_PER_ROW : ODL_TRIAL_STEPS_PER_ROW) * (rows + 10);
    return solver;
}
