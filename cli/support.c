#include "support.h"

void *keep(void *memory) {
    static GSList *kept; /* so that a leak checker sees that it is meant */
    kept = g_slist_prepend(kept, memory);
    return memory;
}

char **split_list(const char *text) {
    /* The space makes an empty text one empty item, where GLib would give none. */
    g_autofree char *padded = g_strconcat(text, " ", NULL);
    char **items = g_regex_split_simple("(?<!\\\\),", padded, G_REGEX_RAW, 0);
    for (char **item = items; *item; item++) {
        GString *unescaped = g_string_new(g_strstrip(*item));
        g_string_replace(unescaped, "\\,", ",", 0);
        g_free(*item);
        *item = keep(g_string_free(unescaped, false));
    }
    return keep(items);
}

odl_status new_numbers(size_t rows, size_t width, double **numbers, odl_error *error) {
    *numbers = keep(g_try_malloc0_n(MAX(rows, 1), MAX(width, 1) * sizeof **numbers));
    return *numbers ? ODL_OK : FAIL(error, ODL_ERROR_MEMORY, "out of memory");
}
