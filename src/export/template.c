#include "export/template.h"

#include "base/error.h"
#include "base/output.h"

#include <glib.h>
#include <string.h>

const char *odl_runtime_file(const char *name) {
    for (const odl_embedded_file *file = odl_runtime_files; file->name; file++)
        if (strcmp(file->name, name) == 0)
            return (const char *)file->text;
    return NULL;
}

odl_status odl_flush_text(odl_buffer *text, const char *path, odl_error *error) {
    __attribute__((cleanup(odl_buffer_release))) odl_buffer taken = *text;
    *text = (odl_buffer){0};
    if (taken.failed)
        return ODL_OUT_OF_MEMORY(error);
    return odl_output_write(path, taken.bytes, taken.size, error);
}

odl_label odl_literal(double value) {
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    odl_label label;
    for (size_t k = 0; k < G_N_ELEMENTS(formats); k++)
        if (g_ascii_strtod(g_ascii_formatd(label.text, sizeof label.text, formats[k], value),
                           NULL) == value)
            break;
    return label;
}

char *odl_replaced(const char *text, const char *pattern, const char *replacement) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    return g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
}

static size_t column_of(const odl_buffer *out) {
    size_t column = 0;
    while (column < out->size && out->bytes[out->size - 1 - column] != '\n')
        column++;
    return column;
}

void odl_list_add(odl_buffer *out, size_t place, const char *item, const char *line_break) {
    enum { LINE_WIDTH = 100 };
    const bool fits = column_of(out) + strlen(item) + strlen(", }; \\") <= LINE_WIDTH;
    if (place > 0)
        odl_markup_add(out, ",%s", fits ? " " : line_break);
    odl_markup_add(out, "%s", item);
}

void odl_list_numbers(odl_buffer *out, const double *values, size_t count, const char *line_break) {
    for (size_t i = 0; i < count; i++)
        odl_list_add(out, i, odl_literal(values[i]).text, line_break);
}

void odl_write_vector(odl_buffer *out, const char *name, const double *values, size_t count) {
    odl_markup_add(out, "static const double %s[] = {", name);
    odl_list_numbers(out, values, count, "\n    ");
    odl_markup_add(out, "};\n");
}

void odl_write_matrix(odl_buffer *out, const char *name, const double *values, size_t rows,
                      size_t columns) {
    odl_markup_add(out, "static const double %s[%zu * %zu] = {\n", name, rows, columns);
    for (size_t r = 0; r < rows; r++) {
        odl_markup_add(out, "    ");
        odl_list_numbers(out, values + r * columns, columns, "\n        ");
        odl_markup_add(out, ",\n");
    }
    odl_markup_add(out, "};\n");
}

static void add_renamed(const odl_template *t, const char *text, odl_buffer *out) {
    g_autofree char *capitals = g_ascii_strup(t->plan->name, -1);
    for (const char *at = text; *at;) {
        size_t length = 0;
        while (g_ascii_isalnum(at[length]) || at[length] == '_')
            length++;
        const char *name = g_str_has_prefix(at, "model_")   ? t->plan->name
                           : g_str_has_prefix(at, "MODEL_") ? capitals
                                                            : NULL;
        const size_t replaced = name ? strlen("model") : 0;
        length = MAX(length, 1);
        odl_buffer_add(out, name, name ? strlen(name) : 0);
        odl_buffer_add(out, at + replaced, length - replaced);
        at += length;
    }
}

void odl_template_add(const odl_template *t, odl_buffer *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = odl_words_from_list(format, arguments);
    va_end(arguments);
    add_renamed(t, text, out);
}

static bool holds(const odl_template *t, const char *condition) {
    const bool negated = condition[0] == '!';
    for (const odl_feature *feature = t->features; feature->name; feature++)
        if (strcmp(feature->name, condition + negated) == 0)
            return feature->on != negated;
    return negated;
}

enum { DEEPEST = 8 };

/* The conditions that are open. Level 0 is the file itself. */
typedef struct conditions {
    size_t depth;
    struct {
        bool decided; /* here, rather than left to the compiler */
        bool skipping;
    } levels[DEEPEST];
} conditions;

/* Follows a line, and returns whether it belongs in the text. */
static bool admits(const odl_template *t, conditions *open, const char *line) {
    const bool opens = g_str_has_prefix(line, "#if") && open->depth + 1 < DEEPEST;
    const bool turns = strcmp(line, "#else") == 0, closes = strcmp(line, "#endif") == 0;
    if (opens) {
        const bool decided = g_str_has_prefix(line, "#if ");
        open->levels[++open->depth].decided = decided;
        open->levels[open->depth].skipping = decided && !holds(t, line + strlen("#if "));
    }
    const bool spent = (opens || turns || closes) && open->levels[open->depth].decided;
    bool admitted = !spent;
    for (size_t level = 1; level <= open->depth; level++)
        admitted &= !open->levels[level].skipping;
    open->levels[open->depth].skipping ^= turns && spent;
    open->depth -= closes && open->depth > 0;
    return admitted;
}

/* The file that a line includes in quotes, or NULL. The caller frees it with g_free(). */
static char *included_by(const char *line) {
    static const char start[] = "#include \"";
    if (!g_str_has_prefix(line, start))
        return NULL;
    return g_strndup(line + strlen(start), strcspn(line + strlen(start), "\""));
}

static const odl_slot *find_slot(const odl_template *t, const char *name) {
    const odl_slot *slot = t->slots;
    while (slot->name && strcmp(slot->name, name) != 0)
        slot++;
    return slot->name ? slot : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the templates include each other
static void expand(const odl_template *t, const char *file, odl_buffer *out) {
    g_auto(GStrv) lines = g_strsplit(odl_runtime_file(file), "\n", -1);
    conditions open = {0};
    for (char **line = lines; line[0] && line[1]; line++) {
        if (!admits(t, &open, *line))
            continue;
        g_autofree char *included = included_by(*line);
        const odl_slot *slot = included ? find_slot(t, included) : NULL;
        if (slot)
            slot->write(t, out);
        else if (included && odl_runtime_file(included))
            expand(t, included, out);
        else
            odl_template_add(t, out, "%s\n", *line);
    }
}

/* Takes out each inline function that nothing calls, since compilers warn of them. Callers come
 * later in the text, so one pass from the end also finds those that only such functions call. */
static void drop_uncalled(GString *text) {
    static const char start[] = "\nstatic inline ", end[] = "\n}\n";
    for (const char *at = g_strrstr(text->str, start); at;) {
        const char *parenthesis = strchr(at, '('), *name = parenthesis;
        while (name[-1] != ' ' && name[-1] != '*')
            name--;
        g_autofree char *call = g_strndup(name, (gsize)(parenthesis + 1 - name));
        const char *after = strstr(at, end) + strlen(end);
        const gssize first = g_strrstr_len(text->str, at + 1 - text->str, "\n\n") + 1 - text->str;
        if (!strstr(after, call))
            g_string_erase(text, first, after - text->str - first);
        at = g_strrstr_len(text->str, first, start);
    }
}

/* CUDA has no way to send a whole file to the device, so each function and constant is marked. */
static char *marked_for_devices(const odl_template *t, const char *source) {
    g_autofree char *mark = g_ascii_strup(t->plan->name, -1);
    g_autofree char *above = g_strconcat(mark, "_DEVICE\n\\0", NULL);
    g_autofree char *before = g_strconcat(mark, "_DEVICE \\0", NULL);
    g_autofree char *functions = odl_replaced(source, "(?m)^(?:\\w+ \\**)+\\w+\\(", above);
    return odl_replaced(functions, "(?m)^static const [^(\n]* = ", before);
}

void odl_template_expand(const odl_template *t, const char *file, odl_buffer *out) {
    __attribute__((cleanup(odl_buffer_release))) odl_buffer whole = {0};
    expand(t, file, &whole);
    g_autoptr(GString) text = g_string_new_len(whole.bytes, (gssize)whole.size);
    if (!whole.failed && g_str_has_suffix(file, ".c"))
        drop_uncalled(text);
    out->failed |= whole.failed;
    g_autofree char *marked = holds(t, "HAS_DEVICES") ? marked_for_devices(t, text->str) : NULL;
    odl_buffer_add(out, marked ? marked : text->str, marked ? strlen(marked) : text->len);
}
