#include "discover/skeleton.h"

#include "data/data.h"
#include "equations/mistakes.h"

void odl_skeleton_release(odl_skeleton *skeleton) {
    odl_equations_free(skeleton->equations);
    odl_arena_release(&skeleton->arena);
}

/* The language keeps t and pi for itself, and cannot quote a backquote. */
static odl_status check_name(const char *name, bool is_input, odl_error *error) {
    bool is_plain = strlen(name) <= ODL_EQUATIONS_MAX_NAME_BYTES && g_utf8_validate(name, -1, NULL);
    for (const char *c = name; is_plain && *c; c = g_utf8_next_char(c))
        is_plain = *c != '`' && !g_unichar_iscntrl(g_utf8_get_char(c));
    if (is_plain && strcmp(name, "t") != 0 && !(is_input && strcmp(name, "pi") == 0))
        return ODL_OK;
    return ODL_FAIL(error, ODL_ERROR_DATA, "equations cannot name the column %s; rename it", name);
}

/* x' = net(x, y, u), and so on. */
static odl_status write_free(const odl_columns *columns, odl_equations **equations,
                             odl_error *error) {
    const size_t states = columns->state_count, count = states + columns->input_count;
    if (count > ODL_DISCOVER_MAX_VARIABLES)
        return ODL_FAIL(error, ODL_ERROR_LIMIT,
                        "formulas can have at most %d states and inputs, and the data have %zu; "
                        "choose among them with --states and --inputs",
                        ODL_DISCOVER_MAX_VARIABLES, count);
    g_autoptr(GString) arguments = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t c = 0; c < count; c++) {
        const char *name = c < states ? columns->states[c] : columns->inputs[c - states];
        const bool is_time = c == states + odl_columns_time_input(columns);
        if (!is_time)
            ODL_TRY(check_name(name, c >= states, error));
        odl_append_name(g_string_append(arguments, c > 0 ? ", " : ""), is_time ? "t" : name);
    }
    for (size_t c = 0; c < states; c++) {
        odl_append_name(text, columns->states[c]);
        g_string_append_printf(text, "' = net(%s)\n", arguments->str);
    }
    return odl_equations_parse(text->str, NULL, equations, error);
}

/* The symbol that is the whole of a span, or NULL. */
static const odl_symbol *lone_symbol(const odl_equations *equations, odl_span span) {
    for (size_t k = 0; k < equations->terms.count; k++) {
        const odl_term *term = &equations->terms.items[k];
        if (term->kind != ODL_TERM_NAME || term->at != span.at)
            continue;
        const odl_symbol *symbol = &equations->symbols.items[term->index];
        const size_t quotes = equations->text[span.at] == '`' ? 2 : 0;
        return strlen(symbol->name) + quotes == span.end - span.at ? symbol : NULL;
    }
    return NULL;
}

static odl_status add_argument(odl_skeleton *s, size_t argument, odl_slot *slot, odl_error *error) {
    const odl_span span = s->equations->arguments.items[argument];
    const odl_symbol *symbol = lone_symbol(s->equations, span);
    g_autofree char *text = g_strdup_printf(symbol ? "%.*s" : "(%.*s)", (int)(span.end - span.at),
                                            s->equations->text + span.at);
    size_t v = 0;
    while (v < s->variable_count && strcmp(s->variables[v].text, text) != 0)
        v++;
    if (v == ODL_DISCOVER_MAX_VARIABLES)
        return ODL_FAIL_AT(s->equations, span.at, error, ODL_ERROR_LIMIT,
                           "formulas can have at most %d different arguments",
                           ODL_DISCOVER_MAX_VARIABLES);
    if (v == s->variable_count)
        s->variables[s->variable_count++] =
            (odl_variable){odl_arena_copy_text(&s->arena, text), symbol ? symbol->name : NULL,
                           argument, symbol && symbol->kind == ODL_SYMBOL_TIME};
    slot->variables |= 1U << v;
    return s->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

/* From the signs on either side of it. */
static odl_slot slot_at(const char *text, odl_span span) {
    size_t before = span.at;
    while (before > 0 && g_ascii_isspace(text[before - 1]))
        before--;
    const char left = text[before - 1], right = text[span.end + strspn(text + span.end, " \t")];
    const bool opens = strchr("=(,", left), closes = strchr("\n;#),", right);
    size_t operand = before - 1;
    while (operand > 0 && g_ascii_isspace(text[operand - 1]))
        operand--;
    const bool follows_sum = left == '+' && !strchr("*/^-", text[operand - 1]);
    return (odl_slot){.text = span,
                      .is_added =
                          (opens || follows_sum) && (closes || right == '+' || right == '-')};
}

/* A slot's variables must be known before its formula is. */
static odl_status refuse_nesting(const odl_equations *equations, odl_error *error) {
    for (size_t k = 0; k < equations->terms.count; k++) {
        const odl_term *term = &equations->terms.items[k];
        const bool is_network = term->kind == ODL_TERM_NETWORK ||
                                (term->kind == ODL_TERM_NAME &&
                                 equations->symbols.items[term->index].depends & ODL_ON_NETWORKS);
        for (size_t n = 0; is_network && n < equations->nets.count; n++)
            if (term->at > equations->nets.items[n].text.at &&
                term->at < equations->nets.items[n].text.end)
                return ODL_MISTAKE(equations, term->at, error,
                                   "discover cannot replace a network whose argument depends on "
                                   "another");
    }
    return ODL_OK;
}

/* Whether a name is a letter, digits and the suffix, as those of new parameters are. */
static bool is_taken(const char *name, const char *suffix) {
    const size_t digits = name[0] ? strspn(name + 1, "0123456789") : 0;
    return digits > 0 && strchr("cks", g_ascii_tolower(name[0])) &&
           strcmp(name + 1 + digits, suffix) == 0;
}

static const char *free_suffix(const odl_equations *equations, odl_arena *arena) {
    g_autoptr(GString) suffix = g_string_new(NULL);
    for (size_t s = 0; s < equations->symbols.count;) {
        if (is_taken(equations->symbols.items[s++].name, suffix->str)) {
            g_string_append_c(suffix, '_');
            s = 0;
        }
    }
    return odl_arena_copy_text(arena, suffix->str);
}

odl_status odl_skeleton_create(const odl_equations *equations, const odl_columns *columns,
                               odl_skeleton *skeleton, odl_error *error) {
    skeleton->is_free = !equations;
    skeleton->equations = odl_equations_share(equations);
    if (skeleton->is_free)
        ODL_TRY(write_free(columns, &skeleton->equations, error));
    equations = skeleton->equations;
    if (equations->nets.count == 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "%s has no net(...) to find a formula for; write one where a part is "
                        "unknown, or use fit",
                        equations->name);
    ODL_TRY(refuse_nesting(equations, error));
    skeleton->slot_count = equations->nets.count;
    skeleton->slots = ODL_NEW(&skeleton->arena, odl_slot, skeleton->slot_count);
    skeleton->suffix = free_suffix(equations, &skeleton->arena);
    if (skeleton->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t k = 0; k < skeleton->slot_count; k++) {
        const odl_net *net = &equations->nets.items[k];
        skeleton->slots[k] = slot_at(equations->text, net->text);
        for (size_t a = 0; a < net->argument_count; a++)
            ODL_TRY(add_argument(skeleton, net->first_argument + a, &skeleton->slots[k], error));
    }
    return ODL_OK;
}
