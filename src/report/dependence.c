/* The reports of an audit and of a repair: a model under its own solver and under others. */
#include "base/error.h"
#include "report/equations.h"
#include "report/portrait.h"
#include "report/report.h"
#include "report/trials.h"

#include <glib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(odl_audit, odl_audit_free)

/* An audited run with fewer rows is solved again between them, to draw as a curve. */
enum { FEW_ROWS = 200 };

/* A model, its audit, and what it takes to run it again. */
typedef struct audited {
    const odl_audit *audit;
    const odl_model *model;
    const odl_data *data;
    double horizon;
    size_t warmup; /* 0: the model's */
    int threads;
} audited;

static odl_state_plots compose(odl_curves data, odl_curves own, odl_curves converged) {
    const odl_plot_layer dashes = {.mark = ODL_DASHES, .colour = ODL_BLUE, .label = "own solver"};
    const odl_plot_layer line = {.mark = ODL_BROAD_LINE,
                                 .colour = ODL_VERMILION,
                                 .label = "converged solver",
                                 .cropped = true};
    return (odl_state_plots){.tracks = {odl_data_track(data), {converged, line}, {own, dashes}}};
}

static odl_state_plots plots_as_audited(const odl_audit_run *run, const odl_shown *shown,
                                        odl_arena *arena) {
    return compose(odl_curves_of_audit(run, run->measured, shown, arena),
                   odl_curves_of_audit(run, run->own, shown, arena),
                   odl_curves_of_audit(run, run->reference, shown, arena));
}

/* Runs a series from its start up to the horizon, under both solvers. */
static odl_status plots_anew(const audited *a, size_t series, const odl_shown *shown,
                             odl_arena *arena, odl_state_plots *state_plots, odl_slice *slice,
                             odl_error *error) {
    const odl_series *source = &a->data->series[series];
    const size_t warmup = odl_min(a->warmup > 0 ? a->warmup : a->model->warmup, source->rows);
    const double until = source->times[warmup - 1] + a->horizon * (1 + 1e-9);
    const odl_row_range rows = {series, 0, odl_count_up_to(source->times, source->rows, until)};
    odl_dense_plan plan = {
        &rows, {warmup, .horizon = INFINITY}, a->model->solver, a->model->precision, a->threads,
        NULL};
    odl_dense_run own, converged;
    ODL_TRY(odl_dense_run_solve(a->model, a->data, &plan, arena, &own, error));
    plan.solver = a->audit->reference.solver;
    plan.precision = ODL_F64;
    ODL_TRY(odl_dense_run_solve(a->model, a->data, &plan, arena, &converged, error));

    const odl_series_range range = {series, series + 1};
    odl_curves measured = odl_curves_of_data(a->data, range, shown, arena);
    measured.rows = odl_min(measured.rows, rows.end);
    *state_plots = compose(measured, odl_curves_of_run(&own, range, shown, arena),
                           odl_curves_of_run(&converged, range, shown, arena));
    state_plots->inputs = odl_curves_of_inputs(a->data, series, a->model, arena);
    return odl_slice_through(&own.run, arena, slice, error);
}

/* Whether plots_anew() shows the audit's worst run, and shows it better. */
static bool gains_from_rerun(const audited *a) {
    const odl_audit_run *worst = &a->audit->worst;
    return worst->rows < FEW_ROWS && worst->times[0] == a->data->series[worst->series].origin &&
           a->audit->own.solver.step == a->model->solver.step;
}

/* The states in which the two solvers part most, relative to their range. */
static odl_status choose_states(const odl_audit_run *run, const odl_columns *columns,
                                size_t hidden_states, odl_shown *shown, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    double *gaps = ODL_NEW(&arena, double, run->states);
    if (!gaps)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < run->states; i++) {
        odl_scale range = odl_scale_empty(false);
        for (size_t cell = i; cell < run->rows * run->states; cell += run->states) {
            odl_scale_include(&range, run->own[cell]);
            gaps[i] = fmax(gaps[i], fabs(run->own[cell] - run->reference[cell]));
        }
        gaps[i] /= range.high > range.low ? range.high - range.low : 1;
    }
    *shown = odl_shown_choose(columns, hidden_states, gaps);
    return ODL_OK;
}

static void explain_run(odl_page *page, const odl_data *data, size_t series,
                        const odl_shown *shown) {
    g_autoptr(GString) text = g_string_new("The run in which the two solvers part most");
    if (data && data->info.series_count > 1)
        g_string_append_printf(text, " (%s)", odl_series_label(data, series).text);
    g_string_append(text, ". The curves of a true ODE lie on each other.");
    if (shown->measured < shown->of)
        g_string_append_printf(text, " Of %zu states, these %zu differ most.", shown->of,
                               shown->measured);
    odl_page_caption(page, "%s", text->str);
}

static odl_status name_states(size_t count, odl_arena *arena, odl_columns *columns,
                              odl_error *error) {
    const char **names = ODL_NEW(arena, const char *, count);
    for (size_t i = 0; names && i < count; i++) {
        g_autofree char *name = odl_words("y[%zu]", i);
        names[i] = odl_arena_copy_text(arena, name);
    }
    *columns = (odl_columns){.states = names, .state_count = count};
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

static odl_status draw_worst_run(odl_page *page, const audited *a, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_audit_run *worst = &a->audit->worst;
    const bool rerun = a->model && gains_from_rerun(a);
    odl_columns columns = a->model ? a->data->info.columns : (odl_columns){0};
    odl_shown shown;
    odl_state_plots state_plots = {0};
    odl_slice slice;
    if (!a->model)
        ODL_TRY(name_states(worst->states, &arena, &columns, error));
    ODL_TRY(choose_states(worst, &columns, rerun ? odl_drawn_hidden_states(a->model) : 0, &shown,
                          error));
    if (a->model)
        ODL_TRY(plots_anew(a, worst->series, &shown, &arena, &state_plots, &slice, error));
    if (!rerun) {
        const odl_curves inputs = state_plots.inputs;
        state_plots = plots_as_audited(worst, &shown, &arena);
        state_plots.inputs = inputs;
        if (a->data)
            state_plots.tracks[0].curves.notation = a->data->series[worst->series].notation;
    }
    odl_page_section(page, "Its own solver and a converged one");
    odl_draw_against_time(page, &state_plots, 1, false, &shown, &columns);
    explain_run(page, a->data, worst->series, &shown);
    odl_draw_portraits(page, &state_plots, a->model ? &slice : NULL, 1, &shown);
    return arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

static void add_findings(odl_page *page, const audited *a) {
    const odl_audit *audit = a->audit;
    odl_page_fact(page, "Gap", "%s of the spread of %s, which decides; its tolerance is %s",
                  odl_number_label(audit->gap).text, audit->outputs[audit->deciding_output].name,
                  odl_number_label(audit->tolerance).text);
    if (a->model) {
        odl_report_facts(page, a->model, a->data);
    } else {
        odl_page_fact(page, "Own solver", "%s", audit->own_solver);
    }
    odl_page_fact(page, "Converged solver", "%s; uncertain by %s%s",
                  odl_solver_label(&audit->reference.solver).text,
                  odl_number_label(audit->uncertainty).text,
                  audit->converged ? "" : ", which is too much to be sure of the verdict");
    if (audit->cheapest.solver.method)
        odl_page_fact(page, "Cheapest solver", "%s, of those that stay within the tolerance",
                      odl_solver_label(&audit->cheapest.solver).text);
    if (audit->audited_rows < audit->rows)
        odl_page_fact(page, "Sample", "%zu of %zu rows were audited", audit->audited_rows,
                      audit->rows);
}

odl_status odl_report_audit(const odl_audit *audit, const odl_model *model, const odl_data *data,
                            const odl_audit_options *audited_with,
                            const odl_report_options *options, odl_report **report,
                            odl_error *error) {
    *report = NULL;
    if (!model != !data || (data && (audit->worst.series >= data->info.series_count ||
                                     audit->worst.states != data->info.columns.state_count)))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "the report needs both the model and the data that were audited");
    const audited a = {
        audit,           model, data, audit->horizon, audited_with ? audited_with->warmup : 0,
        options->threads};
    ODL_SCOPED_PAGE(page);
    odl_page_begin(&page, "Audit", options->subject);
    odl_report_verdict(&page, audit->verdict, audit->sentence);
    add_findings(&page, &a);
    odl_report_shifts(&page, audit);
    ODL_TRY(draw_worst_run(&page, &a, error));
    odl_draw_steps(&page, &audit, NULL, 1);
    odl_draw_methods(&page, audit);
    odl_draw_spectrum(&page, audit);
    return odl_report_finish(&page, report, error);
}

static void add_outcome(odl_page *page, const odl_repair_summary *summary) {
    const odl_repair_side *sides[] = {&summary->before, &summary->after};
    g_autofree char *change = odl_words(
        "The repair took the gap between the model's own solver and a converged one from %s of "
        "an output's spread to %s, where %s is tolerated.",
        odl_number_label(summary->before.gap).text, odl_number_label(summary->after.gap).text,
        odl_number_label(summary->tolerance).text);
    odl_report_verdict(page, summary->after.verdict,
                       summary->refitted ? change
                                         : "The model needed no repair, and is unchanged.");
    odl_page_table(page, (const char *[]){"Model", "Own solver", "Verdict", "Gap",
                                          "From the old model", "From the data", NULL});
    for (size_t s = 0; s < ODL_COUNT(sides); s++) {
        odl_page_cell(page, s == 0 ? "before" : "after");
        odl_page_cell(page, "%s", odl_solver_label(&sides[s]->solver).text);
        odl_page_cell(page, "%s", odl_verdict_names()[sides[s]->verdict]);
        odl_page_number_cell(page, sides[s]->gap);
        odl_page_number_cell(page, sides[s]->from_old);
        odl_page_number_cell(page, sides[s]->from_data);
    }
    odl_page_caption(page, "RMS differences of each model's run under a converged solver, in units "
                           "of the states' spread. The old model is run under its own solver.");
}

static odl_status draw_before_and_after(odl_page *page, const audited sides[2], odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_audit_run *worst = &sides->audit->worst;
    const odl_columns *columns = &sides->data->info.columns;
    odl_shown shown;
    odl_state_plots all_plots[2];
    odl_slice slices[2];
    g_autofree char *before =
        odl_words("Before repair: %s", odl_solver_label(&sides[0].model->solver).text);
    g_autofree char *after =
        odl_words("After repair: %s", odl_solver_label(&sides[1].model->solver).text);
    const char *const titles[] = {before, after};
    ODL_TRY(choose_states(worst, columns, odl_drawn_hidden_states(sides->model), &shown, error));
    for (size_t s = 0; s < 2; s++) {
        ODL_TRY(
            plots_anew(&sides[s], worst->series, &shown, &arena, &all_plots[s], &slices[s], error));
        all_plots[s].title = titles[s];
    }
    odl_page_section(page, "Its own solver and a converged one");
    odl_draw_against_time(page, all_plots, 2, true, &shown, columns);
    explain_run(page, sides->data, worst->series, &shown);
    odl_draw_portraits(page, all_plots, slices, 2, &shown);
    odl_draw_steps(page, (const odl_audit *[]){sides[0].audit, sides[1].audit}, titles, 2);
    return arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

odl_status odl_report_repair(const odl_repair_record *repair, const odl_report_options *options,
                             odl_report **report, odl_error *error) {
    odl_audit_options auditing = odl_audit_defaults();
    auditing.tolerance = repair->options->tolerance;
    auditing.warmup = repair->options->warmup;
    auditing.threads = options->threads;
    g_autoptr(odl_audit) before = NULL, after = NULL;
    *report = NULL;
    ODL_TRY(odl_audit_model(repair->model, repair->data, &auditing, &before, error));
    ODL_TRY(odl_audit_model(repair->repaired, repair->data, &auditing, &after, error));
    const double horizon = repair->summary->horizon;
    const audited sides[] = {
        {before, repair->model, repair->data, horizon, auditing.warmup, options->threads},
        {after, repair->repaired, repair->data, horizon, auditing.warmup, options->threads}};
    ODL_SCOPED_PAGE(page);
    odl_page_begin(&page, "Repair", options->subject);
    add_outcome(&page, repair->summary);
    ODL_TRY(draw_before_and_after(&page, sides, error));
    return odl_report_finish(&page, report, error);
}
