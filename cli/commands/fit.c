#include "describe.h"
#include "print.h"
#include "progress.h"
#include "report.h"

#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct fit_settings {
    const char *output, *init, *report;
    bool dry_run;
    odl_table_options table;
    odl_fit_options fit;
} fit_settings;

#define SETTINGS fit_settings

static const odl_option file_options[] = {
    {"output", "MODEL", ODL_VALUE_PATH, AT(output), "the model file to write"},
    {"init", "MODEL", ODL_VALUE_PATH, AT(init),
     "continue from this model's network, scaling, solver and columns"},
    {"dry-run", NULL, ODL_VALUE_FLAG, AT(dry_run), "print how DATA is read, and stop; needs no -o"},
    {0},
};

static void set_defaults(void *settings) {
    *(fit_settings *)settings =
        (fit_settings){.table = odl_table_options_defaults(), .fit = odl_fit_defaults()};
}

static void describe_training(invocation *call, const odl_fit_summary *summary) {
    const char *optimizer = odl_optimizer_names()[summary->optimizer];
    print_row(call, "training", "%s of %s over %s; windows of %s; weight decay %.2g",
              counted(summary->iterations, "iteration"), optimizer,
              counted(summary->candidates, "candidate"), counted(summary->window, "row"),
              summary->weight_decay);
    put(call->result, "optimizer", json_string(optimizer));
    put(call->result, "iterations", count_json(summary->iterations));
    put(call->result, "candidates", count_json(summary->candidates));
    put(call->result, "window", count_json(summary->window));
    put(call->result, "weight_decay", number_json(summary->weight_decay));
    put(call->result, "stopped", json_boolean(summary->stopped || was_interrupted()));
    put(call->result, "has_skill", json_boolean(summary->has_skill));
}

static void describe_errors(invocation *call, const odl_columns *columns,
                            const odl_fit_summary *summary) {
    for (size_t s = 0; s < columns->state_count; s++) {
        const double held_out = summary->held_out_rmse[s];
        print_row(call, s == 0 ? "RMSE" : "", "%s: %s in training%s", columns->states[s],
                  measured(summary->training_rmse[s]),
                  isnan(held_out) ? "" : format_text(", %s held out", measured(held_out)));
    }
    put(call->result, "training_rmse", by_state_json(columns, summary->training_rmse));
    put(call->result, "held_out_rmse", by_state_json(columns, summary->held_out_rmse));
}

static void describe_fit(invocation *call, const odl_model *model, const odl_fit_summary *summary,
                         const char *output) {
    const odl_model_info info = odl_model_describe(model);
    describe_model(call, &info);
    describe_training(call, summary);
    describe_errors(call, &info.columns, summary);
    describe_quality(call, &info);
    describe_output(call, output);
    if (!summary->has_skill && !isnan(summary->training_rmse[0]))
        print_message(
            "warning: the model predicts no better than the data's mean does; check "
            "that --inputs names what drives the system, and --series what tells runs apart");
}

/* Sets *saved_to, which differs from `output` if an interrupted fit finds a model there. */
static odl_status save(const odl_model *model, const char *output, const char **saved_to,
                       odl_error *error) {
    const bool unfinished = odl_model_describe(model).unfinished;
    *saved_to = unfinished && was_interrupted() ? keep(odl_unfinished_model_path(output)) : output;
    TRY(odl_model_save(model, *saved_to, error));
    if (unfinished)
        print_message(
            "%s; saved the best model so far to %s%s",
            was_interrupted() ? "interrupted" : "reached the time limit", *saved_to,
            g_str_equal(*saved_to, output) ? "" : format_text(", and left %s as it was", output));
    return ODL_OK;
}

static odl_status draw(invocation *call, const fit_settings *given, const odl_model *model,
                       const odl_data *data, const odl_fit_summary *summary, odl_error *error) {
    const odl_report_options options = report_options_for(call);
    g_autoptr(odl_report) report = NULL;
    const odl_status status = odl_report_fit(model, data, summary, &options, &report, error);
    if (status == ODL_CANCELLED)
        return FAIL(error, status,
                    "the model is saved, but there was no time for its report; odelock score "
                    "--report draws one");
    TRY(status);
    return write_report(call, report, given->report, given->output, error);
}

/* NULL unless the output is a file with a place of its own: not a pipe, a device or a stream. */
static const char *checkpoint_beside(const char *output) {
    struct stat file, stream;
    const bool is_special =
        stat(output, &file) == 0 &&
        (!S_ISREG(file.st_mode) || (fstat(STDOUT_FILENO, &stream) == 0 &&
                                    stream.st_dev == file.st_dev && stream.st_ino == file.st_ino));
    return is_special || g_str_equal(output, "-") ? NULL : format_text("%s.checkpoint", output);
}

static bool exists(const char *path) {
    return path && g_file_test(path, G_FILE_TEST_EXISTS);
}

/* Once a fit has run its course and any model is safe, there is nothing left to resume. */
static void settle_checkpoint(const char *checkpoint) {
    if (!exists(checkpoint))
        return;
    if (was_interrupted())
        print_message("kept %s; the same command with --resume goes on from there", checkpoint);
    else
        (void)unlink(checkpoint);
}

static odl_status train(invocation *call, const odl_data *data, odl_fit_options *options,
                        const fit_settings *given, odl_error *error) {
    g_autoptr(odl_model) model = NULL;
    g_autofree odl_fit_summary *summary = g_new0(odl_fit_summary, 1);
    options->monitor = start_progress(call);
    const odl_status status = odl_fit(data, options, &model, summary, error);
    end_progress();
    if (status == ODL_CANCELLED)
        return FAIL(error, status, "stopped before there was a model to save");
    if (status == ODL_ERROR_FIT)
        settle_checkpoint(options->checkpoint);
    TRY(status);
    const char *saved_to = NULL;
    TRY(save(model, given->output, &saved_to, error));
    describe_fit(call, model, summary, saved_to);
    if (summary->checkpoint_failed)
        print_message("warning: could not write %s", options->checkpoint);
    settle_checkpoint(options->checkpoint);
    return given->report ? draw(call, given, model, data, summary, error) : ODL_OK;
}

static odl_status run(invocation *call, void *settings, odl_error *error) {
    fit_settings *given = settings;
    odl_fit_options *options = &given->fit;
    odl_table_options reading = given->table;
    options->threads = call->threads;
    if (given->output || !given->dry_run)
        TRY(claim_model_output(call, given->output, given->init, error));
    TRY(claim_report(call, given->report, given->output, given->init, error));
    options->checkpoint = given->output ? checkpoint_beside(given->output) : NULL;
    if (options->resume && !options->checkpoint)
        return WRONG_USAGE(error, "--resume needs -o to name a file");
    if (options->resume && !exists(options->checkpoint))
        print_note(call, "there is no %s; starting from the beginning", options->checkpoint);

    g_autoptr(odl_model) init = NULL;
    odl_model_info earlier;
    if (given->init) {
        TRY(refuse_options(call, odl_options(ODL_NETWORK_OPTIONS),
                           "cannot change the network of --init", error));
        TRY(odl_model_load(given->init, &init, error));
        earlier = odl_model_describe(init);
        reading.model = &earlier.columns;
        options->init = init;
        if (!was_given(call, "hold"))
            options->hold = earlier.hold;
    }

    g_autoptr(odl_table) table = NULL;
    if (options->time_limit > 0)
        limit_time(options->time_limit);
    const odl_status status =
        odl_table_read(call->operands, call->operand_count, &reading, &table, error);
    if (status == ODL_CANCELLED)
        return FAIL(error, status, "reached the time limit while reading the data");
    TRY(status);
    TRY(odl_option_store_convert(call->store, odl_table_data(table), ODL_UNIT_UNKNOWN, error));
    describe_table(call, table, options->hold);
    if (given->dry_run)
        return ODL_OK;
    return train(call, odl_table_data(table), options, given, error);
}

const command fit_command = {
    .name = "fit",
    .summary = "train a model on time series",
    .usage = (const char *const[]){"DATA... -o MODEL", NULL},
    .description =
        "Fits a Neural ODE to tables of time series, and saves it with its solver locked in. DATA "
        "may be - for standard input. Time is the column called t or time, or else the first; "
        "every other numeric column is a state, unless it is named as an input. Whatever is not "
        "given is chosen from the data. Ctrl-C saves the best model so far, beside any that is "
        "there. A long fit keeps a checkpoint, from which --resume reaches the same model as an "
        "unbroken run.",
    .examples =
        (const char *const[]){"spiral.csv -o spiral.safetensors",
                              "runs.csv --series run --inputs heater -o oven.safetensors", NULL},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .groups = (const option_use[]){{"Files", .options = file_options},
                                   {"", FILLS(ODL_CHECKPOINT_OPTIONS, fit)},
                                   {"", REPORT_OPTION},
                                   {"Columns", FILLS(ODL_COLUMN_OPTIONS, table.columns)},
                                   {"", FILLS(ODL_HOLD_OPTIONS, fit.hold)},
                                   {"Reading tables", FILLS(ODL_FILE_OPTIONS, table)},
                                   {"Solver", FILLS(ODL_SOLVER_OPTIONS, fit.solver)},
                                   {"Model", FILLS(ODL_NETWORK_OPTIONS, fit)},
                                   {"", FILLS(ODL_STRUCTURE_OPTIONS, fit)},
                                   {"Training", FILLS(ODL_TRAINING_OPTIONS, fit)},
                                   {0}},
    .settings_size = sizeof(fit_settings),
    .set_defaults = set_defaults,
    .run = run,
};
