#include "report.h"

#include "print.h"

#include <stdlib.h>

enum { MOST_NAMED_FILES = 5 };

const odl_option report_options[] = {
    {"report", "FILE.html", ODL_VALUE_PATH, .field = {0, sizeof(const char *)},
     "also write a page with the verdict and figures"},
    {0},
};

/* One name for a file, even before it exists. */
static char *full_name(const char *path) {
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *resolved = realpath(folder, NULL);
    return g_build_filename(resolved ? resolved : folder, name, NULL);
}

static odl_status keep_apart(const char *path, const char *output, odl_error *error) {
    if (!output)
        return ODL_OK;
    g_autofree char *report_name = full_name(path), *output_name = full_name(output);
    if (g_str_equal(report_name, output_name) ||
        odl_output_check(path, &output, 1, NULL) == ODL_ERROR_ARGUMENT)
        return WRONG_USAGE(error, "--report and -o name the same file");
    return ODL_OK;
}

odl_status claim_report(invocation *call, const char *path, const char *output,
                        const char *other_input, odl_error *error) {
    if (!path)
        return ODL_OK;
    const bool was_taken = call->stdout_taken;
    call->stdout_taken = false;
    TRY(claim_output(call, path, other_input, error));
    if (was_taken && call->stdout_taken)
        return WRONG_USAGE(error, "--report and -o cannot both go to standard output");
    call->stdout_taken |= was_taken;
    TRY(keep_apart(path, output, error));
    return odl_report_check_output(path, error);
}

odl_report_options report_options_for(const invocation *call) {
    const char *names[MOST_NAMED_FILES];
    const size_t count = MIN(call->operand_count, MOST_NAMED_FILES);
    for (size_t i = 0; i < count; i++)
        names[i] = g_str_equal(call->operands[i], "-")
                       ? "standard input"
                       : keep(g_path_get_basename(call->operands[i]));
    const size_t more = call->operand_count - count;
    odl_report_options options = odl_report_defaults();
    options.subject = format_text("%s%s", join_names(names, count),
                                  more > 0 ? format_text(" and %zu more", more) : "");
    options.threads = call->threads;
    return options;
}

odl_status write_report(invocation *call, const odl_report *report, const char *path,
                        const char *output, odl_error *error) {
    /* A link to the output may have led nowhere until that was written. */
    TRY(keep_apart(path, output, error));
    TRY(odl_report_write(report, path, error));
    print_row(call, "report", "%s", path);
    put(call->result, "report", text_json(path));
    return ODL_OK;
}
