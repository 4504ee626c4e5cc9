/* Completion scripts for shells, from the tables of commands and options. */
#include "print.h"

/* Names and choices are plain words, so only descriptions need quoting. */
static const char *joined(const char *const *words) {
    return keep(g_strjoinv(" ", (char **)words));
}

static const char *const *method_names(void) {
    const char **names = keep(g_new0(const char *, odl_method_count() + 1));
    for (size_t m = 0; m < odl_method_count(); m++)
        names[m] = odl_method_at(m).name;
    return names;
}

/* What the option's value may be, with spaces between; NULL if there is no such list. */
static const char *words_of(const odl_option *entry) {
    if (entry->kind == ODL_VALUE_SWITCH)
        return "yes no";
    if (entry->kind == ODL_VALUE_METHOD)
        return joined(method_names());
    return entry->choices ? joined(entry->choices()) : NULL;
}

/* The parts of a script. Each command is begun, given its options, and ended. */
typedef struct dialect {
    const char *head;
    void (*list_command)(GString *out, const command *chosen);
    const char *after_list;
    void (*begin_command)(GString *out, const command *chosen);
    void (*add_option)(GString *out, const command *chosen, const odl_option *entry);
    void (*end_command)(GString *out, const command *chosen);
    const char *tail;
} dialect;

static void bash_list(GString *out, const command *chosen) {
    g_string_append_printf(out, " %s", chosen->name);
}

static void case_begin(GString *out, const command *chosen) {
    g_string_append_printf(out, "    %s)\n", chosen->name);
}

static void bash_option(GString *out, const command *chosen, const odl_option *entry) {
    (void)chosen;
    g_string_append_printf(out, "        options+=' --%s'\n", entry->name);
    if (!entry->placeholder)
        return;
    const char *words = words_of(entry);
    g_string_append_printf(out, "        values[--%s]='%s'\n", entry->name, words ? words : "");
    if (short_name(entry))
        g_string_append_printf(out, "        values[-%c]=''\n", short_name(entry));
}

static void bash_end(GString *out, const command *chosen) {
    if (chosen->operand_choices)
        g_string_append_printf(out, "        words='%s'\n", joined(chosen->operand_choices()));
    g_string_append(out, "        ;;\n");
}

static const dialect bash = {
    .head = "_odelock() {\n"
            "    local current=$2 previous=$3 options= words=\n"
            "    local -A values\n"
            "    # Bash splits --name=value into three words.\n"
            "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
            "    [[ $current == = ]] && current=\n"
            "    if ((COMP_CWORD == 1)) || [[ $previous == help ]]; then\n"
            "        options='--help --version' words='help",
    .list_command = bash_list,
    .after_list = "'\n    fi\n    case ${COMP_WORDS[1]} in\n",
    .begin_command = case_begin,
    .add_option = bash_option,
    .end_command = bash_end,
    .tail = "    esac\n"
            "    if [[ $previous == -* && ${values[$previous]+known} ]]; then\n"
            "        words=${values[$previous]}\n"
            "    elif [[ $current == -* ]]; then\n"
            "        words=$options\n"
            "    fi\n"
            "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
            "}\n"
            "complete -o default -F _odelock odelock\n",
};

static void zsh_list(GString *out, const command *chosen) {
    g_autofree char *item = g_shell_quote(format_text("%s:%s", chosen->name, chosen->summary));
    g_string_append_printf(out, "        %s\n", item);
}

static void zsh_begin(GString *out, const command *chosen) {
    case_begin(out, chosen);
    g_string_append(out, "        _arguments");
}

static void zsh_spec(GString *out, const char *name, const odl_option *entry) {
    g_autoptr(GString) help = g_string_new(entry->help);
    g_string_replace(help, "]", "\\]", 0);
    const char *words = words_of(entry);
    const char *action = entry->kind == ODL_VALUE_PATH ? "_files" : " ";
    const char *value = entry->placeholder
                            ? format_text(":value:%s", words ? format_text("(%s)", words) : action)
                            : "";
    const bool repeats = adds_up(entry);
    g_autofree char *spec =
        g_shell_quote(format_text("%s%s[%s]%s", repeats ? "*" : "", name, help->str, value));
    g_string_append_printf(out, " \\\n            %s", spec);
}

static void zsh_option(GString *out, const command *chosen, const odl_option *entry) {
    (void)chosen;
    zsh_spec(out, format_text("--%s%s", entry->name, entry->placeholder ? "=" : ""), entry);
    if (short_name(entry))
        zsh_spec(out, format_text("-%c", short_name(entry)), entry);
}

static void zsh_end(GString *out, const command *chosen) {
    if (chosen->operand_choices)
        g_string_append_printf(out, " '1:name:(%s)'", joined(chosen->operand_choices()));
    else if (chosen->max_operands > 0)
        g_string_append(out, " '*:file:_files'");
    g_string_append(out, "\n        ;;\n");
}

static const dialect zsh = {
    .head = "#compdef odelock\n"
            "if ((CURRENT == 2)); then\n"
            "    local -a names=(\n",
    .list_command = zsh_list,
    .after_list = "    )\n"
                  "    _describe command names\n"
                  "    return\n"
                  "fi\n"
                  "shift words\n"
                  "((CURRENT--))\n"
                  "case $words[1] in\n",
    .begin_command = zsh_begin,
    .add_option = zsh_option,
    .end_command = zsh_end,
    .tail = "esac\n",
};

static void fish_list(GString *out, const command *chosen) {
    g_autofree char *summary = g_shell_quote(chosen->summary);
    g_string_append_printf(out, "complete -c odelock -n __fish_use_subcommand -f -a %s -d %s\n",
                           chosen->name, summary);
}

static void fish_rule(GString *out, const command *chosen) {
    g_string_append_printf(out, "complete -c odelock -n '__fish_seen_subcommand_from %s'",
                           chosen->name);
}

static void fish_begin(GString *out, const command *chosen) {
    g_string_append_printf(out, "\n# %s\n", chosen->name);
}

static void fish_option(GString *out, const command *chosen, const odl_option *entry) {
    fish_rule(out, chosen);
    g_string_append_printf(out, " -l %s", entry->name);
    if (short_name(entry))
        g_string_append_printf(out, " -s %c", short_name(entry));
    if (entry->placeholder)
        g_string_append(out, entry->kind == ODL_VALUE_PATH ? " -r" : " -x");
    if (words_of(entry))
        g_string_append_printf(out, " -a '%s'", words_of(entry));
    g_autofree char *help = g_shell_quote(entry->help);
    g_string_append_printf(out, " -d %s\n", help);
}

static void fish_end(GString *out, const command *chosen) {
    if (!chosen->operand_choices)
        return;
    fish_rule(out, chosen);
    g_string_append_printf(out, " -f -a '%s'\n", joined(chosen->operand_choices()));
}

static const dialect fish = {"", fish_list, "", fish_begin, fish_option, fish_end, ""};

static const char *const *shell_names(void) {
    static const char *const names[] = {"bash", "zsh", "fish", NULL};
    return names;
}

static void write_script(GString *out, const dialect *shell) {
    g_string_append(out, shell->head);
    for (size_t c = 0; commands[c]; c++)
        shell->list_command(out, commands[c]);
    g_string_append(out, shell->after_list);
    for (size_t c = 0; commands[c]; c++) {
        shell->begin_command(out, commands[c]);
        for (const option_use *use = option_groups(commands[c]); use->options; use++)
            for (const odl_option *entry = use->options; entry->name; entry++)
                shell->add_option(out, commands[c], entry);
        shell->end_command(out, commands[c]);
    }
    g_string_append(out, shell->tail);
}

static odl_status run(invocation *call, void *settings, odl_error *error) {
    (void)settings;
    const dialect *const dialects[] = {&bash, &zsh, &fish};
    for (size_t s = 0; s < G_N_ELEMENTS(dialects); s++) {
        if (!g_str_equal(call->operands[0], shell_names()[s]))
            continue;
        g_autoptr(GString) script = g_string_new(NULL);
        write_script(script, dialects[s]);
        print_document(call, script->str);
        return ODL_OK;
    }
    return WRONG_USAGE(error, "the shell must be %s, not \"%.100s\"", join_choices(shell_names()),
                       call->operands[0]);
}

const command completion_command = {
    .name = "completion",
    .summary = "print a shell's completion script",
    .usage = (const char *const[]){"bash|zsh|fish", NULL},
    .description = "Prints a script that completes commands, options and their values. `make "
                   "install` puts all three where the shells look for them.",
    .operand_choices = shell_names,
    .examples = (const char *const[]){"fish > ~/.config/fish/completions/odelock.fish", NULL},
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
