#include "discover/reference.h"

#include "base/error.h"
#include "discover/tuning.h"
#include "estimate/start.h"
#include "fit/equations/nominal.h"
#include "fit/equations/tuning.h"

void odl_reference_release(odl_reference *reference) {
    odl_bound_release(&reference->bound);
    odl_arena_release(&reference->arena);
}

static odl_status measure(const odl_task *task, odl_reference *r, odl_error *error) {
    const odl_residuals residuals = odl_residuals_of(task, &r->remainder);
    r->white = ODL_NEW(&r->arena, double, task->outputs);
    for (size_t i = 0; r->white && i < task->outputs; i++)
        r->white[i] = odl_column_traits(residuals, i, &r->arena).white;
    r->correlation = odl_correlation(residuals, &r->arena);
    return r->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

/* Solves the calibration as it is. */
static odl_status solve(const odl_task *task, odl_reference *r, odl_error *error) {
    odl_calibration *calibration = &r->bound.calibration;
    r->remainder = odl_remainder_create(task, &r->arena);
    if (r->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_trial_descend(calibration, (odl_trial_aim){0, INFINITY, 1}, &r->remainder, error));
    r->model = isfinite(calibration->deviance) ? calibration->candidate.model : NULL;
    return measure(task, r, error);
}

odl_status odl_reference_of_trial(const odl_task *task, const odl_formula_trial *trial,
                                  odl_reference *reference, odl_error *error) {
    reference->trial = *trial;
    ODL_TRY(odl_trial_bind(task, trial, task->rows.grid, &reference->bound, error));
    return solve(task, reference, error);
}

/* The measurement of a cell, for a free skeleton, whose states are the scaled columns. */
static double measured(const odl_task *task, size_t series, size_t cell) {
    return odl_task_grid(task)->scaled.series[series].states[cell];
}

/* Those of the trial's states, with each column's precision from its mean square. */
static void find_misses(const odl_task *task, odl_reference *r) {
    const odl_data *grid = task->rows.grid;
    const size_t n = task->states;
    const odl_remainder *remainder = &r->remainder;
    for (size_t s = 0; s < grid->info.series_count; s++) {
        for (size_t k = 0, at = grid->series[s].first_row * n; k < grid->series[s].rows * n;
             k++, at++) {
            const double miss = r->trial.states[at] - measured(task, s, k);
            const double weight = task->cell_weights ? task->cell_weights[at] : 1;
            remainder->misses[at] = isnan(miss) ? 0 : miss;
            remainder->precisions[at] = isnan(miss) ? 0 : weight * weight;
        }
    }
    for (size_t i = 0; i < n; i++) {
        const double variance =
            odl_column_traits(odl_residuals_of(task, remainder), i, &r->arena).variance;
        for (size_t at = i; at < grid->info.rows * n; at += n)
            remainder->precisions[at] /= variance + odl_square(ODL_FINEST_RTOL);
    }
}

static odl_status stand_still(const odl_task *task, odl_reference *r, odl_error *error) {
    const odl_data *grid = task->rows.grid;
    const size_t n = task->states;
    for (size_t at = n; at < grid->info.rows * n; at++)
        r->remainder.jumps[at] = r->trial.states[at - n] - r->trial.states[at];
    for (size_t s = 0; s < grid->info.series_count; s++)
        odl_fill(r->remainder.jumps + grid->series[s].first_row * n, 0, n);
    r->trial.formulas = (odl_formulas){0};
    ODL_TRY(odl_trial_bind(task, &r->trial, grid, &r->bound, error));
    r->model = r->bound.calibration.candidate.model;
    return ODL_OK;
}

odl_status odl_reference_of_states(const odl_task *task, const odl_formula_trial *trial,
                                   odl_reference *reference, odl_error *error) {
    reference->trial = *trial;
    reference->remainder = odl_remainder_create(task, &reference->arena);
    if (reference->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    find_misses(task, reference);
    ODL_TRY(measure(task, reference, error));
    return stand_still(task, reference, error);
}

/* The network's states or columns at some rows, from a run whose start is fitted to those rows and
 * to as many on either side. NaN where that blows up. */
static odl_status smooth_rows(const odl_task *task, const odl_model *network,
                              const odl_scaled *scaled, odl_row_range rows, size_t reach,
                              odl_error *error, double *states) {
    ODL_SCOPED_ARENA(arena);
    const odl_series *series = scaled->series[rows.series].source;
    const size_t n = task->states, end = odl_min(rows.end + reach, series->rows);
    odl_run run;
    odl_status status = odl_run_create(
        network, scaled, (odl_row_ranges){1, &(odl_row_range){rows.series, end - 1, end}},
        (odl_segment_plan){end - 1 - (rows.first - odl_min(reach, rows.first)), INFINITY,
                           .was_steady = true},
        1, &arena, &run, error);
    status = status == ODL_OK ? odl_run_as_trained(&run, error) : status;
    for (size_t row = rows.first; row < rows.end; row++) {
        double *to = states + (series->first_row + row) * n;
        odl_fill(to, NAN, n);
        if (status != ODL_OK)
            continue;
        const odl_trajectory *own = run.trajectories;
        const size_t at = row - run.segments[0].rows.first;
        for (size_t i = 0; i < n; i++)
            to[i] = network->equations ? own->states[at * n + i]
                                       : odl_to_data(&network->records[i],
                                                     own->outputs[at * own->output_stride + i]) /
                                             task->sizes[i];
    }
    return odl_is_numerical_failure(status) ? ODL_OK : status;
}

/* In a gap, a poor network may go anywhere, and would take from the terms their values. */
static void keep_in_range(const odl_task *task, double *states) {
    for (size_t at = 0; at < task->rows.grid->info.rows * task->states; at++) {
        const odl_column_record *record = &odl_task_grid(task)->blank->records[at % task->states];
        const double margin = ODL_RANGE_MARGIN * (record->high - record->low);
        const double low =
            fmax(record->low - margin, record->low > 0 ? record->low / 2 : -INFINITY);
        const double high =
            fmin(record->high + margin, record->high < 0 ? record->high / 2 : INFINITY);
        states[at] = odl_clamp(states[at], low / record->scale, high / record->scale);
    }
}

static void fill_column(const odl_series *series, double *column, size_t stride) {
    bool has_value = false;
    for (size_t row = 0; row < series->rows; row++)
        has_value |= !isnan(column[row * stride]);
    column[0] = has_value ? column[0] : 0;
    odl_fill_missing(series->times, series->rows, ODL_HOLD_LINEAR, column, stride);
}

/* Short runs keep even a poor network near the data. Hidden states need long ones. */
static odl_status smooth(const odl_task *task, const odl_model *network, double *states,
                         odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_data *grid = task->rows.grid;
    const size_t n = task->states;
    const size_t window = network->equations && isinf(network->horizon)
                              ? grid->info.rows
                              : odl_task_grid(task)->window;
    odl_scaled scaled;
    ODL_TRY(odl_scaled_create(network, grid, &arena, &scaled, error));
    for (size_t s = 0; s < scaled.count; s++) {
        const odl_series *series = &grid->series[s];
        for (size_t first = 0; first < series->rows; first += window) {
            const odl_row_range rows = {s, first, odl_min(first + window, series->rows)};
            if (series->rows > 1)
                ODL_TRY(smooth_rows(task, network, &scaled, rows, window, error, states));
        }
        for (size_t i = 0; i < n; i++)
            fill_column(series, states + series->first_row * n + i, n);
    }
    return ODL_OK;
}

static void copy_starts(const odl_task *task, double *states) {
    const odl_data *grid = task->rows.grid;
    for (size_t s = 0; s < grid->info.series_count; s++)
        odl_copy(states + (grid->info.rows + s) * task->states,
                 states + grid->series[s].first_row * task->states, task->states);
}

odl_status odl_reference_of_data(const odl_task *task, const odl_reference *network,
                                 odl_reference *reference, odl_error *error) {
    const odl_data *grid = task->rows.grid;
    const size_t n = task->states;
    odl_reference *r = reference;
    r->trial = odl_trial_from(task, &network->trial, (odl_formulas){0}, &r->arena);
    r->remainder = odl_remainder_create(task, &r->arena);
    if (r->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t s = 0; s < grid->info.series_count; s++) {
        double *states = r->trial.states + grid->series[s].first_row * n;
        odl_copy(states, odl_task_grid(task)->scaled.series[s].states, grid->series[s].rows * n);
        for (size_t i = 0; i < n; i++)
            fill_column(&grid->series[s], states + i, n);
    }
    copy_starts(task, r->trial.states);
    odl_copy(r->remainder.precisions, network->remainder.precisions, grid->info.rows * n);
    r->white = network->white;
    r->correlation = network->correlation;
    return stand_still(task, r, error);
}

static void weigh_cells(odl_task *task, const odl_reference *r) {
    ODL_SCOPED_ARENA(arena);
    const size_t n = task->states, cells = task->rows.grid->info.rows * n;
    bool any_grows = false;
    for (size_t i = 0; i < n; i++) {
        task->knees[i] = task->sizes[i] * odl_noise_knee(odl_residuals_of(task, &r->remainder),
                                                         r->trial.states, i, &arena);
        any_grows |= isfinite(task->knees[i]);
    }
    task->arena.failed |= arena.failed;
    task->cell_weights = any_grows ? ODL_NEW(&task->arena, double, cells) : NULL;
    for (size_t at = 0; task->cell_weights && at < cells; at++)
        task->cell_weights[at] =
            1 / hypot(1, r->trial.states[at] * task->sizes[at % n] / task->knees[at % n]);
}

/* Takes from the misses the share that is not white noise, as Wiener's filter does. So the states
 * are the network's where the data are noisy, and the data's where those are clean. */
static void blend(const odl_task *task, odl_reference *r, double *shifts) {
    const odl_data *grid = task->rows.grid;
    const size_t n = task->states;
    for (size_t at = 0; at < grid->info.rows * n; at++)
        shifts[at] = r->remainder.precisions[at] > 0
                         ? fmax(1 - r->white[at % n], 0) * r->remainder.misses[at]
                         : NAN;
    for (size_t k = 0; k < grid->info.series_count * n; k++)
        fill_column(&grid->series[k / n], shifts + grid->series[k / n].first_row * n + k % n, n);
    odl_add_scaled(r->trial.states, -1, shifts, grid->info.rows * n);
    odl_add_scaled(r->remainder.misses, -1, shifts, grid->info.rows * n);
}

static odl_status follow_columns(odl_task *task, odl_reference *r, odl_error *error) {
    r->remainder = odl_remainder_create(task, &r->arena);
    double *shifts = ODL_NEW(&r->arena, double, (task->rows.grid->info.rows * task->states));
    if (r->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    keep_in_range(task, r->trial.states);
    find_misses(task, r);
    weigh_cells(task, r);
    find_misses(task, r);
    ODL_TRY(measure(task, r, error));
    blend(task, r, shifts);
    keep_in_range(task, r->trial.states);
    copy_starts(task, r->trial.states);
    if (task->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    return stand_still(task, r, error);
}

static odl_status follow_equations(const odl_task *task, const odl_model *network, odl_reference *r,
                                   odl_error *error) {
    odl_calibration *calibration = &r->bound.calibration;
    copy_starts(task, r->trial.states);
    ODL_TRY(odl_task_bind(task, task->skeleton.equations, task->rows.grid, &r->bound, error));
    ODL_TRY(odl_calibration_create(&r->bound.problem, &r->bound.problem.all, network->nominal,
                                   &network->graph.calls[0].network, calibration, error));
    odl_model *model = calibration->candidate.model;
    odl_copy(model->parameters, network->parameters, model->graph.parameters);
    model->solver = odl_calibration_solver(calibration, ODL_SEARCH_RTOL, false);
    odl_give_states(r->trial.states, calibration);
    ODL_TRY(solve(task, r, error));
    if (!r->model)
        return ODL_FAIL(error, ODL_ERROR_FIT, "the equations with networks cannot be solved: %s",
                        calibration->failure.message);
    odl_copy(r->trial.states, calibration->candidate.state_estimates,
             task->rows.grid->info.rows * task->states);
    return ODL_OK;
}

odl_status odl_reference_of_network(odl_task *task, const odl_model *network,
                                    odl_reference *reference, odl_error *error) {
    const odl_equations *equations = task->skeleton.equations;
    const odl_data_info *grid = &task->rows.grid->info;
    task->sizes = ODL_NEW(&task->arena, double, odl_nominal_count(equations));
    task->knees = ODL_NEW(&task->arena, double, task->outputs);
    reference->trial =
        (odl_formula_trial){.given = odl_arena_copy(&reference->arena, network->parameters,
                                                    equations->parameters.count, sizeof(double)),
                            .states = ODL_NEW(&reference->arena, double,
                                              ((grid->rows + grid->series_count) * task->states)),
                            .rtol = ODL_SEARCH_RTOL};
    if (task->arena.failed || reference->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    odl_fill(task->knees, INFINITY, task->outputs);
    odl_first_nominal(&task->frame.problem, task->sizes);
    if (network->equations)
        odl_copy(task->sizes, network->nominal, task->states);
    ODL_TRY(smooth(task, network, reference->trial.states, error));
    return network->equations ? follow_equations(task, network, reference, error)
                              : follow_columns(task, reference, error);
}
