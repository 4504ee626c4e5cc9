#include "base/numbers.h"
#include "equations/reader.h"

/* Longer spellings come first. The last six are what a paper or a word processor has. */
static const struct {
    const char *spelling;
    int kind;
} SIGNS[] = {
    {"<=", ODL_TOKEN_AT_MOST}, {">=", ODL_TOKEN_AT_LEAST},
    {"==", ODL_TOKEN_EQUAL},   {"!=", ODL_TOKEN_UNEQUAL},
    {"->", ODL_TOKEN_ARROW},   {"**", '^'},
    {";", ODL_TOKEN_END},      {"\n", ODL_TOKEN_END},
    {"\u2212", '-'},           {"\u2013", '-'},
    {"\u00D7", '*'},           {"\u00B7", '*'},
    {"\u2032", '\''},          {"\u2019", '\''},
};

static const char *skip_blanks(const char *c) {
    while (*c != '\n' && g_unichar_isspace(g_utf8_get_char(c)))
        c = g_utf8_next_char(c);
    return *c == '#' ? c + strcspn(c, "\n") : c;
}

static bool is_in_word(const char *c) {
    const gunichar character = g_utf8_get_char(c);
    return character == '_' || g_unichar_isalpha(character) || g_unichar_isdigit(character) ||
           g_unichar_ismark(character);
}

void odl_append_name(GString *text, const char *name) {
    const char *c = name;
    while (is_in_word(c))
        c = g_utf8_next_char(c);
    g_string_append_printf(text, *c || g_ascii_isdigit(*name) ? "`%s`" : "%s", name);
}

static odl_status read_number(odl_reader *reader, const char *first, const char **end) {
    static const char digits[] = "0123456789";
    const char *c = first + strspn(first, digits);
    c += *c == '.' ? 1 + strspn(c + 1, digits) : 0;
    if (g_ascii_tolower(*c) == 'e') {
        const char *exponent = c + 1 + (c[1] == '+' || c[1] == '-');
        c = g_ascii_isdigit(*exponent) ? exponent + strspn(exponent, digits) : c;
    }
    *end = c;
    g_autofree char *spelling = g_strndup(first, (size_t)(c - first));
    reader->token.kind = ODL_TOKEN_NUMBER;
    reader->token.number = g_ascii_strtod(spelling, NULL);
    if (isinf(reader->token.number))
        return ODL_MISTAKE(reader->equations, reader->token.text.at, reader->error,
                           "this number is too large");
    return ODL_OK;
}

static odl_status read_name(odl_reader *reader, const char *first, const char **end) {
    odl_token *token = &reader->token;
    const bool is_quoted = *first == '`';
    const char *c = first += is_quoted;
    while (is_quoted ? *c != '`' && !g_unichar_iscntrl(g_utf8_get_char(c)) : is_in_word(c))
        c = g_utf8_next_char(c);
    if (is_quoted && (*c != '`' || c == first))
        return ODL_MISTAKE(reader->equations, token->text.at, reader->error,
                           "expected a name and a closing backquote after this one");
    if (c - first > ODL_EQUATIONS_MAX_NAME_BYTES)
        return ODL_FAIL_AT(reader->equations, token->text.at, reader->error, ODL_ERROR_LIMIT,
                           "a name may have at most %d bytes", ODL_EQUATIONS_MAX_NAME_BYTES);
    token->kind = ODL_TOKEN_NAME;
    memcpy(token->name, first, (size_t)(c - first));
    token->name[c - first] = '\0';
    *end = c + is_quoted;
    return ODL_OK;
}

static odl_status read_sign(odl_reader *reader, const char *first, const char **end) {
    for (size_t s = 0; s < ODL_COUNT(SIGNS); s++) {
        if (strncmp(first, SIGNS[s].spelling, strlen(SIGNS[s].spelling)) == 0) {
            reader->token.kind = SIGNS[s].kind;
            *end = first + strlen(SIGNS[s].spelling);
            return ODL_OK;
        }
    }
    const gunichar character = g_utf8_get_char(first);
    if (!g_unichar_isgraph(character))
        return ODL_MISTAKE(reader->equations, reader->token.text.at, reader->error,
                           "the character U+%04X has no meaning here", character);
    *end = g_utf8_next_char(first);
    reader->token.kind = (unsigned char)*first;
    return ODL_OK;
}

odl_status odl_reader_advance(odl_reader *reader) {
    odl_token *token = &reader->token;
    const char *text = reader->equations->text, *first = skip_blanks(text + token->text.end);
    const char *end = first;
    reader->taken_end = token->text.end;
    token->kind = ODL_TOKEN_END;
    token->text.at = (size_t)(first - text);
    if (g_ascii_isdigit(*first) || (*first == '.' && g_ascii_isdigit(first[1])))
        ODL_TRY(read_number(reader, first, &end));
    else if (*first == '`' || is_in_word(first))
        ODL_TRY(read_name(reader, first, &end));
    else if (*first)
        ODL_TRY(read_sign(reader, first, &end));
    token->text.end = (size_t)(end - text);
    return ODL_OK;
}

odl_status odl_reader_expected(const odl_reader *reader, const char *what) {
    const odl_span found = reader->token.text;
    const char *first = reader->equations->text + found.at;
    if (*first == '\n' || *first == '\0')
        return ODL_MISTAKE(reader->equations, reader->taken_end, reader->error,
                           "expected %s, but the line ends", what);
    return ODL_MISTAKE(reader->equations, found.at, reader->error, "expected %s, but found %.*s",
                       what, (int)odl_min(found.end - found.at, sizeof reader->token.name + 1),
                       first);
}

odl_status odl_reader_take(odl_reader *reader, int kind, const char *what) {
    return reader->token.kind == kind ? odl_reader_advance(reader)
                                      : odl_reader_expected(reader, what);
}

odl_status odl_reader_symbol(odl_reader *reader, const odl_token *name, size_t *symbol) {
    odl_equations *equations = reader->equations;
    *symbol = GPOINTER_TO_SIZE(g_hash_table_lookup(reader->symbols, name->name)) - 1;
    if (*symbol != ODL_NONE)
        return ODL_OK;
    *symbol = equations->symbols.count;
    char *kept = odl_arena_copy_text(&equations->arena, name->name);
    const odl_symbol input = {.name = kept, .at = name->text.at};
    ODL_APPEND(equations->symbols, input, &equations->arena);
    if (equations->arena.failed)
        return ODL_OUT_OF_MEMORY(reader->error);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): GLib's way to keep a number */
    g_hash_table_insert(reader->symbols, kept, GSIZE_TO_POINTER(*symbol + 1));
    return ODL_OK;
}
