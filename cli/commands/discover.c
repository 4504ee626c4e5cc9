#include "describe.h"
#include "describe_fit.h"
#include "equations.h"
#include "fitting.h"
#include "print.h"
#include "progress.h"
#include "report.h"

#include <math.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(odl_discovery, odl_discovery_free)

typedef struct discover_settings {
    const char *output, *equations, *report, *test;
    odl_table_options table;
    odl_discover_options discover;
} discover_settings;

#define SETTINGS discover_settings

static const odl_option file_options[] = {
    {"output", "MODEL", ODL_VALUE_PATH, AT(output), "the model file to write"},
    {"equations", "FILE", ODL_VALUE_PATH, AT(equations),
     "find a formula for each net(...) in these equations, and keep the rest"},
    {"test", "FILE", ODL_VALUE_PATH, AT(test),
     "score the finished model on this table, which decides nothing"},
    {0},
};

static void set_defaults(void *settings) {
    *(discover_settings *)settings = (discover_settings){.table = odl_table_options_defaults(),
                                                         .discover = odl_discover_defaults()};
}

static const char *percent(double share) {
    return isinf(share)   ? "blows up"
           : isnan(share) ? "-"
                          : format_text("%s%%", measured(100 * share));
}

static json_t *errors_json(odl_errors errors) {
    return json_pack("{so so}", "training_error", number_json(errors.training), "held_out_error",
                     number_json(errors.held_out));
}

static json_t *alternative_json(const odl_alternative *a) {
    json_t *made = errors_json(a->errors);
    put(made, "formulas", text_json(a->formulas));
    put(made, "equations", text_json(a->equations));
    put(made, "terms", count_json(a->terms));
    put(made, "parameters", count_json(a->parameters));
    put(made, "score", number_json(a->score));
    put(made, "chosen", json_boolean(a->is_chosen));
    put(made, "rival", json_boolean(a->is_rival));
    return made;
}

static void print_lines(const invocation *call, const char *label, const char *terms,
                        odl_errors errors, const char *text) {
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    for (char **line = lines; *line; line++)
        if (line == lines)
            print_row(call, label, "%5s  %9s  %9s  %s", terms, percent(errors.training),
                      percent(errors.held_out), *line);
        else
            print_row(call, "", "%27s  %s", "", *line);
}

static void describe_discovery(invocation *call, const odl_discovery *found) {
    const char *finding = odl_finding_names()[found->finding];
    print_row(call, "search", "%s of equations fitted to %s", counted(found->fitted, "set"),
              counted(found->searched_rows, "row"));
    print_row(call, "", "%5s  %9s  %9s", "terms", "training", "held out");
    json_t *list = json_array();
    for (size_t k = 0; k < found->alternative_count; k++) {
        const odl_alternative *a = &found->alternatives[k];
        const char *choice = found->finding == ODL_NOT_FOUND ? "best" : "chosen";
        print_lines(call,
                    a->is_chosen  ? choice
                    : a->is_rival ? "rival"
                                  : "",
                    format_text("%zu", a->terms), a->errors, a->formulas);
        (void)json_array_append_new(list, alternative_json(a));
    }
    print_lines(call, "", "", found->network, "the network");
    if (found->finding != ODL_NOT_FOUND)
        print_row(call, "finding", "%c%s. %s", g_ascii_toupper(*finding), finding + 1,
                  found->assessment);
    put(call->result, "finding", json_string(finding));
    put(call->result, "assessment", text_json(found->assessment));
    put(call->result, "alternatives", list);
    put(call->result, "network", errors_json(found->network));
    put(call->result, "equations_fitted", count_json(found->fitted));
    put(call->result, "searched_rows", count_json(found->searched_rows));
    put(call->result, "held_out_rows", count_json(found->held_out_rows));
}

static odl_status draw(invocation *call, const discover_settings *given, const odl_model *model,
                       const odl_data *data, const odl_discovery *found, odl_error *error) {
    const odl_report_options options = report_options_for(call);
    g_autoptr(odl_report) report = NULL;
    TRY(odl_report_discovery(model, data, found, &options, &report, error));
    return write_report(call, report, given->report, model ? given->output : NULL, error);
}

static odl_status search(invocation *call, const odl_table *table, discover_settings *given,
                         odl_error *error) {
    const odl_data *data = odl_table_data(table);
    g_autoptr(odl_model) model = NULL;
    g_autoptr(odl_discovery) found = NULL;
    given->discover.monitor = start_progress(call);
    const odl_status status = odl_discover(data, &given->discover, &model, &found, error);
    end_progress();
    if (status == ODL_CANCELLED)
        return FAIL(error, status, "stopped before there was a model to save");
    TRY(status);
    describe_discovery(call, found);
    if (model) {
        const char *saved_to = NULL;
        const odl_model_info info = odl_model_describe(model);
        TRY(save_fitted_model(model, given->output, &saved_to, error));
        describe_model(call, model);
        TRY(describe_estimates(call, model, error));
        TRY(describe_summary(call, table, &found->fit, error));
        describe_quality(call, &info);
        describe_output(call, saved_to);
    }
    if (given->report)
        TRY(draw(call, given, model, data, found, error));
    return model ? ODL_OK : FAIL(error, ODL_ERROR_FIT, "found no equations. %s", found->assessment);
}

static odl_status read_tables(invocation *call, const discover_settings *given,
                              odl_table_options reading, odl_table **table, odl_table **test,
                              odl_error *error) {
    const odl_status status =
        odl_table_read(call->operands, call->operand_count, &reading, table, error);
    if (status == ODL_CANCELLED)
        return FAIL(error, status, "reached the time limit while reading the data");
    TRY(status);
    TRY(odl_option_store_convert(call->store, odl_table_data(*table), ODL_UNIT_UNKNOWN, error));
    return read_test_table(call, given->table, given->test, 0, 0, *table, test, error);
}

static odl_status run(invocation *call, void *settings, odl_error *error) {
    discover_settings *given = settings;
    odl_discover_options *options = &given->discover;
    odl_table_options reading = given->table;
    options->threads = call->threads;
    TRY(claim_model_output(call, given->output, given->equations, error));
    TRY(claim_report(call, given->report, given->output, given->equations, error));
    if (given->test && given->report)
        TRY(odl_output_check(given->report, &given->test, 1, error));
    g_autoptr(odl_equations) equations = NULL;
    odl_fit_options described = {.hold = options->hold};
    TRY(load_equations(given->equations, &equations, &reading, &described, error));
    options->equations = equations;
    if (options->time_limit > 0)
        limit_time(options->time_limit);
    g_autoptr(odl_table) table = NULL;
    g_autoptr(odl_table) test = NULL;
    TRY(read_tables(call, given, reading, &table, &test, error));
    options->test = test ? odl_table_data(test) : NULL;
    describe_table(call, table, &described);
    return search(call, table, given, error);
}

const command discover_command = {
    .name = "discover",
    .summary = "find formulas for the slopes of time series",
    .usage = (const char *const[]){"DATA... -o MODEL", "DATA... --equations FILE -o MODEL", NULL},
    .description =
        "Finds a formula for the slope of each state, in the states and the inputs, or for each "
        "net(...) in a file of equations. A network is fitted first, and proposes terms; they are "
        "then judged by their runs against the data. It lists a few sets of equations from simple "
        "to accurate, and saves the likeliest as a model like that of fit --equations. Where none "
        "comes near the network, it says so, saves nothing, and ends with status 1. Ctrl-C saves "
        "the best so far.",
    .examples =
        (const char *const[]){"swing.csv -o swing.safetensors",
                              "runs.csv --inputs u --terms 'u*exp(-k/T)' -o runs.safetensors",
                              "prey.csv --equations prey.ode -o prey.safetensors", NULL},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .groups = (const option_use[]){{"Files", .options = file_options},
                                   {"", REPORT_OPTION},
                                   {"Columns", FILLS(ODL_COLUMN_OPTIONS, table.columns)},
                                   {"", FILLS(ODL_HOLD_OPTIONS, discover.hold)},
                                   {"Reading tables", FILLS(ODL_FILE_OPTIONS, table)},
                                   {"Search", FILLS(ODL_DISCOVER_OPTIONS, discover)},
                                   {0}},
    .settings_size = sizeof(discover_settings),
    .set_defaults = set_defaults,
    .run = run,
};
