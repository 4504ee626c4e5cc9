#include "describe.h"
#include "print.h"
#include "run.h"

#include <math.h>

typedef struct export_settings {
    run_settings run;
    const char *output;
    odl_export_options export;
} export_settings;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(odl_export_summary, odl_export_summary_free)

#define SETTINGS export_settings

static const odl_option options[] = {
    {"format", "FORMAT", ODL_VALUE_CHOICE, AT(export.format), "what to write; required",
     .choices = odl_export_format_names},
    {"output", "PATH", ODL_VALUE_PATH, AT(output), "the file to write; C has a header beside it"},
    {0},
};

static void set_defaults(void *settings) {
    set_run_defaults(settings);
    ((export_settings *)settings)->export = odl_export_defaults();
}

static odl_status check_usage(const invocation *call, odl_export_format format, odl_error *error) {
    if (!was_given(call, "format"))
        return WRONG_USAGE(error, "choose --format %s", join_choices(odl_export_format_names()));
    if (format == ODL_EXPORT_TORCH || format == ODL_EXPORT_CASADI)
        TRY(refuse_option(call, "name", "is for --format c and fmu", error));
    if (format != ODL_EXPORT_FMU)
        TRY(refuse_option(call, "compiler", "is for --format fmu", error));
    if (call->operand_count > 1)
        return ODL_OK;
    const char *reason = "needs a data file";
    TRY(refuse_option(call, "warmup", reason, error));
    TRY(refuse_options(call, odl_options(ODL_COLUMN_OPTIONS), reason, error));
    return refuse_options(call, odl_options(ODL_FILE_OPTIONS), reason, error);
}

static json_t *odeint_json(const odl_odeint *odeint) {
    if (!odeint->method)
        return json_null();
    if (!odeint->exact)
        return json_pack("{ss sf sf}", "method", odeint->method, "rtol", odeint->rtol, "atol",
                         odeint->atol);
    json_t *inner = json_pack("{sf}", "step_size", odeint->step_size);
    if (odeint->max_order > 0)
        put(inner, "max_order", json_integer(odeint->max_order));
    return json_pack("{ss so}", "method", odeint->method, "options", inner);
}

static void describe_torch(invocation *call, const odl_export_summary *summary) {
    put(call->result, "odeint", odeint_json(&summary->odeint));
    put(call->result, "exact", json_boolean(summary->odeint.exact));
    put(call->result, "python", text_json(summary->python));
    print_row(call, "to load", "field = Field(); field.load_state_dict(load_file(path)), with:");
    g_auto(GStrv) lines = g_strsplit(summary->python, "\n", -1);
    for (char **line = lines; line[0] && line[1]; line++)
        print_result(call, "%s", *line);
}

static void describe_code(invocation *call, odl_export_format format,
                          const odl_export_summary *summary) {
    put(call->result, "name", text_json(summary->name));
    put(call->result, "input_step",
        number_json(summary->input_step > 0 ? summary->input_step : NAN));
    print_row(call, "name", "%s", summary->name);
    if (summary->input_step > 0)
        print_row(call, "inputs", "sampled every %g, in the model's unit of time",
                  summary->input_step);
    if (format != ODL_EXPORT_FMU)
        return;
    put(call->result, "model_exchange", json_boolean(summary->model_exchange));
    print_row(call, "offers", "Co-Simulation%s",
              summary->model_exchange ? " and Model Exchange"
                                      : " alone; Model Exchange needs a passed audit");
}

static void describe_export(invocation *call, const export_settings *given, const odl_model *model,
                            const odl_export_summary *summary) {
    const odl_solver solver = odl_model_describe(model).solver;
    put(call->result, "format", text_json(odl_export_format_names()[given->export.format]));
    put(call->result, "solver", solver_json(&solver));
    put(call->result, "verdict", text_json(odl_verdict_names()[summary->verdict]));
    put(call->result, "remark", text_json(summary->remark));
    json_t *files = json_array();
    print_row(call, "solver", "%s", solver_text(&solver));
    print_row(call, "verdict", "%s", odl_verdict_names()[summary->verdict]);
    for (size_t k = 0; k < summary->file_count; k++) {
        json_array_append_new(files, text_json(summary->files[k]));
        print_row(call, "wrote", "%s", summary->files[k]);
    }
    put(call->result, "files", files);
    if (given->export.format == ODL_EXPORT_TORCH)
        describe_torch(call, summary);
    else if (given->export.format != ODL_EXPORT_CASADI)
        describe_code(call, given->export.format, summary);
    if (*summary->remark)
        print_message("%s", summary->remark);
}

static odl_status run(invocation *call, void *settings, odl_error *error) {
    export_settings *given = settings;
    g_autoptr(odl_model) model = NULL;
    g_autoptr(odl_table) table = NULL;
    g_autoptr(odl_export_summary) summary = NULL;
    TRY(check_usage(call, given->export.format, error));
    /* The library works out which files C goes into, and checks those. */
    if (!given->output || given->export.format != ODL_EXPORT_C)
        TRY(claim_output(call, given->output, NULL, error));
    TRY(load_model(call, &given->run, &model, error));
    if (call->operand_count > 1) {
        TRY(read_data(call, &given->run, model, &table, error));
        given->export.data = odl_table_data(table);
    }
    given->export.threads = call->threads;
    given->export.keep = call->operands;
    given->export.keep_count = call->operand_count;
    TRY(odl_export(model, given->output, &given->export, &summary, error));
    describe_export(call, given, model, summary);
    return ODL_OK;
}

const command export_command = {
    .name = "export",
    .summary = "write a model as C, as an FMU, or for PyTorch or CasADi",
    .usage = (const char *const[]){"MODEL [DATA...] --format c|fmu|torch|casadi -o PATH", NULL},
    .description =
        "Each format carries the model's solver along. c is a C99 source and header with the "
        "field, its Jacobians, a step function and a Kalman filter. fmu is an FMI 2.0 FMU with "
        "sources and a binary. "
        "torch is a state dict with the scaling folded in; the command prints the code that runs "
        "it under torchdiffeq. casadi is a Python module with the field, the outputs and the step. "
        "With DATA, a model that has no verdict is audited first, and the "
        "default start is that of the first series, hidden states included.",
    .examples = (const char *const[]){"plant.safetensors --format c -o plant.c",
                                      "plant.safetensors run.csv --format fmu -o plant.fmu", NULL},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .groups =
        (const option_use[]){{"Options", .options = options},
                             {"", FILLS(ODL_EXPORT_OPTIONS, export)},
                             {model_columns_title, FILLS(ODL_COLUMN_OPTIONS, run.table.columns)},
                             {"Reading tables", FILLS(ODL_FILE_OPTIONS, run.table)},
                             {0}},
    .settings_size = sizeof(export_settings),
    .set_defaults = set_defaults,
    .run = run,
};
