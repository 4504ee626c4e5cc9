/* The audit's public face: from a subject to a verdict and its evidence. */
#include "audit/trials.h"
#include "base/error.h"

#include <stdio.h>

enum { MOST_DRAWN_ROWS = 1000 };

typedef struct owned_audit {
    odl_audit audit;
    odl_arena arena; /* owns the audit's arrays, and this struct */
} owned_audit;

odl_audit_options odl_audit_defaults(void) {
    return (odl_audit_options){0};
}

void odl_audit_free(odl_audit *audit) {
    if (audit) {
        odl_arena arena = ((owned_audit *)audit)->arena;
        odl_arena_release(&arena);
    }
}

static void write_finding(const odl_subject *subject, const odl_audit *audit, char *text,
                          size_t size) {
    const int digits = fabs(audit->gap / audit->tolerance - 1) < 0.1 ? 4 : 2;
    if (subject->own_status != ODL_OK)
        snprintf(text, size, "the run fails, though a converged solver gets through");
    else if (subject->reference_status != ODL_OK)
        snprintf(text, size, "the run stays finite, though the field's true solution blows up");
    else
        snprintf(
            text, size,
            "the result is %.*g of the states' spread from a converged solver's (tolerance %.*g)",
            digits, audit->gap, digits, audit->tolerance);
}

static const char *advice_for(const odl_subject *subject, const odl_audit *audit) {
    if (!audit->converged)
        return "but the reference did not converge well enough to be sure, so audit shorter runs "
               "or allow a larger tolerance";
    if (audit->verdict == ODL_INDEPENDENT)
        return "so any accurate solver may run it";
    if (audit->own.status == ODL_TRIAL_UNSTABLE)
        return "because the method is unstable at that step, so train again with a smaller step or "
               "an implicit method";
    if (subject->field || subject->own_status != ODL_OK)
        return "so run it with that solver alone, or train it again with a finer one";
    return "so run it with that solver alone, or repair it";
}

static void write_sentence(const odl_subject *subject, odl_audit *audit) {
    char solver[96], finding[160];
    write_finding(subject, audit, finding, sizeof finding);
    snprintf(audit->sentence, sizeof audit->sentence, "The model %s: under %s, %s, %s.",
             audit->verdict == ODL_INDEPENDENT ? "is independent of its solver"
                                               : "depends on its solver",
             odl_solver_describe(&audit->own.solver, solver, sizeof solver), finding,
             advice_for(subject, audit));
}

static size_t worst_leg(const odl_subject *subject, const double *spreads) {
    const size_t n = subject->model->layout.states;
    size_t worst = 0;
    double largest = 0;
    for (size_t k = 0; k < subject->own.count; k++) {
        const odl_trajectory *own = &subject->own.trajectories[k];
        const odl_trajectory *reference = &subject->reference.run.trajectories[k];
        if (own->status != ODL_OK || reference->status != ODL_OK)
            return k;
        double squares = 0;
        for (size_t o = 0; o < own->count; o++)
            for (size_t i = 0; i < subject->model->columns.state_count; i++)
                squares += odl_square((own->outputs[o * n + i] - reference->outputs[o * n + i]) /
                                      spreads[i]);
        worst = squares > largest ? k : worst;
        largest = fmax(largest, squares);
    }
    return worst;
}

/* In the data's units. */
static double state_at(const odl_model *model, const odl_trajectory *leg, size_t output, size_t i) {
    const odl_column_record *record = &model->records[i];
    return output < leg->reached
               ? record->offset + record->scale * leg->outputs[output * model->layout.states + i]
               : NAN;
}

static odl_status keep_worst_run(const odl_subject *subject, odl_arena *arena, odl_audit_run *kept,
                                 odl_error *error) {
    const odl_model *model = subject->model;
    const size_t states = model->columns.state_count;
    double *spreads = ODL_NEW(arena, double, states);
    if (!spreads)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < states; i++)
        spreads[i] = odl_gap_spread(odl_subject_units(subject), i);
    const size_t k = worst_leg(subject, spreads);
    const odl_trajectory *leg = &subject->own.trajectories[k];
    const odl_stretch stretch = subject->own.legs[k].rows;
    const size_t rows = odl_min(leg->count, MOST_DRAWN_ROWS), cells = rows * states;
    double *times = ODL_NEW(arena, double, rows + 3 * cells);
    if (!times)
        return ODL_OUT_OF_MEMORY(error);
    double *own = times + rows, *reference = own + cells, *measured = reference + cells;
    const odl_series *source =
        subject->field ? NULL : subject->scaled.series[stretch.series].source;
    for (size_t r = 0; r < rows; r++) {
        const size_t o = r * (leg->count - 1) / odl_max(rows - 1, 1);
        times[r] = leg->origin + (leg->mirrored ? -1 : 1) * leg->times[o];
        for (size_t i = 0; i < states; i++) {
            own[r * states + i] = state_at(model, leg, o, i);
            reference[r * states + i] =
                state_at(model, &subject->reference.run.trajectories[k], o, i);
            measured[r * states + i] =
                source ? source->states[(stretch.first + o) * states + i] : NAN;
        }
    }
    *kept = (odl_audit_run){stretch.series, rows, states, times, own, reference, measured};
    return ODL_OK;
}

static odl_status gather(odl_subject *subject, const odl_audit_options *options, odl_arena *arena,
                         odl_audit *audit, odl_error *error) {
    ODL_TRY(odl_subject_judge(subject, error));
    const double uncertainty = subject->reference.uncertainty;
    *audit =
        (odl_audit){.verdict = odl_subject_verdict(subject),
                    .gap = subject->gap,
                    .tolerance = subject->tolerance,
                    .horizon = subject->horizon,
                    .rows = subject->rows,
                    .audited_rows = odl_min(subject->own.rows, subject->rows),
                    .has_data = subject->has_data,
                    .uncertainty = uncertainty,
                    .converged = isinf(subject->gap) || uncertainty <= subject->tolerance / 10 ||
                                 uncertainty < fabs(subject->gap - subject->tolerance)};
    /* A verdict needs them only to say whether a gap is the method's fault. */
    odl_eigenvalues eigenvalues = {0};
    if (!options->verdict_only || audit->verdict == ODL_DEPENDENT)
        ODL_TRY(odl_eigenvalues_find(subject, &eigenvalues, error));
    odl_trials_of_verdict(subject, &eigenvalues, audit);
    write_sentence(subject, audit);
    ODL_TRY(keep_worst_run(subject, arena, &audit->worst, error));
    if (options->verdict_only)
        return ODL_OK;
    return odl_trials_of_others(subject, &eigenvalues, &options->monitor, arena, audit, error);
}

static odl_status audit_subject(odl_subject *subject, const odl_audit_options *options,
                                odl_audit **audit, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    owned_audit *owned = ODL_NEW(&arena, owned_audit, 1);
    if (!owned)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(gather(subject, options, &arena, &owned->audit, error));
    owned->arena = arena;
    arena = (odl_arena){0};
    *audit = &owned->audit;
    return ODL_OK;
}

odl_status odl_audit_model(const odl_model *model, const odl_data *data,
                           const odl_audit_options *options, odl_audit **audit, odl_error *error) {
    ODL_SCOPED_SUBJECT(subject);
    *audit = NULL;
    ODL_TRY(odl_subject_of_model(model, data, options, &subject, error));
    return audit_subject(&subject, options, audit, error);
}

odl_status odl_audit_ode(const odl_ode_runs *runs, const odl_audit_options *options,
                         odl_audit **audit, odl_error *error) {
    ODL_SCOPED_SUBJECT(subject);
    *audit = NULL;
    ODL_TRY(odl_subject_of_ode(runs, options, &subject, error));
    return audit_subject(&subject, options, audit, error);
}
