#include "discover/spelling.h"

#include "base/numbers.h"

#include <float.h>

enum { LINE_BYTES = 80 }; /* from which declarations go on in another statement */
enum { USUAL_DIGITS = 4 };

typedef struct speller {
    const odl_skeleton *skeleton;
    odl_formulas formulas;
    int digits; /* of the numbers, or 0 to write their names */
    GString *text;
} speller;

static void append_rounded(const speller *s, double value) {
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_autofree char *format = g_strdup_printf("%%.%dg", s->digits);
    g_string_append(s->text, g_ascii_formatd(number, sizeof number, format, value));
}

/* Term k's coefficient is c(k + 1). */
static void append_coefficient(const speller *s, size_t k) {
    if (s->digits > 0)
        append_rounded(s, fabs(s->formulas.items[k].coefficient));
    else
        g_string_append_printf(s->text, "c%zu%s", k + 1, s->skeleton->suffix);
}

/* The inner parameters are k1, k2 and so on. */
static void append_inner(const speller *s, size_t k, size_t which) {
    const size_t owner = odl_factor_owner(s->formulas, k);
    const double value = s->formulas.items[k].factor.inner[which];
    if (s->digits == 0) {
        g_string_append_printf(s->text, "k%zu%s",
                               odl_first_parameter(s->formulas, owner) - owner + which + 1,
                               s->skeleton->suffix);
        return;
    }
    const bool needs_brackets = value < 0 && s->text->str[s->text->len - 1] != '(';
    g_string_append(s->text, needs_brackets ? "(" : "");
    append_rounded(s, value);
    g_string_append(s->text, needs_brackets ? ")" : "");
}

/* Whether a product may go on with it as it is. */
static bool binds_tightly(const odl_shape *shape) {
    const odl_term *last = &shape->source->terms.items[shape->phrase.expression.end - 1];
    const char first = shape->source->text[shape->phrase.text.at];
    return first != '-' && first != '+' &&
           (last->kind != ODL_TERM_OPERATION ||
            !(last->op == ODL_OP_ADD || last->op == ODL_OP_SUBTRACT || odl_op_compares(last->op)));
}

/* The shape's own text, with its names replaced. In postfix form they keep their order. */
static void append_factor(const speller *s, size_t k) {
    const odl_factor *factor = &s->formulas.items[k].factor;
    const odl_shape *shape = factor->shape;
    const odl_equations *source = shape->source;
    const bool is_tight = binds_tightly(shape);
    size_t copied = shape->phrase.text.at;
    if (is_tight && g_str_has_prefix(source->text + copied, "1/"))
        copied++;
    else
        g_string_append(s->text, is_tight ? "*" : "*(");
    for (size_t j = shape->phrase.expression.first; j < shape->phrase.expression.end; j++) {
        const odl_term *term = &source->terms.items[j];
        const size_t role =
            term->kind == ODL_TERM_NAME ? odl_shape_role(shape, term->index) : ODL_NONE;
        if (role == ODL_NONE)
            continue;
        g_string_append_len(s->text, source->text + copied, (gssize)(term->at - copied));
        if (role < ODL_MOST_OPERANDS)
            g_string_append(s->text, s->skeleton->variables[factor->variables[role]].text);
        else
            append_inner(s, k, role - ODL_MOST_OPERANDS);
        copied = term->at + strlen(source->symbols.items[term->index].name) +
                 (source->text[term->at] == '`' ? 2 : 0);
    }
    g_string_append_len(s->text, source->text + copied, (gssize)(shape->phrase.text.end - copied));
    g_string_append(s->text, is_tight ? "" : ")");
}

/* Those above the line if `sign` is 1, and those below it if -1. */
static void append_powers(const speller *s, const odl_monomial *monomial, int sign) {
    for (size_t v = 0; v < s->skeleton->variable_count; v++) {
        const int power = sign * monomial->powers[v];
        if (power > 0)
            g_string_append_printf(s->text, "%c%s", sign > 0 ? '*' : '/',
                                   s->skeleton->variables[v].text);
        if (power > 1)
            g_string_append_printf(s->text, "^%d", power);
    }
}

static void append_formula(const speller *s, size_t slot) {
    GString *text = s->text;
    const odl_slot *place = &s->skeleton->slots[slot];
    g_string_append(text, place->is_added ? "" : "(");
    const size_t start = text->len;
    for (size_t k = 0; k < s->formulas.count; k++) {
        const odl_summand *term = &s->formulas.items[k];
        if (term->slot != slot)
            continue;
        const bool is_first = text->len == start, is_negative = signbit(term->coefficient);
        if (is_first && is_negative && g_str_has_suffix(text->str, "+ "))
            text->str[start - 2] = '-';
        else
            g_string_append(text, is_negative ? (is_first ? "-" : " - ") : (is_first ? "" : " + "));
        append_coefficient(s, k);
        append_powers(s, &term->monomial, 1);
        if (term->factor.shape)
            append_factor(s, k);
        append_powers(s, &term->monomial, -1);
    }
    g_string_append(text, text->len == start ? "0" : "");
    g_string_append(text, place->is_added ? "" : ")");
}

static void begin_declaration(const speller *s, size_t *line) {
    const bool is_new = s->text->len == *line || s->text->len - *line > LINE_BYTES;
    if (is_new && s->text->len > *line)
        *line = g_string_append_c(s->text, '\n')->len;
    g_string_append(s->text, is_new ? "param " : ", ");
}

static void declare(const speller *s) {
    size_t line = s->text->len;
    for (size_t k = 0; k < s->formulas.count; k++) {
        const odl_summand *term = &s->formulas.items[k];
        begin_declaration(s, &line);
        append_coefficient(s, k);
        odl_append_number(g_string_append(s->text, " = "), fabs(term->coefficient));
        for (size_t j = 0;
             odl_factor_owner(s->formulas, k) == k && j < odl_inner_count(&term->factor); j++) {
            begin_declaration(s, &line);
            append_inner(s, k, j);
            odl_append_number(g_string_append(s->text, " = "), term->factor.inner[j]);
            if (odl_inner_is_positive(term->factor.shape->rule.inner[j]))
                g_string_append(s->text, " > 0");
        }
    }
    g_string_append(s->text, s->formulas.count > 0 ? "\n" : "");
}

/* Bytes of the skeleton, with its slots filled and, unless `given` is NULL, its guesses replaced.
 */
static void append_span(const speller *s, odl_span span, const double *given) {
    const odl_equations *equations = s->skeleton->equations;
    size_t slot = 0, parameter = given ? 0 : equations->parameters.count;
    while (slot < s->skeleton->slot_count && s->skeleton->slots[slot].text.at < span.at)
        slot++;
    for (size_t at = span.at; at < span.end;) {
        if (slot < s->skeleton->slot_count && s->skeleton->slots[slot].text.at == at) {
            append_formula(s, slot);
            at = s->skeleton->slots[slot++].text.end;
        } else if (given && parameter < equations->parameters.count &&
                   odl_parameter_symbol(equations, parameter)->guess_text.at == at) {
            odl_append_number(s->text, given[parameter]);
            at = odl_parameter_symbol(equations, parameter++)->guess_text.end;
        } else {
            g_string_append_c(s->text, equations->text[at++]);
        }
    }
}

char *odl_spell_equations(const odl_skeleton *skeleton, odl_formulas formulas,
                          const double *given) {
    const speller s = {skeleton, formulas, 0, g_string_new(NULL)};
    if (skeleton->is_free)
        declare(&s);
    append_span(&s, (odl_span){0, strlen(skeleton->equations->text)}, given);
    g_string_append(s.text, g_str_has_suffix(s.text->str, "\n") ? "" : "\n");
    if (!skeleton->is_free)
        declare(&s);
    return g_string_free(s.text, false);
}

void odl_formulas_take(odl_formulas formulas, const double *parameters) {
    /* From the last, since the terms before one tell where its parameters are. */
    for (size_t k = formulas.count; k-- > 0;) {
        odl_summand *term = &formulas.items[k];
        const double own = parameters[odl_first_parameter(formulas, k)];
        const size_t inner = odl_first_parameter(formulas, odl_factor_owner(formulas, k)) + 1;
        term->coefficient = signbit(term->coefficient) ? -own : own;
        odl_copy(term->factor.inner, parameters + inner, odl_inner_count(&term->factor));
    }
}

char *odl_spell_formulas(const odl_skeleton *skeleton, odl_formulas formulas,
                         odl_point_set points) {
    double remoteness = 1;
    for (size_t v = 0; v < skeleton->variable_count; v++)
        remoteness =
            fmax(remoteness,
                 odl_remoteness(odl_extent_of(points.values + v * points.count, points.count)));
    const int digits = (int)fmin(USUAL_DIGITS + log10(remoteness), DBL_DIG);
    const speller s = {skeleton, formulas, digits, g_string_new(NULL)};
    const char *text = skeleton->equations->text;
    odl_span line = {0};
    for (size_t slot = 0; slot < skeleton->slot_count; slot++) {
        const odl_span own = skeleton->slots[slot].text;
        if (own.at < line.end)
            continue;
        line = (odl_span){own.at, own.end + strcspn(text + own.end, "\n#")};
        while (line.at > 0 && text[line.at - 1] != '\n')
            line.at--;
        append_span(&s, line, NULL);
        g_string_append_c(s.text, '\n');
    }
    return g_strchomp(g_string_free(s.text, false));
}
