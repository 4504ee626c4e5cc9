/* The public face of exports: which files are written, and under what name. */
#include "base/error.h"
#include "base/output.h"
#include "export/casadi.h"
#include "export/fmu.h"
#include "export/source.h"
#include "export/torch.h"

#include <glib.h>

enum { LONGEST_NAME = 64 };

/* An export replaces only an earlier one in its format. */
static const odl_file_kind file_kinds[] = {
    [ODL_EXPORT_C] = {"exported C", ODL_SOURCE_MARK},
    [ODL_EXPORT_FMU] = {"an FMU", "modelDescription.xml"}, /* the archive's first member */
    [ODL_EXPORT_TORCH] = {"exported weights", "\"format\":\"pt\",\"odeint\":"},
    [ODL_EXPORT_CASADI] = {"a CasADi module", ODL_CASADI_MARK},
};

typedef struct owned_summary {
    odl_export_summary summary;
    odl_arena arena; /* owns all of this */
} owned_summary;

const char *const *odl_export_format_names(void) {
    static const char *const names[] = {"c", "fmu", "torch", "casadi", NULL};
    return names;
}

odl_export_options odl_export_defaults(void) {
    return (odl_export_options){0};
}

void odl_export_summary_free(odl_export_summary *summary) {
    if (summary)
        odl_arena_release(&((owned_summary *)summary)->arena);
}

static bool is_identifier(const char *name) {
    return strlen(name) <= LONGEST_NAME &&
           g_regex_match_simple("^[A-Za-z][A-Za-z0-9_]*\\z", name, G_REGEX_RAW, 0);
}

/* The file's name without its ending, as an identifier. The caller frees it with g_free(). */
static char *name_after(const char *path) {
    g_autofree char *base = g_path_get_basename(path);
    char *dot = strrchr(base, '.');
    if (dot)
        *dot = '\0';
    g_strcanon(base, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, ' ');
    g_strdelimit(g_strstrip(base), " ", '_');
    const char *prefix = g_ascii_isalpha(*base) ? "" : *base ? "model_" : "model";
    return g_strdup_printf("%s%.*s", prefix, LONGEST_NAME - (int)strlen(prefix), base);
}

/* The source and its header. A folder gets files called after the model. */
static odl_status name_c_files(const char *path, const char *name, odl_arena *arena,
                               odl_export_summary *summary, odl_error *error) {
    const bool is_device = g_file_test(path, G_FILE_TEST_EXISTS) &&
                           !g_file_test(path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR);
    if (strcmp(path, "-") == 0 || is_device)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "C is two files; name the source, as in model.c");
    const bool has_ending = g_str_has_suffix(path, ".c") || g_str_has_suffix(path, ".h");
    g_autofree char *stem = g_file_test(path, G_FILE_TEST_IS_DIR) || g_str_has_suffix(path, "/")
                                ? g_build_filename(path, name ? name : "model", NULL)
                                : g_strndup(path, strlen(path) - (has_ending ? 2 : 0));
    g_autofree char *base = g_path_get_basename(stem);
    if (g_regex_match_simple("[\"'\\\\\\x00-\\x1f\\x7f]|\\?\\?", base, G_REGEX_RAW, 0))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "#include cannot name a file with a quote, a backslash, a control "
                        "character or ??; choose another name");
    for (summary->file_count = 0; summary->file_count < 2; summary->file_count++) {
        g_autofree char *file = g_strconcat(stem, summary->file_count == 0 ? ".c" : ".h", NULL);
        summary->files[summary->file_count] = odl_arena_copy_text(arena, file);
    }
    return ODL_OK;
}

static odl_status name_outputs(const char *path, const odl_export_options *options,
                               odl_arena *arena, odl_export_summary *summary, odl_error *error) {
    if ((unsigned)options->format > ODL_EXPORT_CASADI)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "there is no such format");
    if (options->name && !is_identifier(options->name))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "a name is a letter and then letters, digits and underscores, %d at most",
                        LONGEST_NAME);
    summary->files[summary->file_count++] = odl_arena_copy_text(arena, path);
    if (options->format == ODL_EXPORT_C)
        ODL_TRY(name_c_files(path, options->name, arena, summary, error));
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t k = 0; k < summary->file_count; k++) {
        ODL_TRY(odl_output_check(summary->files[k], options->keep, options->keep_count, error));
        ODL_TRY(odl_output_check_kind(summary->files[k], file_kinds[options->format], error));
    }
    g_autofree char *derived = name_after(summary->files[0]);
    summary->name = odl_arena_copy_text(arena, options->name ? options->name : derived);
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

static odl_status save_c(const odl_export_plan *plan, const char *const *files, odl_error *error) {
    static const char *const templates[] = {"model.c", "model.h"};
    g_autofree char *header = g_path_get_basename(files[1]);
    for (size_t k = 0; k < G_N_ELEMENTS(templates); k++) {
        odl_buffer text = {0};
        odl_source_write(plan, templates[k],
                         (odl_source_names){.header = header,
                                            .for_devices = true,
                                            .has_filter = plan->noise != NULL},
                         &text);
        ODL_TRY(odl_flush_text(&text, files[k], error));
    }
    return ODL_OK;
}

static odl_status write_files(const odl_model *model, const odl_export_options *options,
                              odl_arena *arena, odl_export_summary *summary, odl_error *error) {
    ODL_SCOPED_ARENA(scratch);
    odl_export_plan plan;
    ODL_TRY(odl_export_plan_init(&plan, model, options, &scratch, error));
    plan.name = summary->name;
    summary->verdict = plan.verdict;
    if (options->format == ODL_EXPORT_TORCH)
        return odl_torch_save(&plan, summary->files[0], arena, summary, error);
    if (options->format == ODL_EXPORT_CASADI)
        return odl_casadi_save(&plan, summary->files[0], arena, summary, error);

    ODL_TRY(odl_source_check(&plan, error));
    g_autofree char *remark = odl_source_remark(&plan, options->format);
    summary->remark = odl_arena_copy_text(arena, remark);
    summary->input_step = plan.samples_inputs ? plan.step : 0;
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    if (options->format == ODL_EXPORT_C)
        return save_c(&plan, summary->files, error);
    summary->model_exchange = plan.verdict == ODL_INDEPENDENT;
    return odl_fmu_save(&plan, options->compiler ? options->compiler : "cc", summary->files[0],
                        error);
}

odl_status odl_export(const odl_model *model, const char *path, const odl_export_options *options,
                      odl_export_summary **summary, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    if (summary)
        *summary = NULL;
    owned_summary *made = ODL_NEW(&arena, owned_summary, 1);
    if (!made)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(name_outputs(path, options, &arena, &made->summary, error));
    ODL_TRY(write_files(model, options, &arena, &made->summary, error));
    if (summary) {
        made->arena = arena;
        arena = (odl_arena){0};
        *summary = &made->summary;
    }
    return ODL_OK;
}
