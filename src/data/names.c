#include "data/names.h"

#include <odelock/data.h>

#include <glib.h>

/* Control characters, line separators, and the marks that reverse the direction of writing. */
static bool steers_terminal(gunichar c) {
    return g_unichar_iscntrl(c) || (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

static bool is_printable_ascii(const char *text) {
    while (g_ascii_isprint(*text))
        text++;
    return *text == '\0';
}

char *odl_text_clean(const char *text) {
    if (is_printable_ascii(text))
        return g_strstrip(g_strdup(text));
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *composed = g_utf8_normalize(valid, -1, G_NORMALIZE_NFC);
    GString *clean = g_string_new(NULL);
    for (const char *at = composed; *at; at = g_utf8_next_char(at)) {
        const gunichar c = g_utf8_get_char(at);
        g_string_append_unichar(clean, steers_terminal(c) || g_unichar_isspace(c) ? ' ' : c);
    }
    return g_strstrip(g_string_free(clean, FALSE));
}

char *odl_name_key(const char *name) {
    g_autofree char *clean = odl_text_clean(name);
    g_autofree char *folded = g_utf8_casefold(clean, -1);
    return g_utf8_normalize(folded, -1, G_NORMALIZE_NFC);
}

bool odl_same_name(const char *a, const char *b) {
    g_autofree char *key_a = odl_name_key(a), *key_b = odl_name_key(b);
    return g_str_equal(key_a, key_b);
}
