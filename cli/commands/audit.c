#include "describe.h"
#include "print.h"
#include "progress.h"
#include "report.h"
#include "run.h"

#include <math.h>

typedef struct audit_settings {
    run_settings run;
    odl_audit_options audit;
    const char *report;
} audit_settings;

#define SETTINGS audit_settings

enum { TABLE_WIDTH = 6, MOST_LISTED_OUTPUTS = 12 };

static json_t *trial_json(const odl_trial *trial, bool has_data) {
    json_t *object = solver_json(&trial->solver);
    put(object, "status", json_string(odl_trial_status_names()[trial->status]));
    put(object, "error", number_json(has_data ? trial->from_data : trial->from_reference));
    put(object, "from_data", number_json(trial->from_data));
    put(object, "from_reference", number_json(trial->from_reference));
    put(object, "from_own", number_json(trial->from_own));
    put(object, "cost", number_json(trial->cost));
    return object;
}

static void describe_trials(invocation *call, const char *key, const odl_audit *audit,
                            const odl_trial *trials, size_t count) {
    g_autoptr(GArray) table = g_array_new(false, false, sizeof(const char *[TABLE_WIDTH]));
    const char *head[TABLE_WIDTH] = {"solver",         "status",    "from own",
                                     "from reference", "from data", "evaluations"};
    g_array_append_vals(table, head, 1);
    json_t *list = json_array();
    for (const odl_trial *trial = trials; trial < trials + count; trial++) {
        const char *row[TABLE_WIDTH] = {
            solver_text(&trial->solver),
            odl_trial_status_names()[trial->status],
            measured(trial->from_own),
            measured(trial->from_reference),
            measured(trial->from_data),
            isnan(trial->cost) ? "-" : format_text("%.0f", trial->cost)};
        g_array_append_vals(table, row, 1);
        json_array_append_new(list, trial_json(trial, audit->has_data));
    }
    put(call->result, key, list);
    if (count > 0 && !call->quiet) {
        print_result(call, "%s", "");
        print_table(call, &g_array_index(table, const char *, 0), table->len, TABLE_WIDTH);
    }
}

static void describe_spectrum(invocation *call, const odl_spectrum *spectrum) {
    json_t *modes = json_array();
    double largest = 0;
    for (size_t m = 0; m < spectrum->mode_count; m++) {
        const odl_mode *mode = &spectrum->modes[m];
        largest = fmax(largest, hypot(mode->z.re, mode->z.im));
        json_array_append_new(modes, json_pack("{so so so sb}", "re", number_json(mode->z.re), "im",
                                               number_json(mode->z.im), "growth",
                                               number_json(mode->growth), "inside", mode->inside));
    }
    put(call->result, "spectrum",
        json_pack("{so so so}", "step", number_json(spectrum->step), "unstable",
                  count_json(spectrum->unstable_count), "modes", modes));
    if (spectrum->mode_count > 0)
        print_row(call, "stability",
                  "step times eigenvalue reaches %.2g in size; %zu of %zu lie outside the method's "
                  "region although they decay",
                  largest, spectrum->unstable_count, spectrum->mode_count);
}

static void describe_outputs(invocation *call, const odl_audit *audit) {
    json_t *outputs = json_object();
    for (size_t i = 0; i < audit->output_count; i++) {
        const odl_output_gap *output = &audit->outputs[i];
        put(outputs, output->name,
            json_pack("{so so}", "gap", number_json(output->gap), "tolerance",
                      number_json(output->tolerance)));
        if (audit->output_count > 1 && audit->output_count <= MOST_LISTED_OUTPUTS)
            print_row(call, i == 0 ? "gaps" : "", "%s: %s (tolerance %.2g)", output->name,
                      measured(output->gap), output->tolerance);
    }
    put(call->result, "outputs", outputs);
}

static void describe_verdict(invocation *call, const odl_audit *audit, odl_time_unit unit) {
    print_result(call, "%s", audit->sentence);
    if (!call->quiet)
        print_result(call, "%s", "");
    describe_outputs(call, audit);
    if (isfinite(audit->uncertainty) && !isnan(audit->reference.from_reference))
        print_row(call, "reference", "%s; %.2g from a solve at 100 times that tolerance",
                  solver_text(&audit->reference.solver), audit->uncertainty);
    if (isfinite(audit->horizon))
        print_row(call, "horizon", "runs restart every %s, as far as the model can predict",
                  duration_text(audit->horizon, unit));
    if (audit->audited_rows < audit->rows)
        print_row(call, "sample", "%zu of %zu rows", audit->audited_rows, audit->rows);
    json_t *result = call->result;
    put(result, "verdict", json_string(odl_verdict_names()[audit->verdict]));
    put(result, "sentence", json_string(audit->sentence));
    put(result, "gap", number_json(audit->gap));
    put(result, "tolerance", number_json(audit->tolerance));
    put(result, "horizon", number_json(audit->horizon));
    put(result, "rows", count_json(audit->rows));
    put(result, "audited_rows", count_json(audit->audited_rows));
    put(result, "own", trial_json(&audit->own, audit->has_data));
    json_t *reference = trial_json(&audit->reference, audit->has_data);
    put(reference, "uncertainty", number_json(audit->uncertainty));
    put(reference, "converged", json_boolean(audit->converged));
    put(result, "reference", reference);
}

static void describe_shifts(invocation *call, const odl_audit *audit) {
    enum { WIDTH = 4 };
    if (audit->estimate_count == 0)
        return;
    g_autoptr(GArray) table = g_array_new(false, false, sizeof(const char *[WIDTH]));
    const char *head[WIDTH] = {"estimate", "as fitted", "converged", "shift in standard errors"};
    g_array_append_vals(table, head, 1);
    json_t *by_name = json_object();
    for (size_t k = 0; k < audit->estimate_count; k++) {
        const odl_audit_estimate *e = &audit->estimates[k];
        const char *row[WIDTH] = {e->name, format_text("%.6g", e->value),
                                  isnan(e->converged) ? "-" : format_text("%.6g", e->converged),
                                  measured(e->shift)};
        g_array_append_vals(table, row, 1);
        put(by_name, e->name,
            json_pack("{so so so}", "value", number_json(e->value), "converged",
                      number_json(e->converged), "shift", number_json(e->shift)));
    }
    put(call->result, "estimates", by_name);
    if (!call->quiet) {
        print_result(call, "%s", "");
        print_table(call, &g_array_index(table, const char *, 0), table->len, WIDTH);
    }
}

static void describe_audit(invocation *call, const odl_audit *audit, odl_time_unit unit) {
    describe_verdict(call, audit, unit);
    if (audit->method_count > 0) {
        describe_spectrum(call, &audit->spectrum);
        put(call->result, "cheapest", trial_json(&audit->cheapest, audit->has_data));
    }
    if (audit->method_count > 0 && audit->verdict == ODL_INDEPENDENT)
        print_row(call, "cheapest", "%s, at %.2g times the cost of the model's own solver",
                  solver_text(&audit->cheapest.solver), audit->cheapest.cost / audit->own.cost);
    describe_shifts(call, audit);
    describe_trials(call, "methods", audit, audit->methods, audit->method_count);
    describe_trials(call, "steps", audit, audit->steps, audit->step_count);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(odl_audit, odl_audit_free)

static odl_status run(invocation *call, void *settings, odl_error *error) {
    audit_settings *given = settings;
    g_autoptr(odl_model) model = NULL;
    g_autoptr(odl_table) table = NULL;
    g_autoptr(odl_audit) audit = NULL;
    TRY(claim_report(call, given->report, NULL, NULL, error));
    TRY(load_model(call, &given->run, &model, error));
    TRY(read_data(call, &given->run, model, &table, error));
    given->audit.threads = call->threads;
    given->audit.monitor = start_progress(call);
    const odl_status status =
        odl_audit_model(model, odl_table_data(table), &given->audit, &audit, error);
    end_progress();
    TRY(status);
    describe_audit(call, audit, odl_model_describe(model).columns.time_unit);
    if (given->report) {
        const odl_report_options options = report_options_for(call);
        g_autoptr(odl_report) report = NULL;
        TRY(odl_report_audit(audit, model, odl_table_data(table), &given->audit, &options, &report,
                             error));
        TRY(write_report(call, report, given->report, NULL, error));
    }
    if (audit->verdict == ODL_DEPENDENT)
        return FAIL(error, ODL_ERROR_LOCKED, "the model depends on its solver");
    return ODL_OK;
}

static void set_defaults(void *settings) {
    audit_settings *given = settings;
    set_run_defaults(&given->run);
    given->audit = odl_audit_defaults();
}

const command audit_command = {
    .name = "audit",
    .summary = "find out whether a model depends on its solver",
    .usage = (const char *const[]){"MODEL DATA...", NULL},
    .description =
        "Runs the model from DATA's start states, under its own solver and under a converged one, "
        "and exits with status 3 if the two differ in any output by more than its tolerance. It "
        "also tries every "
        "method and other steps, checks stability, and finds the cheapest solver that will do. "
        "Errors are RMS, in units of each state's spread. DATA's states may be empty after the "
        "first row of each series.",
    .examples =
        (const char *const[]){"spiral.safetensors spiral.csv",
                              "spiral.safetensors spiral.csv --tolerance 1e-3 --json", NULL},
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .groups =
        (const option_use[]){{"Audit", FILLS(ODL_AUDIT_OPTIONS, audit)},
                             {"", REPORT_OPTION},
                             {model_columns_title, FILLS(ODL_COLUMN_OPTIONS, run.table.columns)},
                             {"", FILLS(ODL_HOLD_OPTIONS, run.hold)},
                             {"Reading tables", FILLS(ODL_FILE_OPTIONS, run.table)},
                             {0}},
    .settings_size = sizeof(audit_settings),
    .set_defaults = set_defaults,
    .run = run,
};
