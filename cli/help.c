/* --help, from the tables of commands and options. */
#include "command.h"
#include "print.h"

enum { PAGE_WIDTH = 80, HELP_COLUMN = 23 };

const char program_summary[] =
    "Fits Neural ODEs to time series, and makes sure that the result is a real ODE.";
const char exit_status_summary[] = "The exit status is 0 for success, 1 for a failure, 2 for wrong "
                                   "usage, and 3 when a model depends on its solver.";

/* Goes on from `column`, and indents further lines by `indent`. */
static void print_wrapped(const char *text, int column, int indent) {
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    for (size_t w = 0; words[w]; w++) {
        if (w > 0 && column + 1 + (int)strlen(words[w]) > PAGE_WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        else if (w > 0)
            column += printf(" ");
        column += printf("%s", words[w]);
    }
    printf("\n");
}

const char *option_label(const odl_option *entry) {
    return format_text(
        "%s--%s%s%s", short_name(entry) ? format_text("-%c, ", short_name(entry)) : "", entry->name,
        entry->placeholder ? " " : "", entry->placeholder ? entry->placeholder : "");
}

const char *option_help(const odl_option *entry) {
    return entry->choices ? format_text("%s: %s", join_choices(entry->choices()), entry->help)
                          : entry->help;
}

static void print_group(const option_use *use) {
    if (*use->title)
        printf("\n%s:\n", use->title);
    for (const odl_option *entry = use->options; entry->name; entry++) {
        const int column = printf("  %-*s ", HELP_COLUMN - 3, option_label(entry));
        print_wrapped(option_help(entry), column, HELP_COLUMN);
    }
}

void print_help(const command *chosen) {
    for (size_t u = 0; chosen->usage[u]; u++)
        printf("%s odelock %s %s\n", u == 0 ? "Usage:" : "      ", chosen->name, chosen->usage[u]);
    printf("\n");
    print_wrapped(chosen->description, 0, 0);
    if (chosen->print_choices)
        chosen->print_choices();
    for (const option_use *use = option_groups(chosen); use->options; use++)
        print_group(use);
    printf("\nExample%s:\n", chosen->examples[1] ? "s" : "");
    for (size_t e = 0; chosen->examples[e]; e++)
        printf("  odelock %s %s\n", chosen->name, chosen->examples[e]);
}

void print_overview(void) {
    printf("Usage: odelock COMMAND [ARGUMENTS]\n\n%s\n\nCommands:\n", program_summary);
    for (size_t c = 0; commands[c]; c++)
        printf("  %-12s%s\n", commands[c]->name, commands[c]->summary);
    printf("\nExample:\n"
           "  odelock example spiral -o spiral.csv\n"
           "  odelock fit spiral.csv -o spiral.safetensors\n"
           "  odelock predict spiral.safetensors --from x=2,y=0 --times 0:25:0.01\n\n"
           "`odelock COMMAND --help` lists a command's options, and `odelock --version` gives\n"
           "the version.\n\n");
    print_wrapped(exit_status_summary, 0, 0);
}
