/* The audit's public face: from a target to a verdict and its evidence. */
#include "audit/converged.h"
#include "audit/trials.h"
#include "base/error.h"
#include "base/watch.h"

#include <stdio.h>

enum { MOST_DRAWN_ROWS = 1000 };
/* The verdict takes a few solves of every row, and the other solvers some forty of these. */
enum { MOST_ROWS_OF_TRIALS = 100000 };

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
        snprintf(text, size,
                 "%.60s is %.*g of its spread from a converged solver's (tolerance %.*g)",
                 audit->outputs[audit->deciding_output].name, digits, audit->gap, digits,
                 audit->tolerance);
}

static const char *advice_for(const odl_audit_target *target, const odl_audit *audit) {
    if (!audit->converged)
        return "but the reference did not converge well enough to be sure, so audit shorter runs "
               "or allow a larger tolerance";
    if (audit->verdict == ODL_INDEPENDENT)
        return "so any accurate solver may run it";
    if (!target->model->saw_data && target->horizon <= target->interval * (1 + 1e-9))
        return "but its runs part from each other within one interval, as under chaos, so audit it "
               "at closer times";
    if (audit->own.status == ODL_TRIAL_UNSTABLE)
        return "because the method is unstable at that step, so train again with a smaller step or "
               "an implicit method";
    if (target->model->callback || target->own_status != ODL_OK)
        return "so run it with that solver alone, or train it again with a finer one";
    return "so run it with that solver alone, or repair it";
}

static void write_sentence(const odl_audit_target *target, odl_audit *audit) {
    const odl_ode_solution *solution = odl_target_solution(target);
    if (solution && (solution->solver || !odl_target_knows_method(target)))
        snprintf(audit->own_solver, sizeof audit->own_solver, "%s",
                 solution->solver ? solution->solver : "the solution's solver");
    else
        odl_solver_describe(&audit->own.solver, audit->own_solver, sizeof audit->own_solver);
    char finding[160];
    write_finding(target, audit, finding, sizeof finding);
    snprintf(audit->sentence, sizeof audit->sentence, "The model %s: under %s, %s, %s.",
             audit->verdict == ODL_INDEPENDENT ? "is independent of its solver"
                                               : "depends on its solver",
             audit->own_solver, finding, advice_for(target, audit));
}

/* By the output that decides. */
static size_t worst_segment(const odl_audit_target *target) {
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
                if (odl_output_of(target->pools, i) == target->gap.output)
                    squares += odl_square(odl_residual(own, &targets, o, i) /
                                          odl_column_spread(&target->gauge, i));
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
    const size_t k = worst_segment(target);
    const odl_trajectory *segment = &target->own.trajectories[k];
    const odl_row_range range = target->own.segments[k].rows;
    const size_t rows = odl_min(segment->count, MOST_DRAWN_ROWS), cells = rows * states;
    double *times = ODL_NEW(arena, double, rows + 3 * cells);
    if (!times)
        return ODL_OUT_OF_MEMORY(error);
    double *own = times + rows, *reference = own + cells, *measured = reference + cells;
    const odl_series *source = target->runs ? NULL : target->scaled.series[range.series].source;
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

static const char *name_of_output(const odl_audit_target *target, size_t i, odl_arena *arena) {
    const char *const *names =
        target->runs ? target->runs->output_names : target->model->columns.states;
    char name[32];
    snprintf(name, sizeof name, "y[%zu]", i);
    return odl_arena_copy_text(arena, names && (!target->runs || target->pools.count > 0) ? names[i]
                                                                                          : name);
}

/* The gauge must still hold the gaps of the verdict. */
static const odl_output_gap *list_outputs(const odl_audit_target *target, odl_arena *arena) {
    const odl_gauge *gauge = &target->gauge;
    odl_output_gap *outputs = ODL_NEW(arena, odl_output_gap, gauge->outputs);
    for (size_t i = 0; outputs && i < gauge->outputs; i++)
        outputs[i] = (odl_output_gap){name_of_output(target, i, arena), gauge->gaps[i],
                                      gauge->tolerances[i]};
    return outputs;
}

/* Whether the reference's uncertainty is too small to change the verdict. */
static bool has_converged(const odl_audit_target *target) {
    const double doubt = odl_gap_share(target->reference.uncertainty);
    return isinf(target->gap.value) || doubt <= 0.1 || doubt < fabs(odl_gap_share(target->gap) - 1);
}

static odl_status try_others(const odl_audit_target *target, const odl_eigenvalues *eigenvalues,
                             odl_arena *arena, odl_audit *audit, odl_error *error) {
    ODL_SCOPED_TARGET(sample);
    const bool samples = target->options->most_rows == 0 && target->own.rows > MOST_ROWS_OF_TRIALS;
    if (samples)
        ODL_TRY(odl_target_sample(target, MOST_ROWS_OF_TRIALS, &sample, error));
    ODL_TRY(odl_trials_of_others(samples ? &sample : target, eigenvalues, arena, audit, error));
    return odl_trials_of_cheapest(target, eigenvalues, audit, error);
}

static odl_status gather(odl_audit_target *target, odl_arena *arena, odl_audit *audit,
                         odl_error *error) {
    const bool verdict_only = target->options->verdict_only;
    ODL_TRY(odl_target_judge(target, error));
    *audit = (odl_audit){.verdict = odl_gap_verdict(target->gap),
                         .gap = target->gap.value,
                         .tolerance = target->gap.tolerance,
                         .output_count = target->gauge.outputs,
                         .deciding_output = target->gap.output,
                         .outputs = list_outputs(target, arena),
                         .horizon = target->horizon,
                         .rows = target->rows,
                         .audited_rows = odl_min(target->own.rows, target->rows),
                         .has_data = target->has_data,
                         .uncertainty = target->reference.uncertainty.value,
                         .converged = has_converged(target)};
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    /* A verdict needs them only to say whether a wild run is the method's fault. */
    odl_eigenvalues eigenvalues = {0};
    if (!verdict_only || odl_target_runs_wild(target))
        ODL_TRY(odl_eigenvalues_find(target, &eigenvalues, error));
    odl_trials_of_verdict(target, &eigenvalues, audit);
    write_sentence(target, audit);
    ODL_TRY(keep_worst_run(target, arena, &audit->worst, error));
    if (!verdict_only && target->model->equations)
        ODL_TRY(odl_audit_estimates(target, arena, audit, error));
    return verdict_only ? ODL_OK : try_others(target, &eigenvalues, arena, audit, error);
}

static odl_status audit_target(odl_audit_target *target, odl_audit **audit, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    owned_audit *owned = ODL_NEW(&arena, owned_audit, 1);
    if (!owned)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(gather(target, &arena, &owned->audit, error));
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
    return audit_target(&target, audit, error);
}

odl_status odl_audit_ode(const odl_ode_runs *runs, const odl_audit_options *options,
                         odl_audit **audit, odl_error *error) {
    ODL_SCOPED_WATCH(watch, &options->monitor, INFINITY);
    ODL_SCOPED_TARGET(target);
    *audit = NULL;
    ODL_TRY(odl_target_of_ode(runs, options, &target, error));
    return audit_target(&target, audit, error);
}
