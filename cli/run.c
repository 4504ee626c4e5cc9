#include "run.h"

#include "describe.h"
#include "equations.h"
#include "print.h"

#define SETTINGS run_settings

const char model_columns_title[] = "Columns (default: the model's; give other names in its order)";

const option_use run_groups[] = {
    {"Start states", FILLS(ODL_START_OPTIONS, predict)},
    {model_columns_title, FILLS(ODL_COLUMN_OPTIONS, table.columns)},
    {"", FILLS(ODL_HOLD_OPTIONS, hold)},
    {"Reading tables", FILLS(ODL_FILE_OPTIONS, table)},
    {"Another solver than the model's", FILLS(ODL_SOLVER_OPTIONS, predict.solver)},
    {"", FILLS(ODL_LOCK_OPTIONS, predict)},
    {0},
};

void set_run_defaults(void *settings) {
    *(run_settings *)settings =
        (run_settings){.table = odl_table_options_defaults(), .predict = odl_predict_defaults()};
}

odl_status load_model(const invocation *call, run_settings *run, odl_model **model,
                      odl_error *error) {
    TRY(odl_model_load(call->operands[0], model, error));
    const odl_model_info info = odl_model_describe(*model);
    if (was_given(call, "hold") && run->hold != info.hold && info.columns.input_count > 0)
        return WRONG_USAGE(error, "the model was trained with --hold %s, and runs only with that",
                           odl_hold_names()[info.hold]);
    if (info.unfinished)
        print_note(call, "the model is unfinished: its fit was stopped early");
    run->predict.threads = call->threads;
    return ODL_OK;
}

odl_status read_data(invocation *call, const run_settings *run, const odl_model *model,
                     odl_table **table, odl_error *error) {
    const odl_model_info info = odl_model_describe(model);
    odl_table_options options = run->table;
    options.model = &info.columns;
    TRY(odl_table_read(call->operands + 1, call->operand_count - 1, &options, table, error));
    TRY(odl_option_store_convert(call->store, odl_table_data(*table), ODL_UNIT_UNKNOWN, error));
    warn_of_doubts(odl_table_data(*table));
    const size_t missing = filled_input_cells(model, odl_table_data(*table));
    if (missing > 0)
        print_note(call, "filled %s by the hold rule", counted(missing, "empty input cell"));
    put(call->result, "missing_inputs", count_json(missing));
    return ODL_OK;
}

static void report_range(invocation *call, const odl_run_notes *notes, const odl_columns *columns,
                         const odl_data *data) {
    const char *column = odl_column_name(columns, notes->column);
    const bool several = data && odl_data_describe(data).series_count > 1;
    const char *series = several ? odl_data_series(data, notes->series)->name : NULL;
    const odl_time_notation plain = {.unit = columns->time_unit};
    const odl_time_text when = odl_time_format(
        data ? &odl_data_series(data, notes->series)->notation : &plain, notes->time);
    print_message("warning: %s %s the training data at time %s%s; from there on the model is "
                  "guessing",
                  column, notes->is_outside ? "goes well outside" : "is not pinned down by",
                  when.text, series ? format_text(" of series %s", series) : "");
    put(call->result, "left_range",
        json_pack("{so so so}", "series", text_json(series), "column", text_json(column), "time",
                  number_json(notes->time)));
}

void warn_of_equilibria(size_t count, bool is_stable, bool is_isolated, const char *option) {
    if (count > 1)
        print_message("warning: found %zu steady states; name a measured column in %s to "
                      "choose another",
                      count, option);
    if (!is_isolated)
        print_message(
            "warning: the steady state is one of a continuum, so it depends on the start; "
            "name a measured column in %s to choose another",
            option);
    if (!is_stable)
        print_message("warning: the steady state is unstable");
}

odl_status report_run(invocation *call, odl_status status, const odl_run_notes *notes,
                      const odl_columns *columns, const odl_data *data) {
    if (status != ODL_OK && status != ODL_ERROR_LOCKED)
        return status;
    put(call->result, "solver", solver_json(&notes->solver));
    if (notes->compared) {
        put(call->result, "gap", number_json(notes->gap));
        put(call->result, "tolerance", number_json(notes->tolerance));
    }
    if (status == ODL_OK && notes->compared)
        print_note(call,
                   "the run (%s) agrees with the model's own solver: gap %.2g, tolerance %.2g",
                   solver_text(&notes->solver), notes->gap, notes->tolerance);
    if (status == ODL_OK && notes->guessed_starts > 0)
        print_message("warning: the warm-up rows of %zu series never measure some state, so its "
                      "start is a guess; a longer --warmup may help",
                      notes->guessed_starts);
    put(call->result, "guessed_starts", count_json(notes->guessed_starts));
    if (status == ODL_OK && notes->steady_states > 0) {
        warn_of_equilibria(notes->steady_states, !notes->is_unstable, !notes->is_on_continuum,
                           "--from");
        put(call->result, "steady_states", count_json(notes->steady_states));
    }
    if (status == ODL_OK && notes->left_range)
        report_range(call, notes, columns, data);
    return status;
}
