#include "report/report.h"

#include "base/error.h"
#include "base/output.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct odl_report {
    char *html;
};

odl_report_options odl_report_defaults(void) {
    return (odl_report_options){0};
}

const char *odl_report_html(const odl_report *report) {
    return report->html;
}

odl_status odl_report_check_output(const char *path, odl_error *error) {
    return odl_output_check_kind(path, (odl_file_kind){"a report", "<html"}, error);
}

odl_status odl_report_write(const odl_report *report, const char *path, odl_error *error) {
    ODL_TRY(odl_report_check_output(path, error));
    return odl_output_write(path, report->html, strlen(report->html), error);
}

void odl_report_free(odl_report *report) {
    if (report)
        free(report->html);
    free(report);
}

odl_status odl_report_finish(odl_page *page, odl_report **report, odl_error *error) {
    char *html = NULL;
    ODL_TRY(odl_page_take(page, &html, error));
    *report = malloc(sizeof **report);
    if (!*report) {
        free(html);
        return ODL_OUT_OF_MEMORY(error);
    }
    (*report)->html = html;
    return ODL_OK;
}

odl_label odl_solver_label(const odl_solver *solver) {
    odl_label label;
    odl_solver_describe(solver, label.text, sizeof label.text);
    return label;
}

odl_label odl_series_label(const odl_data *data, size_t series) {
    const char *column = odl_data_describe(data).columns.series;
    const char *name = odl_data_series(data, series)->name;
    g_autofree char *text =
        name ? odl_words("%s %s", column ? column : "", name) : odl_words("series %zu", series + 1);
    return odl_fitted_label(text, ODL_HALF_WIDTH);
}

void odl_report_verdict(odl_page *page, odl_verdict verdict, const char *sentence) {
    static const struct {
        odl_tone tone;
        const char *headline;
    } banners[] = {[ODL_UNAUDITED] = {ODL_NEUTRAL, "Not audited"},
                   [ODL_INDEPENDENT] = {ODL_GOOD, "Independent of its solver"},
                   [ODL_DEPENDENT] = {ODL_BAD, "Depends on its solver"}};
    odl_page_verdict(page, banners[verdict].tone, banners[verdict].headline, "%s", sentence);
}

void odl_report_stored_verdict(odl_page *page, const odl_model_info *model) {
    if (model->verdict == ODL_UNAUDITED) {
        odl_report_verdict(page, model->verdict,
                           "The model may hold only under the solver that it was trained with. An "
                           "audit will tell.");
        return;
    }
    g_autofree char *sentence = odl_words(
        "Its runs under its own solver (%s) and under a converged one differ by %s of an output's "
        "spread, where %s is tolerated. %s",
        odl_solver_label(&model->solver).text, odl_number_label(model->gap).text,
        odl_number_label(model->tolerance).text,
        model->verdict == ODL_INDEPENDENT ? "Any accurate solver gives the same predictions."
                                          : "Predict with that solver alone, or repair the model.");
    odl_report_verdict(page, model->verdict, sentence);
}

static void add_form(odl_page *page, const odl_model *model, const odl_model_info *info) {
    const odl_columns *columns = &info->columns;
    char form[ODL_FORM_BYTES];
    odl_model_describe_form(info, form, sizeof form);
    odl_page_fact(page, info->has_equations ? "Model" : "Network", "%s", form);
    if (info->hidden_states > 0)
        odl_page_fact(page, "Hidden states", "%zu", info->hidden_states);
    for (size_t c = 0; c < columns->state_count + columns->input_count; c++) {
        const odl_column_info column = odl_model_column(model, c);
        if (column.delay > 0)
            odl_page_fact(page, "Delay", "%s acts %s late",
                          columns->inputs[c - columns->state_count],
                          odl_number_label(column.delay).text);
        if (column.is_ignored)
            odl_page_fact(page, "Ignored", "%s shows no effect",
                          columns->inputs[c - columns->state_count]);
        if (column.logarithmic)
            odl_page_fact(page, "Logarithmic", "%s", columns->states[c]);
    }
}

void odl_report_facts(odl_page *page, const odl_model *model, const odl_data *data) {
    const odl_model_info described = odl_model_describe(model);
    const odl_data_info info = odl_data_describe(data);
    odl_page_fact(page, "Data", "%zu row%s in %zu series", info.rows, info.rows == 1 ? "" : "s",
                  info.series_count);
    add_form(page, model, &described);
    odl_page_fact(page, "Own solver", "%s", odl_solver_label(&described.solver).text);
    if (isfinite(described.horizon))
        odl_page_fact(page, "Horizon", "%s; the model does not predict well further ahead",
                      odl_number_label(described.horizon).text);
}
