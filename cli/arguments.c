/* From argv to a command's settings. GOption only splits the arguments, into raw bytes: its own
 * numbers would read 010 as octal, and its text depends on the locale. */
#include "command.h"
#include "print.h"

#include <sys/stat.h>
#include <unistd.h>

#define SETTINGS invocation

const odl_option common_options[] = {
    {"json", NULL, ODL_VALUE_FLAG, AT(json), "print one JSON object in place of text"},
    {"threads", "N", ODL_VALUE_WHOLE, AT(threads),
     "threads to use, which changes no result (default: one for each core)"},
    {"quiet", NULL, ODL_VALUE_FLAG, AT(quiet),
     "print no progress, summaries or notes; results, warnings and errors remain"},
    {"help", NULL, ODL_VALUE_FLAG, AT(help), "print the command's options, and an example"},
    {0},
};

typedef struct binding {
    const odl_option *entry;
    void *settings;
    gboolean is_set; /* of a flag */
    char **texts;    /* one for each time that an option with a value is given */
} binding;

char short_name(const odl_option *entry) {
    return g_str_equal(entry->name, "output") ? 'o' : '\0';
}

static void bind_options(GArray *bindings, const odl_option *options, void *filled) {
    for (const odl_option *entry = options; entry->name; entry++) {
        const binding added = {.entry = entry, .settings = filled};
        g_array_append_val(bindings, added);
    }
}

const option_use *option_groups(const command *chosen) {
    GArray *all = g_array_new(true, false, sizeof(option_use));
    const option_use common[] = {{"General", .options = common_options}, {0}};
    const option_use *const lists[] = {chosen->groups, chosen->shared_groups, common};
    for (size_t l = 0; l < G_N_ELEMENTS(lists); l++) {
        for (const option_use *use = lists[l]; use && use->title; use++) {
            option_use found = *use;
            found.options = use->options ? use->options : odl_options(use->group);
            g_array_append_val(all, found);
        }
    }
    return keep(g_array_free(all, false));
}

static char **keep_all(char **texts) {
    for (size_t i = 0; texts && texts[i]; i++)
        keep(texts[i]);
    return keep(texts);
}

/* GOption would take --force=no for --force. */
static odl_status check_flag(const odl_option *flag, int argc, char **argv, odl_error *error) {
    g_autofree char *prefix = g_strdup_printf("--%s=", flag->name);
    for (int i = 1; i < argc && !g_str_equal(argv[i], "--"); i++)
        if (g_str_has_prefix(argv[i], prefix))
            return WRONG_USAGE(error, "--%s takes no value", flag->name);
    return ODL_OK;
}

static odl_status split(binding *bindings, size_t count, int argc, char **argv, invocation *call,
                        odl_error *error) {
    char **operands = NULL;
    GOptionEntry *entries = keep(g_new0(GOptionEntry, count + 2));
    for (size_t b = 0; b < count; b++) {
        const odl_option *entry = bindings[b].entry;
        const bool is_flag = entry->kind == ODL_VALUE_FLAG;
        if (is_flag)
            TRY(check_flag(entry, argc, argv, error));
        entries[b] =
            (GOptionEntry){.long_name = entry->name,
                           .short_name = short_name(entry),
                           .arg = is_flag ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME_ARRAY,
                           .arg_data = is_flag ? (void *)&bindings[b].is_set : &bindings[b].texts};
    }
    entries[count] = (GOptionEntry){
        .long_name = G_OPTION_REMAINING, .arg = G_OPTION_ARG_FILENAME_ARRAY, .arg_data = &operands};

    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GError) failure = NULL;
    g_option_context_set_help_enabled(context, false);
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &failure))
        return WRONG_USAGE(error, "%c%s; see odelock %s --help",
                           g_ascii_tolower(failure->message[0]), failure->message + 1, argv[0]);
    const char **given = keep(g_new0(const char *, count + 1));
    call->given = given;
    for (size_t b = 0; b < count; b++)
        if (keep_all(bindings[b].texts) || bindings[b].is_set)
            *given++ = bindings[b].entry->name;
    call->operands = (const char *const *)keep_all(operands);
    call->operand_count = operands ? g_strv_length(operands) : 0;
    return ODL_OK;
}

bool adds_up(const odl_option *entry) {
    return odl_option_is_list(entry) && entry->kind != ODL_VALUE_LAYERS;
}

static const char *const *items_of(const binding *given) {
    static const char *const yes[] = {"yes", NULL};
    if (given->is_set)
        return yes;
    char **last = &given->texts[g_strv_length(given->texts) - 1];
    if (adds_up(given->entry))
        return (const char *const *)split_list(keep(g_strjoinv(",", given->texts)));
    return (const char *const *)(odl_option_is_list(given->entry) ? split_list(*last) : last);
}

static odl_status convert(const invocation *call, const binding *given, odl_error *error) {
    if (!given->is_set && !given->texts)
        return ODL_OK;
    const char *const *items = items_of(given);
    const odl_status status = odl_option_set(call->store, given->entry, items,
                                             g_strv_length((char **)items), given->settings, error);
    return status == ODL_ERROR_LIMIT ? ODL_ERROR_ARGUMENT : status;
}

static odl_status count_operands(const command *chosen, const invocation *call, odl_error *error) {
    if (call->operand_count < chosen->min_operands)
        return WRONG_USAGE(error, "usage: odelock %s %s; see odelock %s --help", chosen->name,
                           chosen->usage[0], chosen->name);
    if (call->operand_count > chosen->max_operands)
        return WRONG_USAGE(error, "unexpected argument \"%.100s\"; usage: odelock %s %s",
                           call->operands[chosen->max_operands], chosen->name, chosen->usage[0]);
    return ODL_OK;
}

odl_status parse_arguments(const command *chosen, int argc, char **argv, invocation *call,
                           void *settings, odl_error *error) {
    g_autoptr(GArray) bindings = g_array_new(false, false, sizeof(binding));
    for (const option_use *use = option_groups(chosen); use->options; use++)
        bind_options(bindings, use->options,
                     use->options == common_options ? (void *)call
                                                    : (char *)settings + use->offset);
    TRY(split(&g_array_index(bindings, binding, 0), bindings->len, argc, argv, call, error));
    for (size_t b = 0; b < bindings->len; b++)
        TRY(convert(call, &g_array_index(bindings, binding, b), error));
    if (call->threads > ODL_MAX_THREADS)
        return WRONG_USAGE(error, "--threads needs a whole number from 0 to %d", ODL_MAX_THREADS);
    return count_operands(chosen, call, error);
}

bool was_given(const invocation *call, const char *option_name) {
    return g_strv_contains(call->given, option_name);
}

odl_status refuse_option(const invocation *call, const char *name, const char *reason,
                         odl_error *error) {
    return was_given(call, name) ? WRONG_USAGE(error, "--%s %s", name, reason) : ODL_OK;
}

odl_status refuse_options(const invocation *call, const odl_option *options, const char *reason,
                          odl_error *error) {
    for (const odl_option *entry = options; entry->name; entry++)
        TRY(refuse_option(call, entry->name, reason, error));
    return ODL_OK;
}

/* Under another name, such as /dev/stdout, only a file or pipe counts: a terminal or /dev/null
 * takes text beside the output without harm. */
static bool is_standard_output(const char *path) {
    struct stat named, open_file;
    return g_str_equal(path, "-") ||
           (stat(path, &named) == 0 && fstat(STDOUT_FILENO, &open_file) == 0 &&
            !S_ISCHR(named.st_mode) && named.st_dev == open_file.st_dev &&
            named.st_ino == open_file.st_ino);
}

odl_status claim_output(invocation *call, const char *path, const char *other_input,
                        odl_error *error) {
    if (!path)
        return WRONG_USAGE(error, "name the output with -o");
    if (is_standard_output(path)) {
        if (call->json)
            return WRONG_USAGE(error, "--json needs standard output for itself; give -o a file");
        call->stdout_taken = true;
    }
    TRY(odl_output_check(path, call->operands, call->operand_count, error));
    return other_input ? odl_output_check(path, &other_input, 1, error) : ODL_OK;
}

odl_status claim_table_output(invocation *call, const char *path, odl_error *error) {
    TRY(claim_output(call, path, NULL, error));
    struct stat file;
    const bool has_contents = stat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_size > 0;
    if (has_contents && !is_standard_output(path) && odl_model_check_output(path, NULL) == ODL_OK)
        return FAIL(error, ODL_ERROR_IO,
                    "cannot write a table over %.300s, which holds a model; choose another name, "
                    "or remove that file",
                    path);
    return ODL_OK;
}

odl_status claim_model_output(invocation *call, const char *path, const char *other_input,
                              odl_error *error) {
    TRY(claim_output(call, path, other_input, error));
    return odl_model_check_output(path, error);
}
