/* From a file or a text to equations, and back to text. */
#include "base/numbers.h"
#include "equations/reader.h"

#include <errno.h>
#include <stdio.h>

/* In UTF-8 without a byte order mark, and with every line ended by \n alone. */
static char *plain_text(const char *bytes, size_t size, odl_arena *arena) {
    const bool is_utf16 =
        size >= 2 && (!memcmp(bytes, "\xFF\xFE", 2) || !memcmp(bytes, "\xFE\xFF", 2));
    g_autofree char *converted =
        is_utf16 || !g_utf8_validate(bytes, (gssize)size, NULL)
            ? g_convert(bytes, (gssize)size, "UTF-8", is_utf16 ? "UTF-16" : "WINDOWS-1252", NULL,
                        &size, NULL)
            : g_strndup(bytes, size);
    if (!converted || strlen(converted) != size)
        return NULL;
    char *text = ODL_NEW(arena, char, size + 1), *to = text;
    const char *from = converted + (g_str_has_prefix(converted, "\uFEFF") ? strlen("\uFEFF") : 0);
    for (; text && *from; from++)
        if (*from != '\r' || from[1] != '\n')
            *to++ = (char)(*from == '\r' ? '\n' : *from);
    return text;
}

static odl_status read_equations(odl_equations *equations, odl_error *error) {
    ODL_TRY(odl_read_statements(equations, error));
    return odl_resolve_names(equations, error);
}

static odl_status read_bytes(const char *bytes, size_t size, const char *name,
                             odl_status (*read)(odl_equations *, odl_error *), odl_equations **made,
                             odl_error *error) {
    if (size > ODL_EQUATIONS_MAX_BYTES)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "%s: equations may have at most %d bytes", name,
                        ODL_EQUATIONS_MAX_BYTES);
    g_autoptr(odl_equations) equations = g_atomic_rc_box_new0(odl_equations);
    equations->name = odl_arena_copy_text(&equations->arena, name);
    equations->text = plain_text(bytes, size, &equations->arena);
    if (equations->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    if (!equations->text)
        return ODL_FAIL(error, ODL_ERROR_DATA, "%s is not text, so it holds no equations", name);
    ODL_TRY(read(equations, error));
    *made = g_steal_pointer(&equations);
    return ODL_OK;
}

odl_status odl_equations_parse(const char *text, const char *name, odl_equations **equations,
                               odl_error *error) {
    *equations = NULL;
    return read_bytes(text, strlen(text), name ? name : "the equations", read_equations, equations,
                      error);
}

odl_status odl_phrases_parse(const char *text, const char *name, odl_equations **phrases,
                             odl_error *error) {
    *phrases = NULL;
    return read_bytes(text, strlen(text), name, odl_read_phrases, phrases, error);
}

odl_status odl_equations_load(const char *path, odl_equations **equations, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    *equations = NULL;
    char *bytes = ODL_NEW(&arena, char, ODL_EQUATIONS_MAX_BYTES + 1);
    if (!bytes)
        return ODL_OUT_OF_MEMORY(error);
    FILE *file = fopen(path, "rbe");
    const size_t size = file ? fread(bytes, 1, ODL_EQUATIONS_MAX_BYTES + 1, file) : 0;
    const int failure = !file || ferror(file) ? errno : 0;
    if (file)
        (void)fclose(file);
    if (failure != 0)
        return ODL_FAIL(error, ODL_ERROR_IO, "cannot read %s: %s", path, g_strerror(failure));
    return read_bytes(bytes, size, path, read_equations, equations, error);
}

odl_equations *odl_equations_share(const odl_equations *equations) {
    return equations ? g_atomic_rc_box_acquire((odl_equations *)equations) : NULL;
}

static void release(void *equations) {
    odl_arena_release(&((odl_equations *)equations)->arena);
}

void odl_equations_free(odl_equations *equations) {
    if (equations)
        g_atomic_rc_box_release_full(equations, release);
}

size_t odl_equations_given_starts(const odl_equations *equations) {
    size_t count = 0;
    for (size_t i = 0; i < equations->states.count; i++)
        count += odl_is_given(odl_state_symbol(equations, i)->start);
    return count;
}

void odl_append_number(GString *text, double value) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE], format[8];
    for (int count = DBL_DIG; count <= DBL_DECIMAL_DIG; count++) {
        g_snprintf(format, sizeof format, "%%.%dg", count);
        if (g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, format, value), NULL) == value)
            break;
    }
    g_string_append(text, digits);
}

char *odl_equations_print(const odl_equations *equations, const double *values) {
    GString *text = g_string_new(NULL);
    size_t copied = 0;
    for (size_t k = 0; k < equations->parameters.count; k++) {
        const odl_span guess = odl_parameter_symbol(equations, k)->guess_text;
        g_string_append_len(text, equations->text + copied, (gssize)(guess.at - copied));
        odl_append_number(text, values[k]);
        copied = guess.end;
    }
    return g_string_free(g_string_append(text, equations->text + copied), false);
}
