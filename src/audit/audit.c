/* The audit's public face: from a target to a verdict and its evidence. */
#include "audit/trials.h"
#include "base/error.h"
#include "base/watch.h"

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

static void write_finding(const odl_audit_target *target, const odl_audit *audit, char *text,
                          size_t size) {
    const int digits = fabs(audit->gap / audit->tolerance - 1) < 0.1 ? 4 : 2;
    if (target->own_status != ODL_OK)
        snprintf(text, size, "the run fails, though a converged solver gets through");
    else if (target->reference_status != ODL_OK)
        snprintf(text, size, "the run stays finite, though the field's true solution blows up");
    else
        snprintf(
            text, size,
            "the result is %.*g of the states' spread from a converged solver's (tolerance %.*g)",
            digits, audit->gap, digits, audit->tolerance);
}

static const char *advice_for(const odl_audit_target *target, const odl_audit *audit) {
    if (!audit->converged)
        return "but the reference did not converge well enough to be sure, so audit shorter runs "
               "or allow a larger tolerance";
    if (audit->verdict == ODL_INDEPENDENT)
        return "so any accurate solver may run it";
    if (audit->own.status == ODL_TRIAL_UNSTABLE)
        return "because the method is unstable at that step, so train again with a smaller step or "
               "an implicit method";
    if (target->model->callback || target->own_status != ODL_OK)
        return "so run it with that solver alone, or train it again with a finer one";
    return "so run it with that solver alone, or repair it";
}

static void write_sentence(const odl_audit_target *target, odl_audit *audit) {
    char solver[96], finding[160];
    write_finding(target, audit, finding, sizeof finding);
    snprintf(audit->sentence, sizeof audit->sentence, "The model %s: under %s, %s, %s.",
             audit->verdict == ODL_INDEPENDENT ? "is independent of its solver"
                                               : "depends on its solver",
             odl_solver_describe(&audit->own.solver, solver, sizeof solver), finding,
             advice_for(target, audit));
}

static size_t worst_segment(const odl_audit_target *target, const double *spreads) {
    size_t worst = 0;
    double largest = 0;
    for (size_t k = 0; k < target->own.count; k++) {
        const odl_trajectory *own = &target->own.trajectories[k];
        const odl_trajectory *reference = &target->reference.run.trajectories[k];
        if (own->status != ODL_OK || reference->status != ODL_OK)
            return k;
        const odl_targets targets = odl_targets_of(reference, target->model->columns.state_count);
        double squares = 0;
        for (size_t o = 0; o < targets.rows; o++)
            for (size_t i = 0; i < targets.outputs; i++)
                squares += odl_square(odl_residual(own, &targets, o, i) / spreads[i]);
        worst = squares > largest ? k : worst;
        largest = fmax(largest, squares);
    }
    return worst;
}

/* In the data's units. */
static double state_at(const odl_model *model, const odl_trajectory *segment, size_t output,
                       size_t i) {
    const odl_column_record *record = &model->records[i];
    return output < segment->reached
               ? odl_to_data(record, segment->outputs[output * segment->output_stride + i])
               : NAN;
}

static odl_status keep_worst_run(const odl_audit_target *target, odl_arena *arena,
                                 odl_audit_run *kept, odl_error *error) {
    const odl_model *model = target->model;
    const size_t states = model->columns.state_count;
    double *spreads = ODL_NEW(arena, double, states);
    if (!spreads)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < states; i++)
        spreads[i] = odl_gap_spread(odl_target_units(target), i);
    const size_t k = worst_segment(target, spreads);
    const odl_trajectory *segment = &target->own.trajectories[k];
    const odl_row_range range = target->own.segments[k].rows;
    const size_t rows = odl_min(segment->count, MOST_DRAWN_ROWS), cells = rows * states;
    double *times = ODL_NEW(arena, double, rows + 3 * cells);
    if (!times)
        return ODL_OUT_OF_MEMORY(error);
    double *own = times + rows, *reference = own + cells, *measured = reference + cells;
    const odl_series *source =
        target->model->callback ? NULL : target->scaled.series[range.series].source;
    for (size_t r = 0; r < rows; r++) {
        const size_t o = r * (segment->count - 1) / odl_max(rows - 1, 1);
        times[r] = segment->origin + (segment->mirrored ? -1 : 1) * segment->times[o];
        for (size_t i = 0; i < states; i++) {
            own[r * states + i] = state_at(model, segment, o, i);
            reference[r * states + i] =
                state_at(model, &target->reference.run.trajectories[k], o, i);
            measured[r * states + i] =
                source ? source->states[(range.first + o) * states + i] : NAN;
        }
    }
    *kept = (odl_audit_run){range.series, rows, states, times, own, reference, measured};
    return ODL_OK;
}

static odl_status gather(odl_audit_target *target, const odl_audit_options *options,
                         odl_arena *arena, odl_audit *audit, odl_error *error) {
    ODL_TRY(odl_target_judge(target, error));
    const double uncertainty = target->reference.uncertainty;
    *audit = (odl_audit){.verdict = odl_target_verdict(target),
                         .gap = target->gap,
                         .tolerance = target->tolerance,
                         .horizon = target->horizon,
                         .rows = target->rows,
                         .audited_rows = odl_min(target->own.rows, target->rows),
                         .has_data = target->has_data,
                         .uncertainty = uncertainty,
                         .converged = isinf(target->gap) || uncertainty <= target->tolerance / 10 ||
                                      uncertainty < fabs(target->gap - target->tolerance)};
    /* A verdict needs them only to say whether a gap is the method's fault. */
    odl_eigenvalues eigenvalues = {0};
    if (!options->verdict_only || audit->verdict == ODL_DEPENDENT)
        ODL_TRY(odl_eigenvalues_find(target, &eigenvalues, error));
    odl_trials_of_verdict(target, &eigenvalues, audit);
    write_sentence(target, audit);
    ODL_TRY(keep_worst_run(target, arena, &audit->worst, error));
    if (options->verdict_only)
        return ODL_OK;
    return odl_trials_of_others(target, &eigenvalues, arena, audit, error);
}

static odl_status audit_target(odl_audit_target *target, const odl_audit_options *options,
                               odl_audit **audit, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    owned_audit *owned = ODL_NEW(&arena, owned_audit, 1);
    if (!owned)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(gather(target, options, &arena, &owned->audit, error));
    owned->arena = arena;
    arena = (odl_arena){0};
    *audit = &owned->audit;
    return ODL_OK;
}

odl_status odl_audit_model(const odl_model *model, const odl_data *data,
                           const odl_audit_options *options, odl_audit **audit, odl_error *error) {
    ODL_SCOPED_WATCH(watch, &options->monitor, INFINITY);
    ODL_SCOPED_TARGET(target);
    *audit = NULL;
    ODL_TRY(odl_target_of_model(model, data, options, &target, error));
    return audit_target(&target, options, audit, error);
}

odl_status odl_audit_ode(const odl_ode_runs *runs, const odl_audit_options *options,
                         odl_audit **audit, odl_error *error) {
    ODL_SCOPED_WATCH(watch, &options->monitor, INFINITY);
    ODL_SCOPED_TARGET(target);
    *audit = NULL;
    ODL_TRY(odl_target_of_ode(runs, options, &target, error));
    return audit_target(&target, options, audit, error);
}
