#include <odelock/data.h>

#include <glib.h>

static char *fold(const char *name) {
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_autofree char *lower = g_utf8_casefold(g_strstrip(valid), -1);
    return g_utf8_normalize(lower, -1, G_NORMALIZE_NFC);
}

bool odl_same_name(const char *a, const char *b) {
    g_autofree char *folded_a = fold(a), *folded_b = fold(b);
    return g_str_equal(folded_a, folded_b);
}
