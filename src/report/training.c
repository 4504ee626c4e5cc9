#include "report/training.h"

#include "base/numbers.h"
#include "data/data.h"

#include <glib.h>

enum { SHOWN_OUTLIERS = 8 };

void odl_report_grade(odl_page *page, const odl_fit_summary *summary) {
    static const struct {
        odl_tone tone;
        const char *headline;
    } banners[] = {[ODL_GRADE_GOOD] = {ODL_GOOD, "A good fit"},
                   [ODL_GRADE_FAIR] = {ODL_NEUTRAL, "A fair fit"},
                   [ODL_GRADE_POOR] = {ODL_BAD, "A poor fit"},
                   [ODL_GRADE_UNCHECKED] = {ODL_NEUTRAL, "An unchecked fit"},
                   [ODL_GRADE_NO_SKILL] = {ODL_BAD, "No skill"}};
    odl_page_verdict(page, banners[summary->grade].tone, banners[summary->grade].headline, "%s",
                     summary->assessment);
}

static void add_outliers(odl_page *page, const odl_data *data, const odl_fit_summary *summary) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t k = 0; k < odl_min(summary->outlier_count, SHOWN_OUTLIERS); k++) {
        const odl_outlier *outlier = &summary->outliers[k];
        g_string_append_printf(text, "%s%s = %s in data row %zu", k > 0 ? "; " : "",
                               odl_column_name(&data->info.columns, outlier->column),
                               odl_number_label(outlier->value).text, outlier->place + 1);
        if (outlier->rows > 1)
            g_string_append_printf(text, ", for %zu rows", outlier->rows);
    }
    if (summary->outlier_count > SHOWN_OUTLIERS)
        g_string_append_printf(text, "; and %zu more", summary->outlier_count - SHOWN_OUTLIERS);
    if (summary->outlier_count > 0)
        odl_page_fact(page, "Set aside", "%s", text->str);
    if (summary->outage_count > 0)
        odl_page_fact(page, "Outages",
                      "%zu, in which an input is unknown. The fit's runs start anew after each, "
                      "and those in the plots do not.",
                      summary->outage_count);
}

void odl_report_errors_of_fit(odl_page *page, const odl_data *data,
                              const odl_fit_summary *summary) {
    const odl_columns *columns = &data->info.columns;
    bool is_tested = false;
    for (size_t i = 0; i < columns->state_count; i++)
        is_tested |= !isnan(summary->test_rmse[i]);
    if (summary->agreeing_starts > 0)
        odl_page_fact(page, "Training",
                      "%zu of %zu starts reached the optimum; log likelihood %.6g",
                      summary->agreeing_starts, summary->candidates, summary->log_likelihood);
    else
        odl_page_fact(page, "Training", "%zu iterations of %s over %zu candidate%s%s",
                      summary->iterations, odl_optimizer_names()[summary->optimizer],
                      summary->candidates, summary->candidates == 1 ? "" : "s",
                      summary->stopped ? "; stopped early" : "");
    if (summary->warning[0])
        odl_page_fact(page, "Warning", "%s", summary->warning);
    add_outliers(page, data, summary);
    odl_page_table(page, (const char *[]){"State", "RMSE in training", "RMSE held out",
                                          "Of a linear model", "Of the mean or last value", "Noise",
                                          is_tested ? "RMSE on the test rows" : NULL, NULL});
    for (size_t i = 0; i < odl_min(columns->state_count, ODL_MOST_TABLE_ROWS); i++) {
        const odl_column_quality *quality = &summary->quality[i];
        const double numbers[] = {summary->training_rmse[i],
                                  summary->held_out_rmse[i],
                                  quality->linear_rmse,
                                  quality->baseline_rmse,
                                  quality->noise,
                                  summary->test_rmse[i]};
        const odl_label name = odl_fitted_label(columns->states[i], ODL_THIRD_WIDTH);
        if (quality->skill < ODL_NO_SKILL)
            odl_page_cell(page, "%s", name.text);
        else
            odl_page_cell(page, "%s (%s)", name.text, odl_skill_names()[quality->skill]);
        for (size_t k = 0; k < ODL_COUNT(numbers) - !is_tested; k++)
            odl_page_number_cell(page, numbers[k]);
    }
    if (columns->state_count > ODL_MOST_TABLE_ROWS)
        odl_page_caption(page, "The first %d of %zu states.", ODL_MOST_TABLE_ROWS,
                         columns->state_count);
}

static void draw_loss(odl_page *page, const odl_fit_summary *summary) {
    double iterations[ODL_LOSS_CURVE_POINTS];
    const size_t count = odl_min(summary->curve_points, ODL_LOSS_CURVE_POINTS);
    for (size_t i = 0; i < count; i++)
        iterations[i] = (double)(i * summary->curve_stride);
    const odl_plot_layer line = {
        .mark = ODL_LINE, .colour = ODL_BLUE, .count = count, .x = iterations, .y = summary->curve};
    const odl_plot plot = {.width = 620,
                           .height = 280,
                           .x = {.name = "iteration"},
                           .y = {.name = "loss, in scaled units", .log = true},
                           .layers = &line,
                           .layer_count = 1};
    odl_page_section(page, "Training");
    odl_page_plot(page, &plot, NULL);
    odl_page_caption(page, "The loss of the model that was kept. It jumps where training moved on "
                           "to longer windows, another network or another solver.");
}

static void add_trace(odl_page *page, const odl_fit_summary *summary) {
    odl_page_section(page, "Search");
    odl_page_table(page, (const char *[]){"Candidate", "States", "Units", "Degree", "Output units",
                                          "Window", "Misfit", "Held out", "Outcome", NULL});
    for (const odl_trace_line *line = summary->trace; line < summary->trace + summary->trace_count;
         line++) {
        const size_t sizes[] = {line->order, line->width, line->degree, line->output_width,
                                line->window};
        odl_page_cell(page, "%s%s", line->move, line->logarithmic ? ", logarithmic" : "");
        for (size_t k = 0; k < ODL_COUNT(sizes); k++)
            odl_page_cell(page, "%zu", sizes[k]);
        odl_page_number_cell(page, line->misfit);
        odl_page_number_cell(page, line->score);
        odl_page_cell(page, "%s", line->outcome);
    }
    odl_page_caption(page, "Errors are in shares of the spread: over a window in training, and in "
                           "held-out free runs.");
}

void odl_report_training(odl_page *page, const odl_fit_summary *summary) {
    if (summary->curve_points > 0)
        draw_loss(page, summary);
    if (summary->trace_count > 0)
        add_trace(page, summary);
}
