#include "data/text.h"

#include "data/units.h"

#include <glib.h>
#include <string.h>

bool odl_text_is_formula(const char *text) {
    const char first = text[strspn(text, "'")];
    return first != '\0' && strchr("=+-@", first);
}

char *odl_text_name(const char *cell) {
    return odl_text_clean(cell + (cell[0] == '\'' && odl_text_is_formula(cell)));
}

bool odl_text_is_one_of(const char *text, const char *const *words) {
    while (*words && g_ascii_strcasecmp(text, *words) != 0)
        words++;
    return *words != NULL;
}

odl_excerpt odl_text_excerpt(const char *text) {
    odl_excerpt excerpt;
    g_autofree char *clean = odl_text_clean(text);
    if (g_strlcpy(excerpt.text, clean, sizeof excerpt.text) >= sizeof excerpt.text) {
        char *cut = g_utf8_find_prev_char(excerpt.text, excerpt.text + sizeof excerpt.text - 3);
        memcpy(cut, "...", sizeof "...");
    }
    return excerpt;
}

void odl_text_list_add(GString *list, const char *item) {
    enum { LONG_ENOUGH = 180 };
    if (list->len < LONG_ENOUGH)
        g_string_append_printf(list, "%s%s", list->len ? ", " : "", odl_text_excerpt(item).text);
    else if (!g_str_has_suffix(list->str, ", ..."))
        g_string_append(list, ", ...");
}

/* A word that is a unit, or that ends in one as "TimeMs" and "ElapsedSeconds" do. */
static odl_time_unit unit_in_word(const char *word) {
    static const char *const starts[] = {"", "time", "timestamp", "elapsed", "elapsedtime", NULL};
    for (const char *const *start = starts; *start; start++) {
        const char *rest = word + strlen(*start);
        if (g_ascii_strncasecmp(word, *start, strlen(*start)) == 0 && odl_time_unit_named(rest) &&
            (rest == word || rest[1] || g_ascii_isupper(*rest)))
            return odl_time_unit_named(rest);
    }
    return ODL_UNIT_UNKNOWN;
}

odl_time_unit odl_text_time_unit(const char *name) {
    static const char *const before_zero[] = {"since", "after", "from", "of", "post", NULL};
    static const char *const multiples[] = {"milli", "micro", "nano", "m", "u", "µ", "x", NULL};
    if (g_ascii_isupper(name[0]) && !name[1]) /* S, H and D are quantities */
        return ODL_UNIT_UNKNOWN;
    g_auto(GStrv) words = g_strsplit_set(name, " _/,.-:()[]{}<>*", -1);
    odl_time_unit found = ODL_UNIT_UNKNOWN;
    for (char **word = words; *word && !(found && odl_text_is_one_of(*word, before_zero)); word++) {
        const odl_time_unit unit = unit_in_word(*word);
        /* "10 ms" and "milli seconds" are other units than they end in, and "min:s" is none. */
        const bool multiplies =
            g_ascii_isdigit(**word) || strchr(*word, '^') || odl_text_is_one_of(*word, multiples);
        if ((multiplies && !found) || (unit && found && unit != found))
            return ODL_UNIT_UNKNOWN;
        found = unit ? unit : found;
    }
    return found;
}

bool odl_text_names_dates(const char *name) {
    static const char *const words[] = {"date", "datetime", "timestamp", NULL};
    return odl_text_is_one_of(name, words);
}

bool odl_text_is_time_unit(const char *text) {
    g_autofree char *bare = g_strstrip(g_strdelimit(g_strdup(text), "()[]", ' '));
    return odl_time_unit_named(bare) != ODL_UNIT_UNKNOWN;
}

odl_time_name odl_text_time_name(const char *name) {
    const size_t length = strcspn(name, " _/([,.-");
    const char *unit = name + length + strspn(name + length, " _/,.-");
    if (g_ascii_strncasecmp(unit, "in ", 3) == 0)
        unit += 3;
    const bool fits = *unit == '\0' || odl_text_is_time_unit(unit);
    if (length == 4 && g_ascii_strncasecmp(name, "time", 4) == 0)
        return fits || strchr("([", *unit) ? ODL_NAMED_TIME : ODL_NOT_TIME;
    if (length != 1 || g_ascii_tolower(name[0]) != 't')
        return ODL_NOT_TIME;
    if (name[0] == 'T')
        return *unit == '\0' ? ODL_PERHAPS_T : fits ? ODL_NAMED_T : ODL_NOT_TIME;
    return fits ? ODL_NAMED_T : strchr("([", *unit) ? ODL_PERHAPS_T : ODL_NOT_TIME;
}
