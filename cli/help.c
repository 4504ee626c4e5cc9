/* --help, from the tables of commands and options. */
#include "command.h"
#include "print.h"

enum { PAGE_WIDTH = 80, HELP_COLUMN = 23 };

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

static void print_options(const option *options) {
    for (const option *entry = options; entry->name; entry++) {
        int column = short_name(entry) ? printf("  -%c, ", short_name(entry)) : printf("  ");
        column += printf("--%s %s", entry->name, entry->type ? entry->placeholder : "");
        column += printf("%*s", MAX(1, HELP_COLUMN - column), "");
        g_autofree char *help =
            entry->type && entry->type->choices
                ? g_strdup_printf("%s: %s", join_choices(entry->type->choices()), entry->help)
                : g_strdup(entry->help);
        print_wrapped(help, column, HELP_COLUMN);
    }
}

static void print_groups(const option_use *groups) {
    for (const option_use *use = groups; use && use->options; use++) {
        if (use->title)
            printf("\n%s:\n", use->title);
        print_options(use->options);
    }
}

void print_help(const command *chosen) {
    for (size_t u = 0; chosen->usage[u]; u++)
        printf("%s odelock %s %s\n", u == 0 ? "Usage:" : "      ", chosen->name, chosen->usage[u]);
    printf("\n");
    print_wrapped(chosen->description, 0, 0);
    if (chosen->print_choices)
        chosen->print_choices();
    print_groups(chosen->groups);
    print_groups(chosen->shared_groups);
    printf("\nGeneral:\n");
    print_options(common_options);
    printf("\nExample%s:\n", chosen->examples[1] ? "s" : "");
    for (size_t e = 0; chosen->examples[e]; e++)
        printf("  odelock %s %s\n", chosen->name, chosen->examples[e]);
}

void print_overview(void) {
    printf("Usage: odelock COMMAND [ARGUMENTS]\n\n"
           "Fits Neural ODEs to time series, and makes sure that the result is a real ODE.\n\n"
           "Commands:\n");
    for (size_t c = 0; commands[c]; c++)
        printf("  %-10s%s\n", commands[c]->name, commands[c]->summary);
    printf("\nExample:\n"
           "  odelock example spiral -o spiral.csv\n"
           "  odelock fit spiral.csv -o spiral.safetensors\n"
           "  odelock predict spiral.safetensors --from x=2,y=0 --times 0:25:0.01\n\n"
           "`odelock COMMAND --help` lists a command's options, and `odelock --version` gives\n"
           "the version. The exit status is 0 for success, 1 for a failure, 2 for wrong\n"
           "usage, and 3 when a model depends on its solver.\n");
}
