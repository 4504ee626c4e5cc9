#include "describe.h"
#include "equations.h"
#include "print.h"
#include "progress.h"
#include "report.h"
#include "run.h"

#include <math.h>

typedef struct repair_settings {
    run_settings run;
    const char *output, *report;
    odl_repair_options repair;
} repair_settings;

#define SETTINGS repair_settings

static const odl_option file_options[] = {
    {"output", "NEW_MODEL", ODL_VALUE_PATH, AT(output), "the model file to write"},
    {0},
};

static json_t *side_json(const odl_repair_side *side) {
    return json_pack("{so ss so so so so}", "solver", solver_json(&side->solver), "verdict",
                     odl_verdict_names()[side->verdict], "gap", number_json(side->gap), "tolerance",
                     number_json(side->tolerance), "from_old", number_json(side->from_old),
                     "from_data", number_json(side->from_data));
}

static void describe_repair(invocation *call, const odl_repair_summary *summary,
                            odl_time_unit unit) {
    const odl_repair_side *before = &summary->before, *after = &summary->after;
    const char *const *verdicts = odl_verdict_names();
    const char *const cells[][3] = {
        {"", "before", "after"},
        {"solver", solver_text(&before->solver), solver_text(&after->solver)},
        {"verdict", verdicts[before->verdict], verdicts[after->verdict]},
        {"gap", measured(before->gap), measured(after->gap)},
        {"tolerance", measured(before->tolerance), measured(after->tolerance)},
        {"converged run, from the old model's", measured(before->from_old),
         measured(after->from_old)},
        {"converged run, from the data", measured(before->from_data), measured(after->from_data)},
    };
    print_table(call, cells[0], G_N_ELEMENTS(cells) - (isnan(before->from_data) ? 1 : 0), 3);
    if (isfinite(summary->horizon))
        print_row(call, "horizon", "runs restart every %s", duration_text(summary->horizon, unit));
    put(call->result, "horizon", number_json(summary->horizon));
    if (!summary->refitted)
        print_note(call, "the model is independent of its solver already, so its weights are kept");
    put(call->result, "before", side_json(before));
    put(call->result, "after", side_json(after));
    put(call->result, "tolerance", number_json(summary->tolerance));
    put(call->result, "refitted", json_boolean(summary->refitted));
}

static odl_status run(invocation *call, void *settings, odl_error *error) {
    repair_settings *given = settings;
    g_autoptr(odl_model) model = NULL;
    g_autoptr(odl_model) repaired = NULL;
    g_autoptr(odl_table) table = NULL;
    odl_repair_summary summary;
    TRY(claim_model_output(call, given->output, NULL, error));
    TRY(claim_report(call, given->report, given->output, NULL, error));
    TRY(load_model(call, &given->run, &model, error));
    TRY(read_data(call, &given->run, model, &table, error));
    given->repair.threads = call->threads;
    given->repair.monitor = start_progress(call);
    const odl_status status =
        odl_repair(model, odl_table_data(table), &given->repair, &repaired, &summary, error);
    end_progress();
    TRY(status);
    TRY(odl_model_save(repaired, given->output, error));
    describe_repair(call, &summary, odl_model_describe(model).columns.time_unit);
    TRY(describe_estimates(call, repaired, error));
    describe_output(call, given->output);
    if (!given->report)
        return ODL_OK;
    const odl_repair_record record = {model, odl_table_data(table), &given->repair, repaired,
                                      &summary};
    const odl_report_options options = report_options_for(call);
    g_autoptr(odl_report) report = NULL;
    TRY(odl_report_repair(&record, &options, &report, error));
    return write_report(call, report, given->report, given->output, error);
}

static void set_defaults(void *settings) {
    repair_settings *given = settings;
    set_run_defaults(&given->run);
    given->repair = odl_repair_defaults();
}

const command repair_command = {
    .name = "repair",
    .summary = "remove a model's dependence on its solver",
    .usage = (const char *const[]){"MODEL DATA... -o NEW_MODEL", NULL},
    .description =
        "Refits the network, under an accurate solver, to the steps that the old model takes from "
        "DATA's start states and inputs. The new model predicts as the old one did, under any "
        "accurate solver, and has the same layers and precision. Of equations it corrects the "
        "parameters. DATA's states may be empty after "
        "the first row of each series. Errors are RMS, in units of each state's spread.",
    .examples = (const char *const[]){"euler.safetensors starts.csv -o repaired.safetensors", NULL},
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .groups =
        (const option_use[]){{"Repair", .options = file_options},
                             {"", FILLS(ODL_REPAIR_OPTIONS, repair)},
                             {"", REPORT_OPTION},
                             {model_columns_title, FILLS(ODL_COLUMN_OPTIONS, run.table.columns)},
                             {"", FILLS(ODL_HOLD_OPTIONS, run.hold)},
                             {"Reading tables", FILLS(ODL_FILE_OPTIONS, run.table)},
                             {0}},
    .settings_size = sizeof(repair_settings),
    .set_defaults = set_defaults,
    .run = run,
};
