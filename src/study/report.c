/* report.html: the verdict, a heat map for each test, and a table of the solvers. */
#include "base/error.h"
#include "base/numbers.h"
#include "data/data.h"
#include "report/page.h"
#include "study/grid.h"

#include <glib.h>
#include <inttypes.h>

static void add_verdict(odl_page *page, const odl_study *study) {
    bool all_sound = true;
    for (size_t job = 0; job < study->info.cells; job++) {
        const odl_study_fit fit = odl_study_fit_at(study, job);
        all_sound &= fit.verdict == ODL_INDEPENDENT && fit.has_skill;
    }
    g_autofree char *details = g_strjoinv(" ", study->findings + 1);
    odl_page_verdict(page, all_sound ? ODL_GOOD : ODL_BAD, study->findings[0], "%s", details);
}

static void describe_test(odl_page *page, const odl_study_test *test) {
    g_autofree char *runs =
        test->horizon > 0 ? odl_words("Runs that restart from the data every %g", test->horizon)
                          : odl_words("Free runs");
    g_autofree char *steps =
        test->step > 0 ? odl_words(", with every fixed step set to %.4g", test->step) : NULL;
    odl_page_paragraph(page, "%s over %zu rows in %zu series%s.", runs, test->data->info.rows,
                       test->data->info.series_count, steps ? steps : "");
}

static odl_status add_test(odl_page *page, const odl_study *study, size_t test, odl_error *error) {
    const size_t rows = study->info.row_count, count = study->info.solver_count;
    ODL_SCOPED_ARENA(arena);
    odl_heat_cell *cells = ODL_NEW(&arena, odl_heat_cell, (rows * count));
    if (!cells)
        return ODL_OUT_OF_MEMORY(error);
    /* Stable entries set the colours, or one runaway would make all the others look alike. */
    double low = NAN, high = NAN;
    bool any_marked = false;
    for (size_t k = 0; k < rows * count; k++) {
        const odl_study_entry entry = odl_study_entry_at(study, test, k / count, k % count);
        cells[k] = (odl_heat_cell){.value = entry.mean,
                                   .spread = entry.std,
                                   .text = isnan(entry.mean) ? "failed" : NULL,
                                   .marked = entry.unstable > 0 || entry.failed > 0};
        any_marked |= cells[k].marked;
        low = fmin(low, entry.mean);
        high = entry.unstable > 0 ? high : fmax(high, entry.mean);
    }
    const odl_heat_map map = {.row_name = "trained with",
                              .column_name = "predicted with",
                              .value_name = "mean absolute error",
                              .rows = rows,
                              .columns = count,
                              .row_labels = study->info.row_labels,
                              .column_labels = study->info.labels,
                              .cells = cells,
                              .low = low < high ? low : 0,
                              .high = low < high ? high : 0};
    g_autofree char *caption = odl_words(
        "%s On a diagonal, each model predicts with the method that trained it.%s",
        study->info.seeds > 1 ? "Mean ± standard deviation over the seeds." : "One seed.",
        any_marked ? " A frame marks a run that was unstable, straying by over three times the "
                     "data's range, or that failed and is left out."
                   : "");
    odl_page_section(page, "Test: %s", study->info.tests[test].name);
    describe_test(page, &study->info.tests[test]);
    odl_page_heat_map(page, &map, caption);
    return ODL_OK;
}

static void add_solver_row(odl_page *page, const odl_study *study, size_t row) {
    const size_t seeds = study->info.seeds, solver = odl_study_solver_of_row(study, row);
    size_t models = 0, dependent = 0;
    double gap = NAN;
    bool by_adjoint = false;
    for (size_t job = row * seeds; job < (row + 1) * seeds; job++) {
        const odl_study_fit fit = odl_study_fit_at(study, job);
        by_adjoint = fit.gradient == ODL_GRADIENT_ADJOINT;
        models += !fit.failure;
        dependent += fit.verdict == ODL_DEPENDENT;
        gap = fmax(gap, fit.gap / fit.tolerance);
    }
    char text[128];
    odl_page_cell(page, "%s%s",
                  odl_solver_describe(&study->info.solvers[solver], text, sizeof text),
                  by_adjoint ? ", adjoint" : "");
    odl_page_number_cell(page, odl_study_entry_at(study, 0, row, solver).median);
    odl_page_cell(page, "%zu of %zu", dependent, models);
    odl_page_number_cell(page, gap);
}

static void add_solvers(odl_page *page, const odl_study *study) {
    odl_page_section(page, "Models");
    odl_page_table(page, (const char *const[]){"trained with", "median error with its own solver",
                                               "depend on it", "largest gap / tolerance", NULL});
    for (size_t row = 0; row < study->info.row_count; row++)
        add_solver_row(page, study, row);
    odl_page_caption(page,
                     "Errors are those of %s. The gap lies between a model's runs with its own "
                     "solver and with a converged one. Past its tolerance, the model depends on "
                     "its solver.",
                     study->info.tests[0].name);
    for (size_t job = 0; job < study->info.cells; job++) {
        const odl_study_fit fit = odl_study_fit_at(study, job);
        if (fit.failure || !fit.has_skill)
            odl_page_paragraph(page, "%s, seed %" PRIu64 ": %s.", study->info.row_labels[fit.row],
                               fit.seed, fit.failure ? fit.failure : "the model has no skill");
    }
}

odl_status odl_study_write_report(const odl_study *study, const char *path, odl_error *error) {
    const odl_study_info *info = &study->info;
    if (!study->findings)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "only a finished study has a report");
    g_autofree char *subtitle = odl_words(
        "Solvers: %zu. Seeds: %zu. Training data: %zu rows in %zu series.", info->solver_count,
        info->seeds, study->data->info.rows, study->data->info.series_count);
    ODL_SCOPED_PAGE(page);
    odl_page_begin(&page, info->title, subtitle);
    add_verdict(&page, study);
    for (size_t test = 0; test < info->test_count; test++)
        ODL_TRY(add_test(&page, study, test, error));
    add_solvers(&page, study);
    return odl_page_write(&page, path, error);
}
