#include "describe_study.h"

#include "describe.h"
#include "print.h"

#include <inttypes.h>

static json_t *entry_json(const odl_study_entry *entry, const char *trained,
                          const char *predicted) {
    return json_pack("{ss ss so so so so so}", "train", trained, "predict", predicted, "mean",
                     number_json(entry->mean), "std", number_json(entry->std), "median",
                     number_json(entry->median), "unstable", count_json(entry->unstable), "failed",
                     count_json(entry->failed));
}

/* Sets *marked if an entry has a mark. */
static json_t *describe_test(const invocation *call, const odl_study *study, size_t test,
                             bool *marked) {
    const odl_study_info info = odl_study_describe(study);
    const size_t width = info.solver_count + 1, height = info.row_count + 1;
    const char **cells = keep(g_new(const char *, (height * width)));
    json_t *entries = json_array();
    cells[0] = "train \\ predict";
    for (size_t column = 0; column < info.solver_count; column++)
        cells[column + 1] = info.labels[column];
    for (size_t row = 0; row < info.row_count; row++) {
        cells[(row + 1) * width] = info.row_labels[row];
        for (size_t column = 0; column < info.solver_count; column++) {
            const odl_study_entry entry = odl_study_entry_at(study, test, row, column);
            cells[(row + 1) * width + column + 1] = format_text("%s", entry.text);
            *marked |= entry.unstable > 0 || entry.failed > 0;
            (void)json_array_append_new(
                entries, entry_json(&entry, info.row_labels[row], info.labels[column]));
        }
    }
    print_result(call, "%s", "");
    print_result(call, "%s: mean absolute error%s", info.tests[test].name,
                 info.seeds > 1 ? format_text(", mean ± std over %zu seeds", info.seeds) : "");
    print_table(call, cells, height, width);
    return json_pack("{so so}", "name", text_json(info.tests[test].name), "entries", entries);
}

static size_t describe_fits(invocation *call, const odl_study *study) {
    const odl_study_info info = odl_study_describe(study);
    json_t *fits = json_array();
    size_t models = 0;
    for (size_t job = 0; job < info.cells; job++) {
        const odl_study_fit fit = odl_study_fit_at(study, job);
        const char *label = info.row_labels[fit.row];
        models += !fit.failure;
        if (fit.failure || !fit.has_skill)
            print_message("warning: %s, seed %" PRIu64 ": %s", label, fit.seed,
                          fit.failure ? fit.failure
                                      : "the model has no skill; its errors are kept");
        (void)json_array_append_new(
            fits, json_pack("{ss so so so sb ss so so}", "train", label, "solver",
                            solver_json(&info.solvers[fit.solver]), "seed", count_json(fit.seed),
                            "failure", text_json(fit.failure), "has_skill", fit.has_skill,
                            "verdict", odl_verdict_names()[fit.verdict], "gap",
                            number_json(fit.gap), "tolerance", number_json(fit.tolerance)));
    }
    put(call->result, "fits", fits);
    return models;
}

size_t describe_study(invocation *call, const odl_study *study) {
    const odl_study_info info = odl_study_describe(study);
    json_t *tests = json_array();
    bool marked = false;
    for (size_t test = 0; test < info.test_count; test++)
        (void)json_array_append_new(tests, describe_test(call, study, test, &marked));
    put(call->result, "tests", tests);
    if (marked)
        print_result(call, "%s", odl_study_legend());
    print_result(call, "%s", "");
    const char *const *findings = odl_study_findings(study);
    for (size_t k = 0; findings[k]; k++)
        print_result(call, "%s", findings[k]);
    put(call->result, "findings", names_json(findings, g_strv_length((char **)findings)));
    return describe_fits(call, study);
}
