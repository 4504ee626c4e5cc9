#include "audit/target.h"

#include "base/error.h"
#include "estimate/start.h"
#include "predict/horizon.h"
#include "predict/step.h"

/* As many rows as the guard looks at, so that the two agree. */
enum { USUAL_MOST_ROWS = 100000, SAMPLED_SEGMENTS = 8 };

void odl_target_release(odl_audit_target *target) {
    odl_model_free(target->of_callback);
    odl_arena_release(&target->arena);
    *target = (odl_audit_target){0};
}

odl_status odl_target_solve(const odl_audit_target *target, const odl_run *run,
                            const odl_solver *solver, odl_error *error) {
    return odl_run_solve(run, solver, target->model->precision, error);
}

/* Keeps about `most_rows` rows: a segment is taken whenever the sample has fallen behind its share.
 */
static odl_status sample_segments(odl_run *run, size_t most_rows, odl_arena *arena,
                                  odl_error *error) {
    if (run->rows <= most_rows)
        return ODL_OK;
    const size_t n = run->model->graph.states, count = run->count;
    const double share = (double)most_rows / (double)run->rows;
    double owed = 0, *starts = run->starts;
    run->count = 0;
    for (size_t k = 0; k < count; k++) {
        const double rows = (double)run->trajectories[k].count;
        if (owed >= 0) {
            memmove(starts + run->count * n, starts + k * n, n * sizeof *starts);
            run->segments[run->count] = run->segments[k];
            run->trajectories[run->count++] = run->trajectories[k];
            owed -= rows;
        }
        owed += share * rows;
    }
    ODL_TRY(odl_run_allocate(run, arena, error));
    odl_copy(run->starts, starts, run->count * n);
    return ODL_OK;
}

static odl_segment_plan plan_of(const odl_audit_target *target, const odl_audit_options *options,
                                double horizon) {
    return (odl_segment_plan){options->warmup > 0 ? options->warmup : target->model->warmup,
                              horizon, target->has_data};
}

/* Segments that start from the data, as the guard's do. Leaves `segments` alone if the data are too
 * sparse to give each of them a start. */
static odl_status restart_from_data(odl_audit_target *target, odl_segment_plan plan,
                                    odl_run *segments, odl_error *error) {
    const odl_scaled *scaled = &target->scaled;
    odl_run run;
    const odl_status status =
        odl_run_create(target->model, scaled, odl_scaled_whole(scaled, &target->arena), plan,
                       target->own.threads, &target->arena, &run, error);
    if (status != ODL_OK)
        return status == ODL_ERROR_DATA ? ODL_OK : status;
    size_t guessed = 0;
    for (const odl_segment *segment = run.segments; segment < run.segments + run.count; segment++)
        guessed += !odl_measures_every_state(
            scaled, (odl_row_range){segment->rows.series, segment->rows.first, segment->scored});
    if (10 * guessed > run.count)
        return ODL_OK;
    /* The inputs may have been averaged. Both runs have their series in order. */
    for (size_t k = 0, own = 0; k < run.count; k++) {
        while (target->own.segments[own].rows.series < run.segments[k].rows.series)
            own++;
        run.trajectories[k].signal = target->own.trajectories[own].signal;
    }
    *segments = run;
    return ODL_OK;
}

static odl_status check_options(const odl_audit_options *options, odl_error *error) {
    if (!isfinite(options->tolerance) || options->tolerance < 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "the tolerance must be a positive, finite number");
    return ODL_OK;
}

odl_status odl_target_cut(odl_audit_target *target, const odl_audit_options *options,
                          odl_error *error) {
    const odl_model *model = target->model;
    odl_run *whole = &target->own, segments = {0};
    ODL_TRY(check_options(options, error));
    if (odl_run_span(whole) == 0)
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "there is nothing to run over: a series needs two different times, though "
                        "its states may be empty after the first");
    target->tolerance = options->tolerance > 0 ? options->tolerance : odl_model_tolerance(model);
    target->rows = whole->rows;
    target->solver = model->solver;
    target->horizon = model->horizon;
    if (odl_inputs_change_step(whole))
        ODL_TRY(odl_restore_step(whole, &target->arena, &target->solver, error));

    const odl_status status = odl_target_solve(target, whole, &target->solver, error);
    if (status == ODL_OK)
        ODL_TRY(odl_gap_horizon(whole, &target->solver, &target->horizon, error));
    else if (!odl_is_numerical_failure(status))
        return status;

    const size_t most_rows = options->most_rows > 0 ? options->most_rows : USUAL_MOST_ROWS;
    const double row_span = odl_run_span(whole) / (double)whole->rows;
    const double longest =
        fmin(target->horizon,
             whole->rows > most_rows ? row_span * (double)most_rows / SAMPLED_SEGMENTS : INFINITY);
    if (isfinite(longest) && target->has_data)
        ODL_TRY(restart_from_data(target, plan_of(target, options, longest), &segments, error));
    if (isfinite(longest) && !segments.model && status == ODL_OK)
        ODL_TRY(odl_gap_segments(whole, longest, &target->arena, &segments, error));
    if (segments.model)
        target->own = segments;
    return sample_segments(&target->own, most_rows, &target->arena, error);
}

static bool measures_beyond(const odl_scaled *scaled, size_t warmup) {
    for (const odl_scaled_series *s = scaled->series; s < scaled->series + scaled->count; s++)
        for (size_t row = warmup; row < s->source->rows; row++)
            for (size_t i = 0; i < scaled->measured; i++)
                if (!isnan(s->states[row * scaled->measured + i]))
                    return true;
    return false;
}

odl_status odl_target_of_model(const odl_model *model, const odl_data *data,
                               const odl_audit_options *options, odl_audit_target *target,
                               odl_error *error) {
    target->sums = ODL_NEW(&target->arena, odl_error_sums, model->columns.state_count);
    if (!target->sums)
        return ODL_OUT_OF_MEMORY(error);
    odl_arena *arena = &target->arena;
    const odl_scaled *scaled = &target->scaled;
    target->model = model;
    ODL_TRY(odl_scaled_create(model, data, arena, &target->scaled, error));
    ODL_TRY(odl_data_median_interval(data, &target->interval, error));
    target->has_data = measures_beyond(scaled, plan_of(target, options, INFINITY).warmup);
    ODL_TRY(odl_run_create(model, scaled, odl_scaled_whole(scaled, arena),
                           plan_of(target, options, INFINITY), options->threads, arena,
                           &target->own, error));
    return odl_target_cut(target, options, error);
}

odl_status odl_target_judge(odl_audit_target *target, odl_error *error) {
    target->own_status = odl_target_solve(target, &target->own, &target->solver, error);
    if (!odl_is_numerical_failure(target->own_status))
        ODL_TRY(target->own_status);
    const odl_status status = odl_gap_reference(&target->own, target->tolerance, &target->arena,
                                                &target->reference, error);
    /* A true solution that blows up where the model's solver sails on is a finding. */
    const bool blows_up = status == ODL_ERROR_BLOW_UP || status == ODL_ERROR_UNDERFLOW;
    if (!blows_up || target->own_status != ODL_OK)
        ODL_TRY(status);
    target->reference_status = status;
    target->gap = status == ODL_OK && target->own_status == ODL_OK
                      ? odl_gap_between(&target->own, &target->reference.run)
                      : INFINITY;
    return ODL_OK;
}

double odl_target_from_data(const odl_audit_target *target, const odl_run *run) {
    odl_error_sums *sums = target->sums;
    if (!target->has_data)
        return NAN;
    odl_run_errors(run, &target->scaled, sums);
    double squares = 0, cells = 0;
    for (size_t i = 0; i < target->scaled.measured; i++) {
        squares += sums[i].squares / odl_square(odl_gap_spread(odl_target_units(target), i));
        cells += (double)sums[i].cells;
    }
    return sqrt(squares / cells);
}

static double largest_output(const odl_run *run) {
    double largest = 0;
    for (size_t cell = 0; cell < run->rows * run->model->graph.states; cell++)
        largest = fmax(largest, fabs(run->values.states[cell]));
    return largest;
}

bool odl_target_runs_wild(const odl_audit_target *target) {
    const odl_run *own = &target->own, *reference = &target->reference.run;
    if (target->own_status != ODL_OK || target->reference_status != ODL_OK)
        return target->own_status != ODL_OK;
    return largest_output(own) > 3 * largest_output(reference) ||
           odl_target_from_data(target, own) > 3 * odl_target_from_data(target, reference);
}
