/* The reports of a fit, a score and a prediction: a model's free runs over data. */
#include "report/predictions.h"

#include "base/error.h"
#include "report/bands.h"
#include "report/diagnostics.h"
#include "report/equations.h"
#include "report/portrait.h"
#include "report/training.h"

#include <glib.h>
#include <stdlib.h>

enum { SHOWN_SERIES = 3, PORTRAIT_SERIES = 12 };

static const double USUAL_BAND = 0.95;

typedef struct series_error {
    size_t series;
    double squares, cells; /* in scaled units */
} series_error;

typedef struct prediction {
    odl_arena arena;
    const odl_model *model;
    const odl_data *data;
    double horizon;
    odl_predict_options options; /* whose band is the one to draw */
    odl_dense_run dense;
    odl_shown shown;
    series_error *ranked; /* [ranked_count], best first */
    size_t ranked_count;  /* 0 if no state is measured after the warm-up */
} prediction;

static void release(prediction *p) {
    odl_arena_release(&p->arena);
}

static int compare_errors(const void *left, const void *right) {
    const series_error *a = left, *b = right;
    const double mean_a = a->squares / a->cells, mean_b = b->squares / b->cells;
    if (mean_a != mean_b)
        return mean_a < mean_b ? -1 : 1;
    return a->series < b->series ? -1 : 1;
}

/* Ranks the series that have anything to score, and chooses the states with the largest errors. */
static odl_status rank(prediction *p, odl_error *error) {
    const odl_run *run = &p->dense.run;
    const odl_data_info *info = &p->data->info;
    double *by_state = ODL_NEW(&p->arena, double, info->columns.state_count);
    series_error *by_series = p->ranked = ODL_NEW(&p->arena, series_error, info->series_count);
    if (p->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t k = 0; k < run->count; k++) {
        series_error *sums = &by_series[run->segments[k].rows.series];
        sums->series = run->segments[k].rows.series;
        for (size_t row = run->segments[k].scored; row < run->segments[k].rows.end; row++) {
            for (size_t i = 0; i < info->columns.state_count; i++) {
                const double square = odl_square(odl_dense_run_error(&p->dense, k, row, i));
                if (isnan(square))
                    continue;
                by_state[i] += square;
                sums->squares += square;
                sums->cells++;
            }
        }
    }
    for (size_t s = 0; s < info->series_count; s++)
        if (by_series[s].cells > 0)
            p->ranked[p->ranked_count++] = by_series[s];
    qsort(p->ranked, p->ranked_count, sizeof *p->ranked, compare_errors);
    p->shown = odl_shown_choose(&info->columns, odl_drawn_hidden_states(p->model), by_state);
    return ODL_OK;
}

/* Without `forecast`, the runs are those by which a fit is judged. */
static odl_status predict(prediction *p, const odl_predict_options *forecast,
                          const odl_solver *solver, int threads, odl_error *error) {
    const odl_model *model = p->model;
    p->options = forecast ? *forecast : (odl_predict_options){.horizon = model->horizon};
    p->options.band =
        (odl_band){.level = p->options.band.level > 0 ? p->options.band.level : USUAL_BAND};
    p->horizon = p->options.horizon > 0 ? p->options.horizon : INFINITY;
    const odl_dense_plan plan = {NULL,    {model->warmup, model->horizon, .patient = true},
                                 *solver, model->precision,
                                 threads, forecast ? &p->options : NULL};
    ODL_TRY(odl_dense_run_solve(model, p->data, &plan, &p->arena, &p->dense, error));
    return rank(p, error);
}

static odl_state_plots plots_of(prediction *p, odl_series_range range) {
    const odl_plot_layer line = {
        .mark = ODL_LINE, .colour = ODL_BLUE, .label = "model", .cropped = p->ranked_count > 0};
    return (odl_state_plots){
        .tracks = {odl_data_track(odl_curves_of_data(p->data, range, &p->shown, &p->arena)),
                   {odl_curves_of_run(&p->dense, range, &p->shown, &p->arena), line}}};
}

static void explain_selection(odl_page *page, const prediction *p, bool has_band) {
    const odl_data_info *info = &p->data->info;
    g_autoptr(GString) text = g_string_new("Free runs from the first rows of each series");
    if (p->options.ahead > 0)
        g_string_printf(text, "Each row from the measurements up to %zu before it, by a filter",
                        p->options.ahead);
    if (isfinite(p->horizon))
        g_string_append_printf(text, ", restarted from the data every %s",
                               odl_number_label(p->horizon).text);
    g_string_append(text, ".");
    if (has_band)
        g_string_append(text, " The band is where new measurements are expected.");
    if (p->ranked_count > SHOWN_SERIES)
        g_string_append_printf(
            text, " Of %zu series, these have the lowest, the median and the highest error.",
            p->ranked_count);
    if (p->ranked_count == 0 && info->series_count > SHOWN_SERIES)
        g_string_append_printf(text, " Of %zu series, the first %d are drawn.", info->series_count,
                               SHOWN_SERIES);
    if (p->shown.measured < p->shown.of && p->ranked_count == 0)
        g_string_append_printf(text, " Of %zu states, %zu are drawn.", p->shown.of,
                               p->shown.measured);
    else if (p->shown.measured < p->shown.of)
        g_string_append_printf(text, " Of %zu states, these %zu have the largest errors.",
                               p->shown.of, p->shown.measured);
    if (info->columns.input_count > ODL_SHOWN_INPUTS)
        g_string_append_printf(text, " Of %zu inputs, the first %d are drawn.",
                               info->columns.input_count, ODL_SHOWN_INPUTS);
    odl_page_caption(page, "%s", text->str);
}

static odl_status draw_runs(odl_page *page, prediction *p, odl_error *error) {
    g_autofree char *label = odl_words("%g%% band", 100 * p->options.band.level);
    bool has_band = false;
    const size_t ranked = p->ranked_count;
    const size_t count = odl_min(ranked > 0 ? ranked : p->data->info.series_count, SHOWN_SERIES);
    odl_state_plots all_plots[SHOWN_SERIES];
    odl_label titles[SHOWN_SERIES];
    for (size_t i = 0; i < count; i++) {
        const size_t s =
            ranked > 0 ? p->ranked[i * (ranked - 1) / odl_max(count - 1, 1)].series : i;
        all_plots[i] = plots_of(p, (odl_series_range){s, s + 1});
        all_plots[i].inputs = odl_curves_of_inputs(p->data, s, p->model, &p->arena);
        odl_track *band = &all_plots[i].band;
        band->style = (odl_plot_layer){
            .mark = ODL_REGION, .colour = ODL_BLUE, .label = label, .cropped = true};
        ODL_TRY(odl_outline_of_band(&p->dense, s, p->options.band.level, &p->shown, &p->arena,
                                    &band->curves, error));
        has_band |= band->curves.rows > 0;
        titles[i] = odl_series_label(p->data, s);
        all_plots[i].title = p->data->info.series_count > 1 ? titles[i].text : NULL;
    }
    odl_page_section(page, "Data and prediction");
    odl_draw_against_time(page, all_plots, count, false, &p->shown, &p->data->info.columns);
    explain_selection(page, p, has_band);
    return ODL_OK;
}

static void draw_errors(odl_page *page, prediction *p) {
    const odl_curves errors = odl_curves_of_errors(&p->dense, &p->shown, &p->arena);
    const size_t count = p->shown.measured, across = count == 4 ? 2 : odl_min(count, 3);
    const odl_columns *columns = &p->data->info.columns;
    const bool from_zero = p->data->info.series_count == 1 && p->data->series->origin == 0;
    g_autofree char *elapsed =
        columns->time_kind >= ODL_TIME_CLOCK
            ? odl_words("time from the first row (%s)", odl_time_unit_names()[columns->time_unit])
            : odl_words("%s%s", p->shown.time, from_zero ? "" : ", from the first row");
    const double zero = 0;
    odl_page_section(page, "Errors");
    for (size_t c = 0; c < count; c++) {
        const odl_plot_layer layers[] = {
            {.mark = ODL_DOTS,
             .colour = ODL_BLUE,
             .count = errors.rows,
             .x = errors.times,
             .y = errors.values[c]},
            {.mark = ODL_Y_RULES, .colour = ODL_BLACK, .count = 1, .x = &zero, .y = &zero}};
        const odl_plot plot = {.title = p->shown.names[c],
                               .width = ODL_FULL_WIDTH / (double)across,
                               .height = 215,
                               .x = {.name = elapsed},
                               .y = {.name = "prediction − data"},
                               .layers = layers,
                               .layer_count = ODL_COUNT(layers)};
        odl_page_plot(page, &plot, NULL);
    }
    odl_page_caption(page,
                     "Every row after the warm-up. Noise alone would scatter evenly about zero.");
}

static odl_status draw_prediction(odl_page *page, prediction *p, odl_error *error) {
    const size_t all = p->data->info.series_count, drawn = odl_min(all, PORTRAIT_SERIES);
    const odl_state_plots state_plots = plots_of(p, (odl_series_range){0, drawn});
    odl_slice slice;
    ODL_TRY(odl_slice_through(&p->dense.run, &p->arena, &slice, error));
    ODL_TRY(draw_runs(page, p, error));
    if (p->ranked_count > 0) {
        draw_errors(page, p);
        ODL_TRY(odl_draw_correlations(page, &p->dense, p->data, &p->shown, error));
    }
    odl_draw_portraits(page, &state_plots, &slice, 1, &p->shown);
    if (drawn < all && p->shown.count > 1)
        odl_page_caption(page, "Of %zu series, the first %zu are drawn.", all, drawn);
    return p->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

static void add_error_table(odl_page *page, const prediction *p, const odl_state_score *scores) {
    const odl_columns *columns = &p->data->info.columns;
    odl_page_table(page, (const char *[]){"State", "RMSE", "MAE", "Spread in training", NULL});
    for (size_t i = 0; i < odl_min(columns->state_count, ODL_MOST_TABLE_ROWS); i++) {
        odl_page_cell(page, "%s", odl_fitted_label(columns->states[i], ODL_THIRD_WIDTH).text);
        odl_page_number_cell(page, scores[i].rmse);
        odl_page_number_cell(page, scores[i].mae);
        odl_page_number_cell(page, p->model->records[i].spread);
    }
    if (columns->state_count > ODL_MOST_TABLE_ROWS)
        odl_page_caption(page, "The first %d of %zu states.", ODL_MOST_TABLE_ROWS,
                         columns->state_count);
}

odl_status odl_report_fitted_model(odl_page *page, const odl_model *model, const odl_data *data,
                                   const odl_fit_summary *summary,
                                   const odl_report_options *options, odl_error *error) {
    __attribute__((cleanup(release))) prediction p = {.model = model, .data = data};
    const odl_model_info info = odl_model_describe(model);
    ODL_TRY(predict(&p, NULL, &model->solver, options->threads, error));
    /* Independence is no praise for a model that does not predict. */
    if (!summary || info.verdict != ODL_INDEPENDENT ||
        (summary->grade != ODL_GRADE_POOR && summary->grade != ODL_GRADE_NO_SKILL))
        odl_report_stored_verdict(page, &info);
    odl_report_facts(page, model, data);
    if (summary)
        odl_report_errors_of_fit(page, data, summary);
    ODL_TRY(odl_report_equations(page, model, error));
    ODL_TRY(odl_draw_networks(page, &p.dense.run, error));
    ODL_TRY(draw_prediction(page, &p, error));
    if (!model->equations)
        ODL_TRY(odl_draw_step_responses(page, model, data, &p.shown, error));
    if (summary)
        odl_report_training(page, summary);
    return ODL_OK;
}

odl_status odl_report_fit(const odl_model *model, const odl_data *data,
                          const odl_fit_summary *summary, const odl_report_options *options,
                          odl_report **report, odl_error *error) {
    *report = NULL;
    ODL_SCOPED_PAGE(page);
    odl_page_begin(&page, "Fit", options->subject);
    if (summary)
        odl_report_grade(&page, summary);
    ODL_TRY(odl_report_fitted_model(&page, model, data, summary, options, error));
    return odl_report_finish(&page, report, error);
}

static void add_notes(odl_page *page, const odl_data *data, const odl_run_notes *notes) {
    const odl_columns *columns = &data->info.columns;
    if (notes->left_range)
        odl_page_fact(page, "Warning",
                      "%s %s the training data at time %s of %s; from there on the model is "
                      "guessing",
                      odl_column_name(columns, notes->column),
                      notes->is_outside ? "goes well outside" : "is not pinned down by",
                      odl_time_format(&data->series[notes->series].notation, notes->time).text,
                      data->info.series_count > 1 ? odl_series_label(data, notes->series).text
                                                  : "the run");
    if (notes->guessed_starts > 0)
        odl_page_fact(
            page, "Warning",
            "the warm-up of %zu series never measures some state, so its start is a guess",
            notes->guessed_starts);
}

/* Repeats, densely, the run that gave `notes`, and opens a page on it. */
static odl_status begin_run(odl_page *page, prediction *p, const char *title,
                            const odl_predict_options *run, const odl_run_notes *notes,
                            const odl_report_options *options, odl_error *error) {
    const odl_model_info info = odl_model_describe(p->model);
    ODL_TRY(predict(p, run, &notes->solver, options->threads, error));
    odl_page_begin(page, title, options->subject);
    odl_report_stored_verdict(page, &info);
    odl_report_facts(page, p->model, p->data);
    const odl_label used = odl_solver_label(&notes->solver);
    if (strcmp(used.text, odl_solver_label(&info.solver).text) != 0)
        odl_page_fact(page, "Run with", "%s", used.text);
    add_notes(page, p->data, notes);
    return ODL_OK;
}

odl_status odl_report_predict(const odl_model *model, const odl_data *data,
                              const odl_predict_options *run, const odl_report_options *options,
                              odl_report **report, odl_error *error) {
    __attribute__((cleanup(release))) prediction p = {.model = model, .data = data};
    double *states = ODL_NEW(&p.arena, double, (data->info.rows * data->info.columns.state_count));
    odl_run_notes notes;
    *report = NULL;
    if (!states)
        return ODL_OUT_OF_MEMORY(error);
    odl_predict_options plain = *run;
    plain.band = (odl_band){0};
    ODL_TRY(odl_predict(model, data, &plain, states, &notes, error));
    ODL_SCOPED_PAGE(page);
    ODL_TRY(begin_run(&page, &p, "Prediction", run, &notes, options, error));
    ODL_TRY(draw_prediction(&page, &p, error));
    return odl_report_finish(&page, report, error);
}

odl_status odl_report_score(const odl_model *model, const odl_data *data,
                            const odl_predict_options *run, const odl_report_options *options,
                            odl_report **report, odl_error *error) {
    __attribute__((cleanup(release))) prediction p = {.model = model, .data = data};
    const size_t states = data->info.columns.state_count;
    odl_state_score *scores = ODL_NEW(&p.arena, odl_state_score, states);
    odl_run_notes notes;
    *report = NULL;
    if (p.arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_score(model, data, run, scores, &notes, error));
    ODL_SCOPED_PAGE(page);
    ODL_TRY(begin_run(&page, &p, "Score", run, &notes, options, error));
    add_error_table(&page, &p, scores);
    ODL_TRY(draw_prediction(&page, &p, error));
    return odl_report_finish(&page, report, error);
}
