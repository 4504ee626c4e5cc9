#include "audit/subject.h"

#include "base/error.h"
#include "gap/horizon.h"
#include "gap/step.h"
#include "model/start.h"

/* As many rows as the guard looks at, so that the two agree. */
enum { USUAL_MOST_ROWS = 100000, SAMPLED_LEGS = 8 };

void odl_subject_release(odl_subject *subject) {
    odl_arena_release(&subject->arena);
    *subject = (odl_subject){0};
}

odl_status odl_subject_solve(const odl_subject *subject, const odl_run *run,
                             const odl_solver *solver, odl_error *error) {
    return odl_gap_solve(run, subject->field, solver, subject->model->layout.network.precision,
                         error);
}

/* Keeps about `most_rows` rows: a leg is taken whenever the sample has fallen behind its share. */
static odl_status sample_legs(odl_run *run, size_t most_rows, odl_arena *arena, odl_error *error) {
    if (run->rows <= most_rows)
        return ODL_OK;
    const size_t n = run->model->layout.states, count = run->count;
    const double share = (double)most_rows / (double)run->rows;
    double owed = 0, *starts = run->starts;
    run->count = 0;
    for (size_t k = 0; k < count; k++) {
        const double rows = (double)run->trajectories[k].count;
        if (owed >= 0) {
            memmove(starts + run->count * n, starts + k * n, n * sizeof *starts);
            run->legs[run->count] = run->legs[k];
            run->trajectories[run->count++] = run->trajectories[k];
            owed -= rows;
        }
        owed += share * rows;
    }
    ODL_TRY(odl_run_allocate(run, arena, error));
    odl_copy(run->starts, starts, run->count * n);
    return ODL_OK;
}

static odl_leg_plan plan_of(const odl_subject *subject, const odl_audit_options *options,
                            double horizon) {
    return (odl_leg_plan){options->warmup > 0 ? options->warmup : subject->model->warmup, horizon,
                          subject->has_data};
}

/* Legs that start from the data, as the guard's do. Leaves `legs` alone if the data are too sparse
 * to give each of them a start. */
static odl_status restart_from_data(odl_subject *subject, odl_leg_plan plan, odl_run *legs,
                                    odl_error *error) {
    const odl_scaled *scaled = &subject->scaled;
    odl_run run;
    const odl_status status =
        odl_run_create(subject->model, scaled, odl_scaled_whole(scaled, &subject->arena), plan,
                       subject->own.threads, &subject->arena, &run, error);
    if (status != ODL_OK)
        return status == ODL_ERROR_DATA ? ODL_OK : status;
    size_t guessed = 0;
    for (const odl_leg *leg = run.legs; leg < run.legs + run.count; leg++)
        guessed += !odl_measures_every_state(
            scaled, (odl_stretch){leg->rows.series, leg->rows.first, leg->scored});
    if (10 * guessed > run.count)
        return ODL_OK;
    /* The inputs may have been averaged. Each series has one whole leg, in order. */
    for (size_t k = 0; k < run.count; k++)
        run.trajectories[k].signal = subject->own.trajectories[run.legs[k].rows.series].signal;
    *legs = run;
    return ODL_OK;
}

static odl_status check_options(const odl_audit_options *options, odl_error *error) {
    if (!isfinite(options->tolerance) || options->tolerance < 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "the tolerance must be a positive, finite number");
    return ODL_OK;
}

odl_status odl_subject_cut(odl_subject *subject, const odl_audit_options *options,
                           odl_error *error) {
    const odl_model *model = subject->model;
    odl_run *whole = &subject->own, legs = {0};
    ODL_TRY(check_options(options, error));
    if (odl_run_span(whole) == 0)
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "there is nothing to run over: a series needs two different times, though "
                        "its states may be empty after the first");
    subject->tolerance = options->tolerance > 0 ? options->tolerance : odl_model_tolerance(model);
    subject->rows = whole->rows;
    subject->solver = model->solver;
    subject->horizon = model->horizon;
    if (odl_inputs_change_step(whole))
        ODL_TRY(odl_restore_step(whole, &subject->arena, &subject->solver, error));

    const odl_status status = odl_subject_solve(subject, whole, &subject->solver, error);
    if (status == ODL_OK)
        ODL_TRY(odl_gap_horizon(whole, subject->field, &subject->solver, &subject->horizon, error));
    else if (!odl_is_numerical_failure(status))
        return status;

    const size_t most_rows = options->most_rows > 0 ? options->most_rows : USUAL_MOST_ROWS;
    const double row_span = odl_run_span(whole) / (double)whole->rows;
    const double longest =
        fmin(subject->horizon,
             whole->rows > most_rows ? row_span * (double)most_rows / SAMPLED_LEGS : INFINITY);
    if (isfinite(longest) && subject->has_data)
        ODL_TRY(restart_from_data(subject, plan_of(subject, options, longest), &legs, error));
    if (isfinite(longest) && !legs.model && status == ODL_OK)
        ODL_TRY(odl_gap_legs(whole, longest, &subject->arena, &legs, error));
    if (legs.model)
        subject->own = legs;
    return sample_legs(&subject->own, most_rows, &subject->arena, error);
}

static bool measures_beyond(const odl_scaled *scaled, size_t warmup) {
    for (const odl_scaled_series *s = scaled->series; s < scaled->series + scaled->count; s++)
        for (size_t row = warmup; row < s->source->rows; row++)
            for (size_t i = 0; i < scaled->measured; i++)
                if (!isnan(s->states[row * scaled->measured + i]))
                    return true;
    return false;
}

odl_status odl_subject_of_model(const odl_model *model, const odl_data *data,
                                const odl_audit_options *options, odl_subject *subject,
                                odl_error *error) {
    subject->sums = ODL_NEW(&subject->arena, odl_error_sums, model->columns.state_count);
    if (!subject->sums)
        return ODL_OUT_OF_MEMORY(error);
    odl_arena *arena = &subject->arena;
    const odl_scaled *scaled = &subject->scaled;
    subject->model = model;
    ODL_TRY(odl_scaled_create(model, data, arena, &subject->scaled, error));
    ODL_TRY(odl_data_median_interval(data, &subject->interval, error));
    subject->has_data = measures_beyond(scaled, plan_of(subject, options, INFINITY).warmup);
    ODL_TRY(odl_run_create(model, scaled, odl_scaled_whole(scaled, arena),
                           plan_of(subject, options, INFINITY), options->threads, arena,
                           &subject->own, error));
    return odl_subject_cut(subject, options, error);
}

odl_status odl_subject_judge(odl_subject *subject, odl_error *error) {
    subject->own_status = odl_subject_solve(subject, &subject->own, &subject->solver, error);
    if (!odl_is_numerical_failure(subject->own_status))
        ODL_TRY(subject->own_status);
    const odl_status status =
        odl_gap_reference_of(&subject->own, subject->field, subject->tolerance, &subject->arena,
                             &subject->reference, error);
    /* A true solution that blows up where the model's solver sails on is a finding. */
    const bool blows_up = status == ODL_ERROR_BLOW_UP || status == ODL_ERROR_UNDERFLOW;
    if (!blows_up || subject->own_status != ODL_OK)
        ODL_TRY(status);
    subject->reference_status = status;
    subject->gap = status == ODL_OK && subject->own_status == ODL_OK
                       ? odl_gap_between(&subject->own, &subject->reference.run)
                       : INFINITY;
    return ODL_OK;
}

double odl_subject_from_data(const odl_subject *subject, const odl_run *run) {
    odl_error_sums *sums = subject->sums;
    if (!subject->has_data)
        return NAN;
    odl_run_errors(run, &subject->scaled, sums);
    double squares = 0, cells = 0;
    for (size_t i = 0; i < subject->scaled.measured; i++) {
        squares += sums[i].squares / odl_square(odl_gap_spread(odl_subject_units(subject), i));
        cells += (double)sums[i].cells;
    }
    return sqrt(squares / cells);
}

static double largest_output(const odl_run *run) {
    double largest = 0;
    for (size_t cell = 0; cell < run->rows * run->model->layout.states; cell++)
        largest = fmax(largest, fabs(run->outputs[cell]));
    return largest;
}

bool odl_subject_runs_wild(const odl_subject *subject) {
    const odl_run *own = &subject->own, *reference = &subject->reference.run;
    if (subject->own_status != ODL_OK || subject->reference_status != ODL_OK)
        return subject->own_status != ODL_OK;
    return largest_output(own) > 3 * largest_output(reference) ||
           odl_subject_from_data(subject, own) > 3 * odl_subject_from_data(subject, reference);
}
