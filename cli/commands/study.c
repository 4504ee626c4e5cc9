#include "describe.h"
#include "describe_study.h"
#include "equations.h"
#include "print.h"
#include "progress.h"
#include "report.h"
#include "workers.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(odl_study, odl_study_free)

typedef struct study_settings {
    const char *output, *equations, *test, *report;
    odl_table_options table;
    size_t first_test_row, end_test_row;
    odl_study_test testing;
    odl_study_options study;
} study_settings;

#define SETTINGS study_settings

static const odl_option study_options[] = {
    {"output", "DIR", ODL_VALUE_PATH, AT(output), "the folder for the results, which is created"},
    EQUATIONS_OPTION,
    {"test", "DATA", ODL_VALUE_PATH, AT(test),
     "what to predict, with the training data's columns (default: the training data)"},
    {"test-rows", "A:B", ODL_VALUE_ROWS, AT(first_test_row),
     "as --rows, but of the test data; without --test, the two split one file", AND(end_test_row)},
    {0},
};

static void set_defaults(void *settings) {
    *(study_settings *)settings = (study_settings){.table = odl_table_options_defaults(),

                                                   .end_test_row = SIZE_MAX,
                                                   .study = odl_study_defaults()};
}

static odl_status plan_paper(const invocation *call, const study_settings *given, odl_study **study,
                             odl_error *error) {
    static const char *const allowed[] = {"output", "seeds", "seed",   "threads",
                                          "json",   "quiet", "report", NULL};
    for (size_t k = 0; call->given[k]; k++)
        if (!g_strv_contains(allowed, call->given[k]))
            return WRONG_USAGE(error,
                               "--%s would change the paper's experiment; to vary it, study the "
                               "data of `odelock example spiral`",
                               call->given[k]);
    return odl_study_create_paper(given->study.fit.seed, given->study.seeds, study, error);
}

/* A study borrows their data. */
typedef struct tables {
    odl_table *training, *test;
    odl_equations *equations;
} tables;

static void release_tables(tables *read) {
    odl_table_free(read->training);
    odl_table_free(read->test);
    odl_equations_free(read->equations);
}

/* The test has the training data's columns, found by name. */
static odl_status read_test(const invocation *call, const study_settings *given, tables *read,
                            odl_error *error) {
    const odl_columns columns = odl_data_describe(odl_table_data(read->training)).columns;
    odl_table_options reading = given->table;
    reading.model = &columns;
    reading.first_row = given->first_test_row;
    reading.end_row = given->end_test_row;
    return given->test
               ? odl_table_read(&given->test, 1, &reading, &read->test, error)
               : odl_table_read(call->operands, call->operand_count, &reading, &read->test, error);
}

static odl_status plan_on_data(invocation *call, const study_settings *given, tables *read,
                               odl_study **study, odl_error *error) {
    odl_table_options reading = given->table;
    odl_fit_options fit = {0};
    TRY(load_equations(given->equations, &read->equations, &reading, &fit, error));
    TRY(odl_table_read(call->operands, call->operand_count, &reading, &read->training, error));
    const odl_data *data = odl_table_data(read->training);
    TRY(odl_option_store_convert(call->store, data, ODL_UNIT_UNKNOWN, error));
    odl_study_test test = given->testing;
    test.name = "reconstruction";
    test.data = data;
    if (given->test || was_given(call, "test-rows")) {
        TRY(read_test(call, given, read, error));
        test.name = given->test ? keep(g_path_get_basename(given->test)) : "test rows";
        test.data = odl_table_data(read->test);
    }
    odl_study_options options = given->study;
    options.title =
        format_text("Solver study of %s", (char *)keep(g_path_get_basename(call->operands[0])));
    options.fit.equations = fit.equations;
    options.tests = &test;
    options.test_count = 1;
    TRY(odl_study_create(data, &options, study, error));
    describe_table(call, read->training, &options.fit);
    return ODL_OK;
}

static bool is_paper(const invocation *call) {
    return call->operand_count == 1 && g_str_equal(call->operands[0], "paper");
}

static odl_status plan(invocation *call, const study_settings *given, tables *read,
                       odl_study **study, odl_error *error) {
    if (!given->output || g_str_equal(given->output, "-"))
        return WRONG_USAGE(error, "name a folder for the results with -o");
    return is_paper(call) ? plan_paper(call, given, study, error)
                          : plan_on_data(call, given, read, study, error);
}

/* A file that is not there yet cannot be an input. */
static odl_status claim_file(invocation *call, const study_settings *given, const char *key,
                             const char *name, odl_error *error) {
    const char *path = keep(g_build_filename(given->output, name, NULL));
    put(call->result, key, text_json(path));
    return g_file_test(path, G_FILE_TEST_EXISTS) ? claim_output(call, path, given->test, error)
                                                 : ODL_OK;
}

/* The second copy that --report asks for may lie in the study's own folder, which is new. */
static odl_status claim_copy(invocation *call, const study_settings *given, odl_error *error) {
    if (!given->report)
        return ODL_OK;
    (void)g_mkdir_with_parents(given->output, 0777); /* the study reports a failure */
    const char *results = keep(g_build_filename(given->output, "results.csv", NULL));
    put(call->result, "report", text_json(given->report));
    return claim_report(call, given->report, results, given->test, error);
}

static odl_status lead(invocation *call, const study_settings *given, odl_study *study,
                       workers *led, odl_error *error) {
    TRY(claim_file(call, given, "results", "results.csv", error));
    TRY(claim_file(call, given, "report", "report.html", error));
    TRY(claim_copy(call, given, error));
    odl_study_info info = odl_study_describe(study);
    print_row(call, "study", "%s%s x %s%s", counted(info.solver_count, "solver"),
              info.row_count > info.solver_count ? " x 2 gradients" : "",
              counted(info.seeds, "seed"),
              led->size > 1 ? format_text(", on %d processes", led->size) : "");
    odl_study_run_options options = odl_study_run_defaults();
    options.crew = workers_for_study(led);
    /* mpirun has already given each core a process. */
    options.threads = call->threads == 0 && led->size > 1 ? 1 : call->threads;
    options.monitor = start_progress(call);
    const odl_status status = odl_study_run(study, given->output, &options, error);
    end_progress();
    info = odl_study_describe(study);
    put(call->result, "cells", count_json(info.cells));
    put(call->result, "finished", count_json(info.finished));
    put(call->result, "reused", count_json(info.reused));
    if (status == ODL_CANCELLED)
        return FAIL(error, status, "stopped with %zu of %s saved; the same command resumes",
                    info.finished, counted(info.cells, "job"));
    TRY(status);
    if (info.reused > 0)
        print_row(call, "resumed", "%zu of %s were already done", info.reused,
                  counted(info.cells, "job"));
    const size_t models = describe_study(call, study);
    print_row(call, "saved", "results.csv, report.html and %s in %s", counted(models, "model"),
              given->output);
    if (given->report) {
        TRY(odl_study_write_report(study, given->report, error));
        print_row(call, "report", "%s", given->report);
    }
    return models > 0 ? ODL_OK : FAIL(error, ODL_ERROR_FIT, "every fit of the study failed");
}

static odl_status run(invocation *call, void *settings, odl_error *error) {
    __attribute__((cleanup(leave_workers))) workers joined = {0};
    __attribute__((cleanup(release_tables))) tables read = {0};
    g_autoptr(odl_study) study = NULL;
    TRY(join_workers(&joined, error));
    if (joined.rank == 0) {
        TRY(plan(call, settings, &read, &study, error));
        return lead(call, settings, study, &joined, error);
    }
    call->quiet = true;
    call->json = false;
    (void)plan(call, settings, &read, &study, error);
    start_progress(call);
    serve_workers(&joined, study, error);
    return ODL_OK;
}

const command study_command = {
    .name = "study",
    .summary = "train with each solver, and predict with each",
    .usage = (const char *const[]){"DATA... -o DIR", "paper -o DIR", NULL},
    .description =
        "Trains a model for each method, step or tolerance, and seed, predicts with every one of "
        "those solvers, and prints the errors as mean ± std. DIR gets results.csv, report.html and "
        "the models. Each model is saved as it finishes, so the same command resumes after Ctrl-C. "
        "Under mpirun the processes share the work. `paper` repeats the experiment of Coelho, "
        "Costa and Ferrás.",
    .examples = (const char *const[]){"paper -o paper --seeds 5",
                                      "train.csv --test test.csv --methods euler,rk4 --steps "
                                      "0.5,0.25 -o study",
                                      NULL},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .groups = (const option_use[]){{"Study", .options = study_options},
                                   {"", FILLS(ODL_TEST_OPTIONS, testing)},
                                   {"", FILLS(ODL_STUDY_OPTIONS, study)},
                                   {"", REPORT_OPTION},
                                   {"Solvers", FILLS(ODL_GRID_OPTIONS, study)},
                                   {"Columns", FILLS(ODL_COLUMN_OPTIONS, table.columns)},
                                   {"", FILLS(ODL_HOLD_OPTIONS, study.fit.hold)},
                                   {"Reading tables", FILLS(ODL_FILE_OPTIONS, table)},
                                   {"Model", FILLS(ODL_NETWORK_OPTIONS, study.fit)},
                                   {"", FILLS(ODL_STRUCTURE_OPTIONS, study.fit)},
                                   {"Training", FILLS(ODL_TRAINING_OPTIONS, study.fit)},
                                   {0}},
    .settings_size = sizeof(study_settings),
    .set_defaults = set_defaults,
    .run = run,
};
