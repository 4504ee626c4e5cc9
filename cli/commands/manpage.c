/* The man page, from the tables of commands and options. */
#include "print.h"

/* Adds a line of roff: `request`, then text that stays text. */
static void add_line(GString *page, const char *request, const char *text) {
    g_string_append_printf(page, "%s\\&", request);
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        const gunichar letter = g_utf8_get_char(at);
        if (letter == '-')
            g_string_append(page, "\\-");
        else if (letter > '~' || strchr("\\\"'`~^", (int)letter))
            g_string_append_printf(page, "\\[u%04X]", letter);
        else
            g_string_append_c(page, *at);
    }
    g_string_append_c(page, '\n');
}

static void add_item(GString *page, const char *name, const char *meaning) {
    add_line(page, ".TP\n.B ", name);
    add_line(page, "", meaning);
}

static void add_options(GString *page, const odl_option *options) {
    for (const odl_option *entry = options; entry->name; entry++)
        add_item(page, option_label(entry), option_help(entry));
}

static void add_command(GString *page, const command *chosen) {
    g_autofree char *title = g_ascii_strup(chosen->name, -1);
    add_line(page, ".SH ", title);
    for (size_t u = 0; chosen->usage[u]; u++)
        add_line(page, ".br\n.B ", format_text("odelock %s %s", chosen->name, chosen->usage[u]));
    add_line(page, ".PP\n", chosen->description);
    if (chosen->print_choices)
        add_line(page, "", format_text("Choose %s.", join_choices(chosen->operand_choices())));
    for (const option_use *use = option_groups(chosen); use->options != common_options; use++) {
        if (*use->title)
            add_line(page, ".SS ", use->title);
        add_options(page, use->options);
    }
    add_line(page, ".SS ", chosen->examples[1] ? "Examples" : "Example");
    for (size_t e = 0; chosen->examples[e]; e++)
        add_line(page, ".br\n", format_text("odelock %s %s", chosen->name, chosen->examples[e]));
}

static void add_opening(GString *page) {
    g_string_append_printf(page, ".TH ODELOCK 1 \"\" \"odelock %s\"\n.nh\n.ad l\n", odl_version());
    add_line(page, ".SH NAME\n", "odelock - fit Neural ODEs to time series");
    add_line(page, ".SH SYNOPSIS\n.B odelock\n", "COMMAND [ARGUMENTS]");
    add_line(page, ".SH DESCRIPTION\n", program_summary);
    add_line(page, "",
             "Results go to standard output, and progress and messages to standard error.");
    for (size_t c = 0; commands[c]; c++)
        add_item(page, commands[c]->name, commands[c]->summary);
    add_line(page, ".SH OPTIONS\n", "Every command takes these.");
    add_options(page, common_options);
}

static void add_closing(GString *page) {
    add_line(page, ".SH ", "EXIT STATUS");
    add_line(page, "", exit_status_summary);
    add_line(page, ".SH ", "ENVIRONMENT");
    add_item(page, "ODELOCK_ISA",
             "baseline or avx2 holds the kernels to that instruction set, so that different "
             "machines round alike.");
    add_line(page, ".SH SEE ALSO\n",
             "The manual, which starts with tutorial.md, is installed in share/doc/odelock/docs.");
}

static odl_status run(invocation *call, void *settings, odl_error *error) {
    (void)settings;
    (void)error;
    g_autoptr(GString) page = g_string_new(NULL);
    add_opening(page);
    for (size_t c = 0; commands[c]; c++)
        add_command(page, commands[c]);
    add_closing(page);
    print_document(call, page->str);
    return ODL_OK;
}

const command manpage_command = {
    .name = "manpage",
    .summary = "print the man page",
    .usage = (const char *const[]){"[--json]", NULL},
    .description = "Prints the help of every command as one man page, which `make install` "
                   "installs as odelock(1).",
    .examples = (const char *const[]){"| man -l -", NULL},
    .run = run,
};
