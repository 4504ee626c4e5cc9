/* results.csv: one row for each run. */
#include "base/error.h"
#include "base/numbers.h"
#include "base/output.h"
#include "data/data.h"
#include "data/text.h"
#include "study/record.h"

#include <glib.h>
#include <inttypes.h>

/* Each add_... starts with the comma that parts its cell from the one before. */

/* An apostrophe keeps a spreadsheet from running the text as a formula. */
static void append_text(GString *csv, const char *text) {
    g_autofree char *clean = odl_text_clean(text);
    g_autoptr(GString) cell = g_string_new(odl_text_is_formula(clean) ? "'" : "");
    g_string_replace(g_string_append(cell, clean), "\"", "\"\"", 0);
    g_string_append_printf(csv, strpbrk(clean, "\",;|#") ? "\"%s\"" : "%s", cell->str);
}

static void add_text(GString *csv, const char *text) {
    append_text(g_string_append_c(csv, ','), text);
}

static void add_number(GString *csv, const char *format, double value) {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(csv, ",%s",
                           isnan(value) ? "" : g_ascii_formatd(text, sizeof text, format, value));
}

static void add_settings(GString *csv, odl_solver solver) {
    const double settings[] = {solver.step, solver.rtol, solver.atol};
    for (size_t k = 0; k < ODL_COUNT(settings); k++)
        add_number(csv, "%.15g", settings[k] > 0 ? settings[k] : NAN);
}

static void add_header(GString *csv, const odl_columns *columns) {
    g_string_append(csv, "test,train_method,predict_method,seed,error,status,"
                         "train_step,train_rtol,train_atol,predict_step,predict_rtol,predict_atol,"
                         "gradient,has_skill,verdict,gap,fit_seed,model");
    for (size_t i = 0; i < columns->state_count; i++) {
        g_autofree char *name = g_strconcat("error_", columns->states[i], NULL);
        add_text(csv, name);
    }
    g_string_append(csv, ",message\n");
}

static void add_row(GString *csv, const odl_study *study, size_t test, size_t job,
                    size_t predictor) {
    const odl_study_fit fit = odl_study_fit_at(study, job);
    const odl_study_outcome run = odl_study_outcome_at(study, job, test, predictor);
    g_autofree char *model = odl_study_model_name(study, job);
    append_text(csv, study->info.tests[test].name);
    add_text(csv, study->methods[fit.solver]);
    add_text(csv, study->methods[predictor]);
    g_string_append_printf(csv, ",%" PRIu64, fit.seed);
    add_number(csv, "%.17g", run.error);
    add_text(csv, fit.failure    ? "fit_failed"
                  : run.failure  ? "run_failed"
                  : run.unstable ? "unstable"
                                 : "ok");
    add_settings(csv, study->info.solvers[fit.solver]);
    add_settings(csv, odl_study_predictor(study, test, predictor));
    add_text(csv, odl_gradient_names()[fit.gradient]);
    add_text(csv, fit.failure ? "" : fit.has_skill ? "true" : "false");
    add_text(csv, fit.failure ? "" : odl_verdict_names()[fit.verdict]);
    add_number(csv, "%.17g", fit.gap);
    g_string_append_printf(csv, ",%" PRIu64, odl_study_fit_seed_of(study, job));
    add_text(csv, fit.failure ? "" : model);
    for (size_t i = 0; i < study->data->info.columns.state_count; i++) {
        const json_t *value = json_array_get(run.errors, i);
        add_number(csv, "%.17g", json_is_number(value) ? json_number_value(value) : NAN);
    }
    add_text(csv, run.failure ? run.failure : "");
    g_string_append_c(csv, '\n');
}

odl_status odl_study_write_results(const odl_study *study, const char *path, odl_error *error) {
    g_autoptr(GString) csv = g_string_new(NULL);
    add_header(csv, &study->data->info.columns);
    for (size_t test = 0; test < study->info.test_count; test++)
        for (size_t job = 0; job < study->info.cells; job++)
            for (size_t predictor = 0; predictor < study->info.solver_count; predictor++)
                add_row(csv, study, test, job, predictor);
    return odl_output_write(path, csv->str, csv->len, error);
}
