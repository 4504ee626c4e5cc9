/* What a study's records come to: statistics over the seeds, and findings in words. */
#include "base/numbers.h"
#include "study/record.h"

#include <glib.h>

const char *odl_study_legend(void) {
    return "* unstable for some seed: the run strayed by over three times the data's range. "
           "! failed for some seed, which is left out.";
}

static void spell(odl_study_entry *entry) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%.3g", entry->mean);
    if (!isnan(entry->std))
        g_string_append_printf(text, " ± %.2g", entry->std);
    g_string_append_printf(text, "%s%s", entry->unstable ? "*" : "", entry->failed ? "!" : "");
    g_strlcpy(entry->text, isnan(entry->mean) ? "failed" : text->str, sizeof entry->text);
}

/* Of errors [count > 0], which it sorts. */
static void take_statistics(double *errors, size_t count, odl_study_entry *entry) {
    double mean = 0, deviations = 0;
    for (size_t k = 0; k < count; k++)
        mean += errors[k] / (double)count;
    for (size_t k = 0; k < count; k++)
        deviations = hypot(deviations, errors[k] - mean); /* their squares may overflow */
    odl_quantile(errors, count, 0.5);
    entry->mean = mean;
    entry->median = errors[(count - 1) / 2] / 2 + errors[count / 2] / 2;
    entry->std = count > 1 ? deviations / sqrt((double)(count - 1)) : NAN;
}

odl_study_entry odl_study_entry_at(const odl_study *study, size_t test, size_t row,
                                   size_t predicted_with) {
    const size_t seeds = study->info.seeds;
    odl_study_entry entry = {.mean = NAN, .median = NAN, .std = NAN};
    double *errors = g_new(double, seeds);
    size_t count = 0;
    for (size_t job = row * seeds; job < (row + 1) * seeds; job++) {
        const odl_study_outcome run = odl_study_outcome_at(study, job, test, predicted_with);
        entry.unstable += run.unstable;
        if (!isnan(run.error))
            errors[count++] = run.error;
    }
    entry.failed = seeds - count;
    if (count > 0)
        take_statistics(errors, count, &entry);
    g_free(errors);
    spell(&entry);
    return entry;
}

static void list_label(GString *list, const char *label) {
    g_string_append_printf(list, "%s%s", list->len > 0 ? ", " : "", label);
}

/* By each fit's own audit, which a study of coarse solvers alone could not replace. */
static char *find_verdict(const odl_study *study) {
    size_t audited = 0, dependent = 0;
    for (size_t job = 0; job < study->info.cells; job++) {
        const odl_verdict verdict = odl_study_fit_at(study, job).verdict;
        audited += verdict != ODL_UNAUDITED;
        dependent += verdict == ODL_DEPENDENT;
    }
    if (audited == 0)
        return g_strdup("No fit gave a usable model.");
    if (dependent == 0)
        return g_strdup("No model depends on its solver.");
    return g_strdup_printf("%zu of %zu models %s solver.", dependent, audited,
                           dependent == 1 ? "depends on its" : "depend on their");
}

static char *find_culprits(const odl_study *study) {
    g_autoptr(GString) solvers = g_string_new(NULL);
    for (size_t job = 0, listed = SIZE_MAX; job < study->info.cells; job++) {
        const odl_study_fit fit = odl_study_fit_at(study, job);
        if (fit.verdict == ODL_DEPENDENT && fit.row != listed) {
            list_label(solvers, study->info.row_labels[fit.row]);
            listed = fit.row;
        }
    }
    return solvers->len > 0
               ? g_strdup_printf("Dependent models were trained with %s.", solvers->str)
               : NULL;
}

static bool is_clean(const odl_study_entry *entry) {
    return entry->unstable == 0 && entry->failed == 0;
}

/* Instability is the fault of the method that predicts, so such entries do not count. */
static char *find_worst_swap(const odl_study *study) {
    const odl_study_info *info = &study->info;
    char *finding = NULL;
    double worst = 1.01; /* a smaller change does not show in three digits */
    for (size_t trained = 0; trained < info->row_count; trained++) {
        const odl_study_entry own =
            odl_study_entry_at(study, 0, trained, odl_study_solver_of_row(study, trained));
        for (size_t other = 0; is_clean(&own) && other < info->solver_count; other++) {
            const odl_study_entry swapped = odl_study_entry_at(study, 0, trained, other);
            if (!is_clean(&swapped) || !(swapped.mean > worst * own.mean))
                continue;
            worst = swapped.mean / own.mean;
            g_free(finding);
            finding = g_strdup_printf(
                "On %s, the worst stable change of solver takes the error from %.3g to %.3g: "
                "training with %s and predicting with %s.",
                info->tests[0].name, own.mean, swapped.mean, info->row_labels[trained],
                info->labels[other]);
        }
    }
    return finding;
}

static char *find_cost_of_adjoint(const odl_study *study) {
    const odl_study_info *info = &study->info;
    g_autoptr(GString) ratios = g_string_new(NULL);
    for (size_t row = info->solver_count; row < info->row_count; row++) {
        const size_t solver = odl_study_solver_of_row(study, row);
        const double ratio = odl_study_entry_at(study, 0, row, solver).mean /
                             odl_study_entry_at(study, 0, solver, solver).mean;
        if (isfinite(ratio))
            g_string_append_printf(ratios, "%s%.3g with %s", ratios->len > 0 ? ", " : "", ratio,
                                   info->labels[solver]);
    }
    return ratios->len > 0
               ? g_strdup_printf("On %s, the adjoint's error over the exact gradient's is %s.",
                                 info->tests[0].name, ratios->str)
               : NULL;
}

static char *find_instability(const odl_study *study) {
    const odl_study_info *info = &study->info;
    g_autoptr(GString) solvers = g_string_new(NULL);
    for (size_t predictor = 0; predictor < info->solver_count; predictor++) {
        size_t unstable = 0;
        for (size_t k = 0; k < info->test_count * info->cells; k++)
            unstable +=
                odl_study_outcome_at(study, k % info->cells, k / info->cells, predictor).unstable;
        if (unstable == 0)
            continue;
        list_label(solvers, info->labels[predictor]);
        g_string_append_printf(solvers, " (%zu of %zu)", unstable, info->test_count * info->cells);
    }
    return solvers->len > 0 ? g_strdup_printf("Runs were unstable with %s.", solvers->str) : NULL;
}

static char *find_poor_fits(const odl_study *study) {
    size_t failed = 0, unskilled = 0;
    for (size_t job = 0; job < study->info.cells; job++) {
        const odl_study_fit fit = odl_study_fit_at(study, job);
        failed += fit.failure != NULL;
        unskilled += !fit.failure && !fit.has_skill;
    }
    return failed + unskilled == 0
               ? NULL
               : g_strdup_printf("Fits that failed: %zu of %zu. Models without skill, which are "
                                 "kept: %zu.",
                                 failed, study->info.cells, unskilled);
}

char **odl_study_find(const odl_study *study) {
    char *const found[] = {find_verdict(study),         find_culprits(study),
                           find_poor_fits(study),       find_worst_swap(study),
                           find_cost_of_adjoint(study), find_instability(study)};
    char **findings = g_new0(char *, ODL_COUNT(found) + 1);
    for (size_t k = 0, count = 0; k < ODL_COUNT(found); k++)
        if (found[k])
            findings[count++] = found[k];
    return findings;
}

const char *const *odl_study_findings(const odl_study *study) {
    return (const char *const *)study->findings;
}
