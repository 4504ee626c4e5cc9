#include "equations/mistakes.h"

#include "base/numbers.h"

odl_place odl_place_of(const odl_equations *equations, size_t at) {
    odl_place place = {1, 1};
    for (const char *c = equations->text; c < equations->text + at; c++) {
        const bool continues_character = (*c & 0xC0) == 0x80;
        place.line += *c == '\n';
        place.column = *c == '\n' ? 1 : place.column + !continues_character;
    }
    return place;
}

void odl_blame_place(const odl_equations *equations, size_t at, odl_error *error) {
    const odl_place place = odl_place_of(equations, at);
    if (error)
        odl_error_set(error, error->status, "%s, line %zu, column %zu: %s", equations->name,
                      place.line, place.column, error->message);
}

/* The edits that turn one name into the other, where swapping two neighbours is one edit (optimal
 * string alignment) and letter case does not count. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t rows[3][ODL_EQUATIONS_MAX_NAME_BYTES + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            const bool differ = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);
            row[j] = odl_min(odl_min(above[j], row[j - 1]) + 1, above[j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = odl_min(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

/* A name is near if an edit for every three letters reaches it, and something of it is left. */
void odl_suggestion_consider(odl_suggestion *suggestion, const char *name) {
    const size_t length = strlen(suggestion->misspelt), other = strlen(name);
    const size_t longer = odl_max(length, other), allowed = (longer + 1) / 3;
    if (longer > ODL_EQUATIONS_MAX_NAME_BYTES || longer - odl_min(length, other) > allowed)
        return;
    const size_t distance = edit_distance(suggestion->misspelt, length, name, other);
    if (distance <= allowed && (!suggestion->nearest || distance < suggestion->distance)) {
        suggestion->nearest = name;
        suggestion->distance = distance;
    }
}

void odl_suggestion_consider_symbols(odl_suggestion *suggestion, const odl_equations *equations,
                                     unsigned kinds) {
    for (size_t s = 0; s < equations->symbols.count; s++)
        if (kinds >> equations->symbols.items[s].kind & 1)
            odl_suggestion_consider(suggestion, equations->symbols.items[s].name);
}

const char *odl_suggestion_text(odl_suggestion *suggestion) {
    if (suggestion->nearest)
        g_snprintf(suggestion->text, sizeof suggestion->text, "; did you mean %s?",
                   suggestion->nearest);
    return suggestion->text;
}
