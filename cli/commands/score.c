#include "print.h"
#include "report.h"
#include "run.h"

enum { TABLE_WIDTH = 4 };

typedef struct score_settings {
    run_settings run;
    const char *report;
} score_settings;

#define SETTINGS score_settings

static void describe_scores(invocation *call, const odl_columns *columns,
                            const odl_state_score *scores) {
    g_autoptr(GArray) table = g_array_new(false, false, sizeof(const char *[TABLE_WIDTH]));
    g_array_append_vals(table, (const char *[]){"state", "RMSE", "MAE", "cells"}, 1);
    json_t *rmse = json_object(), *mae = json_object(), *cells = json_object();
    for (size_t s = 0; s < columns->state_count; s++) {
        const char *name = columns->states[s];
        const char *row[TABLE_WIDTH] = {name, measured(scores[s].rmse), measured(scores[s].mae),
                                        format_text("%zu", scores[s].cells)};
        g_array_append_vals(table, row, 1);
        put(rmse, name, number_json(scores[s].rmse));
        put(mae, name, number_json(scores[s].mae));
        put(cells, name, count_json(scores[s].cells));
    }
    print_table(call, &g_array_index(table, const char *, 0), table->len, TABLE_WIDTH);
    put(call->result, "rmse", rmse);
    put(call->result, "mae", mae);
    put(call->result, "cells", cells);
}

static odl_status run(invocation *call, void *settings, odl_error *error) {
    run_settings *given = settings;
    const char *report_path = ((score_settings *)settings)->report;
    TRY(claim_report(call, report_path, NULL, NULL, error));
    g_autoptr(odl_model) model = NULL;
    g_autoptr(odl_table) table = NULL;
    TRY(load_model(call, given, &model, error));
    TRY(read_data(call, given, model, &table, error));
    const odl_data *data = odl_table_data(table);
    const odl_columns columns = odl_data_describe(data).columns;

    g_autofree odl_state_score *scores = g_new0(odl_state_score, columns.state_count);
    odl_run_notes notes = {0};
    const odl_status status = odl_score(model, data, &given->predict, scores, &notes, error);
    TRY(report_run(call, status, &notes, &columns, data));
    describe_scores(call, &columns, scores);
    if (!report_path)
        return ODL_OK;
    const odl_report_options options = report_options_for(call);
    g_autoptr(odl_report) report = NULL;
    TRY(odl_report_score(model, data, &given->predict, &options, &report, error));
    return write_report(call, report, report_path, NULL, error);
}

const command score_command = {
    .name = "score",
    .summary = "measure a model's errors on data",
    .usage = (const char *const[]){"MODEL DATA...", NULL},
    .description = "Runs the model as predict does, and gives each state's root-mean-square and "
                   "mean absolute error over the rows after the warm-up, in the data's units. "
                   "Empty cells are left out.",
    .examples = (const char *const[]){"spiral.safetensors spiral.csv",
                                      "spiral.safetensors spiral.csv --horizon 1 --json", NULL},
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .groups = (const option_use[]){{"Files", REPORT_OPTION}, {0}},
    .shared_groups = run_groups,
    .settings_size = sizeof(score_settings),
    .set_defaults = set_run_defaults,
    .run = run,
};
