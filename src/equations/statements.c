#include "base/numbers.h"
#include "equations/reader.h"

static odl_symbol *symbol_at(const odl_reader *reader, size_t symbol) {
    return &reader->equations->symbols.items[symbol];
}

static bool is_word(const odl_token *token, const char *word) {
    return token->kind == ODL_TOKEN_NAME && strcmp(token->name, word) == 0;
}

static odl_status take_name(odl_reader *reader, const char *what, odl_token *name) {
    *name = reader->token;
    return odl_reader_take(reader, ODL_TOKEN_NAME, what);
}

static odl_status declare(odl_reader *reader, const odl_token *name, odl_symbol_kind kind,
                          size_t *symbol) {
    ODL_TRY(odl_reader_symbol(reader, name, symbol));
    odl_equations *equations = reader->equations;
    odl_symbol *declared = symbol_at(reader, *symbol);
    if (declared->kind != ODL_SYMBOL_INPUT)
        return ODL_MISTAKE(equations, name->text.at, reader->error,
                           "%s is declared already, in line %zu", name->name,
                           odl_place_of(equations, declared->at).line);
    declared->kind = kind;
    declared->at = name->text.at;
    if (kind != ODL_SYMBOL_STATE && kind != ODL_SYMBOL_PARAMETER)
        return ODL_OK;
    odl_indices *list = kind == ODL_SYMBOL_STATE ? &equations->states : &equations->parameters;
    declared->index = list->count;
    ODL_APPEND(*list, *symbol, &equations->arena);
    if (equations->states.count > ODL_EQUATIONS_MAX_STATES ||
        equations->parameters.count > ODL_EQUATIONS_MAX_PARAMETERS)
        return ODL_FAIL_AT(equations, name->text.at, reader->error, ODL_ERROR_LIMIT,
                           "there may be at most %d states and %d parameters",
                           ODL_EQUATIONS_MAX_STATES, ODL_EQUATIONS_MAX_PARAMETERS);
    return ODL_OK;
}

static odl_status take_signed_number(odl_reader *reader, const char *what, double *value) {
    const int sign = reader->token.kind;
    if (sign == '-' || sign == '+')
        ODL_TRY(odl_reader_advance(reader));
    *value = sign == '-' ? -reader->token.number : reader->token.number;
    return odl_reader_take(reader, ODL_TOKEN_NUMBER, what);
}

static odl_status read_interval(odl_reader *reader, odl_symbol *parameter) {
    ODL_TRY(odl_reader_advance(reader));
    ODL_TRY(odl_reader_take(reader, '[', "[, as in `in [0, 1]`"));
    ODL_TRY(take_signed_number(reader, "a number for the bound", &parameter->low));
    ODL_TRY(odl_reader_take(reader, ',', "a comma"));
    ODL_TRY(take_signed_number(reader, "a number for the bound", &parameter->high));
    return odl_reader_take(reader, ']', "]");
}

static odl_status read_bounds(odl_reader *reader, odl_symbol *parameter) {
    parameter->low = -INFINITY;
    parameter->high = INFINITY;
    if (is_word(&reader->token, "in"))
        return read_interval(reader, parameter);
    for (;;) {
        const int kind = reader->token.kind;
        double *bound = kind == '>' || kind == ODL_TOKEN_AT_LEAST  ? &parameter->low
                        : kind == '<' || kind == ODL_TOKEN_AT_MOST ? &parameter->high
                                                                   : NULL;
        if (!bound || isfinite(*bound))
            return ODL_OK;
        ODL_TRY(odl_reader_advance(reader));
        ODL_TRY(take_signed_number(reader, "a number for the bound", bound));
    }
}

/* k = 0.1 > 0 */
static odl_status read_parameter(odl_reader *reader, const odl_token *name) {
    size_t symbol = 0;
    ODL_TRY(declare(reader, name, ODL_SYMBOL_PARAMETER, &symbol));
    odl_symbol *parameter = symbol_at(reader, symbol);
    ODL_TRY(odl_reader_take(reader, '=', "= and a guess"));
    parameter->guess_text.at = reader->token.text.at;
    ODL_TRY(take_signed_number(reader, "a number for the guess", &parameter->guess));
    parameter->guess_text.end = reader->taken_end;
    ODL_TRY(read_bounds(reader, parameter));
    if (reader->token.kind != ',' && reader->token.kind != ODL_TOKEN_END)
        return odl_reader_expected(reader, "a bound, or a comma, after the plain number");
    if (parameter->guess < parameter->low || parameter->guess > parameter->high)
        return ODL_MISTAKE(reader->equations, parameter->guess_text.at, reader->error,
                           "the guess of %s, %g, lies outside its bounds, %g to %g", name->name,
                           parameter->guess, parameter->low, parameter->high);
    return ODL_OK;
}

/* A constant, a definition or a slope, from its = on. */
static odl_status read_value(odl_reader *reader, const odl_token *name, odl_symbol_kind kind) {
    size_t symbol = 0;
    odl_expression value;
    if (kind == ODL_SYMBOL_STATE && reader->token.kind == '\'')
        return ODL_MISTAKE(reader->equations, name->text.at, reader->error,
                           "a second derivative needs a second state, as in x' = v; v' = -x");
    ODL_TRY(odl_reader_take(reader, '=', "="));
    ODL_TRY(declare(reader, name, kind, &symbol));
    ODL_TRY(odl_read_expression(reader, &value));
    symbol_at(reader, symbol)->value = value;
    return ODL_OK;
}

static odl_status read_list(odl_reader *reader, odl_symbol_kind kind) {
    for (;;) {
        odl_token name;
        ODL_TRY(take_name(reader, "a name", &name));
        ODL_TRY(kind == ODL_SYMBOL_PARAMETER ? read_parameter(reader, &name)
                                             : read_value(reader, &name, kind));
        if (reader->token.kind != ',')
            return ODL_OK;
        ODL_TRY(odl_reader_advance(reader));
    }
}

static odl_status read_start_time(odl_reader *reader) {
    odl_equations *equations = reader->equations;
    const size_t at = reader->token.text.at;
    if (is_word(&reader->token, "start")) {
        equations->starts_at_first_rows = true;
        return odl_reader_advance(reader);
    }
    double time = 0;
    ODL_TRY(take_signed_number(reader, "a time, or the word start", &time));
    if (time != equations->start_time && !isnan(equations->start_time))
        return ODL_MISTAKE(equations, at, reader->error,
                           "all starts must be at one time, and another is at %g",
                           equations->start_time);
    equations->start_time = time;
    return ODL_OK;
}

/* x(0) = ..., from within its bracket. */
static odl_status read_start(odl_reader *reader, const odl_token *name) {
    size_t symbol = 0;
    odl_expression start;
    ODL_TRY(read_start_time(reader));
    ODL_TRY(odl_reader_take(reader, ')', ")"));
    ODL_TRY(odl_reader_take(reader, '=', "="));
    ODL_TRY(odl_reader_symbol(reader, name, &symbol));
    ODL_TRY(odl_read_expression(reader, &start));
    odl_symbol *state = symbol_at(reader, symbol);
    if (odl_is_given(state->start))
        return ODL_MISTAKE(reader->equations, name->text.at, reader->error,
                           "%s has a start already, in line %zu", name->name,
                           odl_place_of(reader->equations, state->start_at).line);
    state->start = start;
    state->start_at = name->text.at;
    return ODL_OK;
}

static odl_status read_noise(odl_reader *reader, odl_noise *noise) {
    static const char *const names[] = {"normal", "lognormal", "poisson"};
    odl_token name;
    ODL_TRY(take_name(reader, "normal, lognormal or poisson", &name));
    odl_suggestion suggestion = {.misspelt = name.name};
    for (*noise = 0; *noise < ODL_COUNT(names); (*noise)++) {
        if (g_ascii_strcasecmp(name.name, names[*noise]) == 0)
            return ODL_OK;
        odl_suggestion_consider(&suggestion, names[*noise]);
    }
    return ODL_MISTAKE(reader->equations, name.text.at, reader->error,
                       "the noise is normal, lognormal or poisson, and not %s%s", name.name,
                       odl_suggestion_text(&suggestion));
}

/* y ~ normal(...), from after its ~. */
static odl_status read_measurement(odl_reader *reader, const odl_token *column) {
    odl_equations *equations = reader->equations;
    odl_measurement measurement = {.column = odl_arena_copy_text(&equations->arena, column->name),
                                   .at = column->text.at};
    ODL_TRY(read_noise(reader, &measurement.noise));
    ODL_TRY(odl_reader_take(reader, '(', "("));
    ODL_TRY(odl_read_expression(reader, &measurement.mean));
    if (reader->token.kind == ',' && measurement.noise != ODL_POISSON) {
        ODL_TRY(odl_reader_advance(reader));
        ODL_TRY(odl_read_expression(reader, &measurement.deviation));
    }
    ODL_APPEND(equations->measurements, measurement, &equations->arena);
    return odl_reader_take(reader, ')', ")");
}

/* column -> x */
static odl_status read_dose(odl_reader *reader) {
    odl_equations *equations = reader->equations;
    odl_token column, state;
    ODL_TRY(take_name(reader, "a column", &column));
    ODL_TRY(odl_reader_take(reader, ODL_TOKEN_ARROW, "-> and a state"));
    ODL_TRY(take_name(reader, "a state", &state));
    odl_dose dose = {odl_arena_copy_text(&equations->arena, column.name), column.text.at,
                     state.text.at, 0};
    ODL_TRY(odl_reader_symbol(reader, &state, &dose.state));
    ODL_APPEND(equations->doses, dose, &equations->arena);
    return ODL_OK;
}

/* A name after a name: the first has to be a keyword. */
static odl_status read_declaration(odl_reader *reader, const odl_token *keyword) {
    static const char *const keywords[] = {"param", "const", "dose"};
    if (g_ascii_strcasecmp(keyword->name, "param") == 0)
        return read_list(reader, ODL_SYMBOL_PARAMETER);
    if (g_ascii_strcasecmp(keyword->name, "const") == 0)
        return read_list(reader, ODL_SYMBOL_CONSTANT);
    if (g_ascii_strcasecmp(keyword->name, "dose") == 0)
        return read_dose(reader);
    odl_suggestion suggestion = {.misspelt = keyword->name};
    for (size_t k = 0; k < ODL_COUNT(keywords); k++)
        odl_suggestion_consider(&suggestion, keywords[k]);
    return ODL_MISTAKE(reader->equations, keyword->text.at, reader->error,
                       "a declaration begins with param, const or dose, and not with %s%s",
                       keyword->name, odl_suggestion_text(&suggestion));
}

static odl_status read_statement(odl_reader *reader) {
    odl_token name;
    ODL_TRY(take_name(reader, "a name to begin a statement", &name));
    const int kind = reader->token.kind;
    if (kind == ODL_TOKEN_NAME)
        return read_declaration(reader, &name);
    if (kind == '=')
        return read_value(reader, &name, ODL_SYMBOL_DEFINITION);
    if (kind == '/' && name.name[0] == 'd' && name.name[1])
        return ODL_MISTAKE(reader->equations, name.text.at, reader->error,
                           "a slope is written %s' = ...", name.name + 1);
    if (kind != '\'' && kind != '(' && kind != '~')
        return odl_reader_expected(reader, "=, ', ( or ~ after the name");
    ODL_TRY(odl_reader_advance(reader));
    return kind == '\''  ? read_value(reader, &name, ODL_SYMBOL_STATE)
           : kind == '(' ? read_start(reader, &name)
                         : read_measurement(reader, &name);
}

odl_status odl_read_statements(odl_equations *equations, odl_error *error) {
    g_autoptr(GHashTable) symbols = g_hash_table_new(g_str_hash, g_str_equal);
    odl_reader reader = {.equations = equations, .error = error, .symbols = symbols};
    equations->start_time = NAN;
    ODL_TRY(odl_reader_advance(&reader));
    while (equations->text[reader.token.text.at]) {
        if (reader.token.kind != ODL_TOKEN_END)
            ODL_TRY(read_statement(&reader));
        ODL_TRY(odl_reader_take(&reader, ODL_TOKEN_END, "an operator, or the statement's end"));
    }
    return equations->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

odl_status odl_read_phrases(odl_equations *equations, odl_error *error) {
    g_autoptr(GHashTable) symbols = g_hash_table_new(g_str_hash, g_str_equal);
    odl_reader reader = {.equations = equations, .error = error, .symbols = symbols};
    do {
        ODL_TRY(odl_reader_advance(&reader));
        odl_phrase phrase = {.text = reader.token.text};
        ODL_TRY(odl_read_expression(&reader, &phrase.expression));
        phrase.text.end = reader.taken_end;
        ODL_APPEND(equations->phrases, phrase, &equations->arena);
    } while (reader.token.kind == ',');
    if (equations->text[reader.token.text.at])
        return odl_reader_expected(&reader, "an operator or a comma");
    return equations->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
