#include "equations/binding.h"

#include "equations/mistakes.h"

typedef struct names {
    const char *const *items;
    size_t count;
} names;

/* A column in the same letter case hides the others, and a T is never taken for the time t. */
static size_t find(names columns, const char *name) {
    for (size_t c = 0; c < columns.count; c++)
        if (strcmp(columns.items[c], name) == 0)
            return c;
    for (size_t c = 0; c < columns.count; c++)
        if (strcmp(columns.items[c], "t") != 0 && odl_same_name(columns.items[c], name))
            return c;
    return ODL_NONE;
}

/* `role` completes "there is no column NAME". */
static odl_status require(const odl_equations *equations, names columns, const char *name,
                          size_t at, const char *role, size_t *column, odl_error *error) {
    if ((*column = find(columns, name)) != ODL_NONE)
        return ODL_OK;
    odl_suggestion suggestion = {.misspelt = name};
    if (!role)
        odl_suggestion_consider_symbols(&suggestion, equations, ~(1U << ODL_SYMBOL_INPUT));
    for (size_t c = 0; c < columns.count; c++)
        odl_suggestion_consider(&suggestion, columns.items[c]);
    if (role)
        return ODL_MISTAKE(equations, at, error, "the data have no column %s %s%s", name, role,
                           odl_suggestion_text(&suggestion));
    return ODL_MISTAKE(equations, at, error,
                       "%s is not declared, and is not a column of the data%s", name,
                       odl_suggestion_text(&suggestion));
}

/* The state or definition that has a column's name, or ODL_NONE. */
static size_t namesake(const odl_equations *equations, names columns, size_t column) {
    size_t found = ODL_NONE;
    for (size_t s = 0; s < equations->symbols.count; s++) {
        const odl_symbol *symbol = &equations->symbols.items[s];
        const bool can_be_measured = symbol->kind >= ODL_SYMBOL_DEFINITION;
        if (strcmp(symbol->name, columns.items[column]) == 0)
            return can_be_measured ? s : ODL_NONE;
        if (can_be_measured && odl_same_name(symbol->name, columns.items[column]) &&
            find(columns, symbol->name) == column)
            found = s;
    }
    return found;
}

/* The columns that have been given a part, in that order. */
typedef struct choice {
    const odl_equations *equations;
    names columns;
    const char **chosen;
    size_t count;
    odl_error *error;
} choice;

/* Only an input may be chosen twice, in which case `first_input` is not ODL_NONE. */
static odl_status choose(choice *c, const char *name, size_t at, const char *role,
                         size_t first_input) {
    size_t column = 0;
    ODL_TRY(require(c->equations, c->columns, name, at, role, &column, c->error));
    for (size_t k = 0; k < c->count; k++) {
        if (c->chosen[k] != c->columns.items[column])
            continue;
        if (k >= first_input)
            return ODL_OK;
        return ODL_MISTAKE(c->equations, at, c->error,
                           "the column %s is measured or dosed already, and can have one part only",
                           name);
    }
    c->chosen[c->count++] = c->columns.items[column];
    return ODL_OK;
}

static odl_status choose_measured(choice *c) {
    const odl_equations *equations = c->equations;
    for (size_t m = 0; m < equations->measurements.count; m++) {
        const odl_measurement *measurement = &equations->measurements.items[m];
        ODL_TRY(choose(c, measurement->column, measurement->at, "to measure", ODL_NONE));
    }
    /* States come first and in their order, so that the outputs can be the first states. */
    for (size_t i = 0; equations->measurements.count == 0 && i < equations->states.count; i++) {
        const size_t column = find(c->columns, odl_state_symbol(equations, i)->name);
        if (column != ODL_NONE &&
            namesake(equations, c->columns, column) == equations->states.items[i])
            c->chosen[c->count++] = c->columns.items[column];
    }
    for (size_t column = 0; equations->measurements.count == 0 && column < c->columns.count;
         column++) {
        const size_t symbol = namesake(equations, c->columns, column);
        if (symbol != ODL_NONE && equations->symbols.items[symbol].kind == ODL_SYMBOL_DEFINITION)
            c->chosen[c->count++] = c->columns.items[column];
    }
    if (c->count > 0)
        return ODL_OK;
    const odl_symbol *state = odl_state_symbol(equations, 0);
    return ODL_MISTAKE(equations, state->at, c->error,
                       "no column has the name of a state or a definition, so nothing is measured; "
                       "add a line such as COLUMN ~ normal(%s)",
                       state->name);
}

odl_status odl_equations_choose_columns(const odl_equations *equations, const char *const *all,
                                        size_t count, const char *time, const char **chosen,
                                        odl_columns *columns, odl_error *error) {
    choice c = {equations, {all, count}, chosen, 0, error};
    ODL_TRY(choose_measured(&c));
    const size_t measured = c.count;
    for (size_t d = 0; d < equations->doses.count; d++)
        ODL_TRY(choose(&c, equations->doses.items[d].column, equations->doses.items[d].at,
                       "of doses", measured));
    const size_t first_input = c.count;
    bool reads_time = false;
    for (size_t s = 0; s < equations->symbols.count; s++) {
        const odl_symbol *symbol = &equations->symbols.items[s];
        if (symbol->kind == ODL_SYMBOL_INPUT && strcmp(symbol->name, time) != 0)
            ODL_TRY(choose(&c, symbol->name, symbol->at, NULL, first_input));
        else
            reads_time |= symbol->kind <= ODL_SYMBOL_TIME;
    }
    if (reads_time)
        chosen[c.count++] = time;
    columns->states = chosen;
    columns->state_count = measured;
    columns->inputs = chosen + measured;
    columns->input_count = c.count - measured;
    return ODL_OK;
}

static size_t lone_symbol(const odl_equations *equations, odl_expression expression) {
    const bool is_lone = expression.end == expression.first + 1 &&
                         equations->terms.items[expression.first].kind == ODL_TERM_NAME;
    return is_lone ? equations->terms.items[expression.first].index : ODL_NONE;
}

/* Whether a symbol is a parameter that stands for whole deviations, and nowhere else. */
static bool is_level(const odl_equations *equations, size_t symbol) {
    if (symbol == ODL_NONE || equations->symbols.items[symbol].kind != ODL_SYMBOL_PARAMETER)
        return false;
    size_t uses = 0;
    for (size_t k = 0; k < equations->terms.count; k++)
        uses += lone_symbol(equations, (odl_expression){k, k + 1}) == symbol;
    for (size_t m = 0; m < equations->measurements.count; m++)
        uses -= lone_symbol(equations, equations->measurements.items[m].deviation) == symbol;
    return uses == 0;
}

static odl_observation observation_of(const odl_equations *equations,
                                      const odl_measurement *measurement) {
    odl_observation made = {measurement->noise, measurement->mean,
                            lone_symbol(equations, measurement->mean), ODL_NONE,
                            measurement->deviation};
    const size_t deviation = lone_symbol(equations, measurement->deviation);
    if (is_level(equations, deviation)) {
        made.level = equations->symbols.items[deviation].index;
        made.deviation = (odl_expression){0};
    }
    return made;
}

static odl_status bind_measured(const odl_equations *equations, names columns, odl_binding *binding,
                                odl_error *error) {
    for (size_t c = 0; c < columns.count; c++)
        binding->observations[c] = (odl_observation){
            .symbol =
                equations->measurements.count > 0 ? ODL_NONE : namesake(equations, columns, c),
            .level = ODL_NONE};
    for (size_t m = 0, c = 0; m < equations->measurements.count; m++) {
        const odl_measurement *measurement = &equations->measurements.items[m];
        ODL_TRY(require(equations, columns, measurement->column, measurement->at,
                        "among their states", &c, error));
        if (odl_is_given(binding->observations[c].mean))
            return ODL_MISTAKE(equations, measurement->at, error, "%s is measured already",
                               measurement->column);
        binding->observations[c] = observation_of(equations, measurement);
        binding->deviations += odl_is_given(binding->observations[c].deviation);
    }
    for (size_t c = 0; c < columns.count; c++)
        if (binding->observations[c].symbol == ODL_NONE &&
            !odl_is_given(binding->observations[c].mean))
            return ODL_FAIL(error, ODL_ERROR_DATA, "%s: nothing in it measures the column %s",
                            equations->name, columns.items[c]);
    return ODL_OK;
}

static odl_status bind_input(const odl_equations *equations, const odl_columns *columns,
                             const odl_binding *binding, size_t s, odl_error *error) {
    const odl_symbol *symbol = &equations->symbols.items[s];
    const names inputs = {columns->inputs, columns->input_count};
    size_t *input = &binding->symbol_inputs[s];
    if (symbol->kind == ODL_SYMBOL_TIME) {
        if ((*input = find(inputs, columns->time)) == ODL_NONE ||
            strcmp(inputs.items[*input], columns->time) != 0)
            return ODL_MISTAKE(equations, symbol->at, error,
                               "t needs data that name their time, %s, among their inputs",
                               columns->time);
        return ODL_OK;
    }
    ODL_TRY(require(equations, inputs, symbol->name, symbol->at, NULL, input, error));
    for (size_t d = 0; d < equations->doses.count; d++)
        if (binding->dose_inputs[d] == *input)
            return ODL_MISTAKE(equations, symbol->at, error,
                               "%s holds doses, so it cannot be an input too", symbol->name);
    return ODL_OK;
}

odl_status odl_equations_bind(const odl_equations *equations, const odl_columns *columns,
                              odl_arena *arena, odl_binding *binding, odl_error *error) {
    *binding = (odl_binding){.observations = ODL_NEW(arena, odl_observation, columns->state_count),
                             .symbol_inputs = ODL_NEW(arena, size_t, equations->symbols.count),
                             .dose_inputs = ODL_NEW(arena, size_t, equations->doses.count)};
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(
        bind_measured(equations, (names){columns->states, columns->state_count}, binding, error));
    for (size_t d = 0; d < equations->doses.count; d++)
        ODL_TRY(require(equations, (names){columns->inputs, columns->input_count},
                        equations->doses.items[d].column, equations->doses.items[d].at,
                        "among their inputs", &binding->dose_inputs[d], error));
    for (size_t s = 0; s < equations->symbols.count; s++)
        if (equations->symbols.items[s].kind <= ODL_SYMBOL_TIME)
            ODL_TRY(bind_input(equations, columns, binding, s, error));
    return ODL_OK;
}
