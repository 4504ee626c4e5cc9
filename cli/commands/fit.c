#include "describe.h"
#include "describe_fit.h"
#include "equations.h"
#include "fitting.h"
#include "print.h"
#include "progress.h"
#include "report.h"

#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct fit_settings {
    const char *output, *equations, *init, *report, *test;
    size_t first_test_row, end_test_row; /* the end is 0 unless they are given */
    bool dry_run;
    odl_table_options table;
    odl_fit_options fit;
} fit_settings;

#define SETTINGS fit_settings

static const odl_option file_options[] = {
    {"output", "MODEL", ODL_VALUE_PATH, AT(output), "the model file to write"},
    EQUATIONS_OPTION,
    {"init", "MODEL", ODL_VALUE_PATH, AT(init),
     "continue from this model's network, scaling, solver and columns"},
    {"test", "FILE", ODL_VALUE_PATH, AT(test),
     "score the finished model on this table, which decides nothing"},
    {"test-rows", "A:B", ODL_VALUE_ROWS, AT(first_test_row),
     "likewise, on rows A to B - 1 of that table, or else of DATA, which is then fitted up to row "
     "A",
     .second = ODL_OPTION_FIELD(SETTINGS, end_test_row)},
    {"dry-run", NULL, ODL_VALUE_FLAG, AT(dry_run), "print how DATA is read, and stop; needs no -o"},
    {0},
};

static void set_defaults(void *settings) {
    *(fit_settings *)settings =
        (fit_settings){.table = odl_table_options_defaults(), .fit = odl_fit_defaults()};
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

/* A model without skill is not saved, but its report shows why. */
static odl_status refuse(invocation *call, const fit_settings *given, const odl_model *model,
                         const odl_data *data, const odl_fit_summary *summary, odl_error *error) {
    settle_checkpoint(given->fit.checkpoint);
    if (given->report)
        TRY(draw(call, given, model, data, summary, error));
    return FAIL(error, ODL_ERROR_FIT, "the fit failed. %s", summary->assessment);
}

static odl_status train(invocation *call, const odl_table *table, fit_settings *given,
                        odl_error *error) {
    const odl_data *data = odl_table_data(table);
    odl_fit_options *options = &given->fit;
    g_autoptr(odl_model) model = NULL;
    g_autofree odl_fit_summary *summary = g_new0(odl_fit_summary, 1);
    options->monitor = start_progress(call);
    options->keep_without_skill = true;
    const odl_status status = odl_fit(data, options, &model, summary, error);
    end_progress();
    if (status == ODL_CANCELLED)
        return FAIL(error, status, "stopped before there was a model to save");
    if (status == ODL_ERROR_FIT)
        settle_checkpoint(options->checkpoint);
    TRY(status);
    if (summary->is_refused) {
        TRY(describe_summary(call, table, summary, error));
        return refuse(call, given, model, data, summary, error);
    }
    const char *saved_to = NULL;
    const odl_model_info info = odl_model_describe(model);
    TRY(save_fitted_model(model, given->output, &saved_to, error));
    describe_grade(call, summary);
    describe_model(call, model);
    TRY(describe_estimates(call, model, error));
    TRY(describe_summary(call, table, summary, error));
    describe_quality(call, &info);
    describe_output(call, saved_to);
    if (summary->grade == ODL_GRADE_POOR || summary->grade == ODL_GRADE_NO_SKILL)
        print_message("warning: %s", summary->assessment);
    if (summary->warning[0])
        print_message("warning: %s", summary->warning);
    if (summary->checkpoint_failed)
        print_message("warning: could not write %s", options->checkpoint);
    settle_checkpoint(options->checkpoint);
    return given->report ? draw(call, given, model, data, summary, error) : ODL_OK;
}

static odl_status leave_out_test_rows(const invocation *call, const fit_settings *given,
                                      odl_table_options *reading, odl_error *error) {
    if (given->test || given->end_test_row == 0)
        return ODL_OK;
    for (size_t k = 0; k < call->operand_count; k++)
        if (!g_file_test(call->operands[k], G_FILE_TEST_IS_REGULAR) &&
            (exists(call->operands[k]) || g_str_equal(call->operands[k], "-")))
            return WRONG_USAGE(error, "--test-rows reads DATA twice, so that must be a file");
    return odl_table_options_leave_out(reading, given->first_test_row, given->end_test_row, error);
}

static odl_status run(invocation *call, void *settings, odl_error *error) {
    fit_settings *given = settings;
    odl_fit_options *options = &given->fit;
    odl_table_options reading = given->table;
    options->threads = call->threads;
    if (given->output || !given->dry_run)
        TRY(claim_model_output(call, given->output, given->init, error));
    TRY(claim_report(call, given->report, given->output, given->init, error));
    if (given->test && given->report)
        TRY(odl_output_check(given->report, &given->test, 1, error));
    options->checkpoint = given->output ? checkpoint_beside(given->output) : NULL;
    if (options->resume && !options->checkpoint)
        return WRONG_USAGE(error, "--resume needs -o to name a file");
    if (options->resume && !exists(options->checkpoint))
        print_note(call, "there is no %s; starting from the beginning", options->checkpoint);

    g_autoptr(odl_equations) equations = NULL;
    TRY(load_equations(given->equations, &equations, &reading, options, error));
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
    g_autoptr(odl_table) test = NULL;
    TRY(leave_out_test_rows(call, given, &reading, error));
    if (options->time_limit > 0)
        limit_time(options->time_limit);
    const odl_status status =
        odl_table_read(call->operands, call->operand_count, &reading, &table, error);
    if (status == ODL_CANCELLED)
        return FAIL(error, status, "reached the time limit while reading the data");
    TRY(status);
    TRY(odl_option_store_convert(call->store, odl_table_data(table), ODL_UNIT_UNKNOWN, error));
    TRY(read_test_table(call, given->table, given->test, given->first_test_row, given->end_test_row,
                        table, &test, error));
    options->test = test ? odl_table_data(test) : NULL;
    describe_table(call, table, options);
    if (given->dry_run)
        return ODL_OK;
    return train(call, table, given, error);
}

const command fit_command = {
    .name = "fit",
    .summary = "train a model on time series",
    .usage = (const char *const[]){"DATA... -o MODEL", "DATA... --equations FILE -o MODEL", NULL},
    .description =
        "Fits a Neural ODE, or the equations in a file, to tables of time series, and saves it "
        "with its solver locked in. DATA "
        "may be - for standard input. Time is the column called t or time, or else the first; "
        "every other numeric column is a state, unless it is named as an input. Whatever is not "
        "given is chosen from the data. Ctrl-C saves the best model so far, beside any that is "
        "there. A long fit keeps a checkpoint, from which --resume reaches the same model as an "
        "unbroken run.",
    .examples = (const char *const[]){"spiral.csv -o spiral.safetensors",
                                      "runs.csv --series run --inputs heater -o oven.safetensors",
                                      "rates.csv --equations rates.ode -o rates.safetensors", NULL},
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
