#include "fitting.h"

#include "print.h"
#include "progress.h"

odl_status read_test_table(const invocation *call, odl_table_options reading, const char *path,
                           size_t first, size_t end, const odl_table *fitted, odl_table **test,
                           odl_error *error) {
    const odl_columns columns = odl_data_describe(odl_table_data(fitted)).columns;
    reading.model = &columns;
    reading.first_row = first;
    reading.end_row = end > 0 ? end : SIZE_MAX;
    if (path)
        return odl_table_read(&path, 1, &reading, test, error);
    return end > 0 ? odl_table_read(call->operands, call->operand_count, &reading, test, error)
                   : ODL_OK;
}

odl_status save_fitted_model(const odl_model *model, const char *output, const char **saved_to,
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
