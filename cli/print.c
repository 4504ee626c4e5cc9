#include "print.h"

#include <math.h>

enum { LABEL_WIDTH = 9 };

/* Controls, line breaks, and the marks that reorder the text around them. */
static bool steers_terminal(gunichar c) {
    return g_unichar_iscntrl(c) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

const char *printable(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *shown = g_string_new(NULL);
    for (const char *next = valid; *next; next = g_utf8_next_char(next)) {
        const gunichar c = g_utf8_get_char(next);
        if (steers_terminal(c))
            g_string_append_printf(shown, "\\u%04x", c);
        else
            g_string_append_unichar(shown, c);
    }
    return keep(g_string_free(shown, false));
}

G_GNUC_PRINTF(3, 0)
static void print_line(FILE *stream, const char *prefix, const char *format, va_list arguments) {
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    if (stream == stderr)
        (void)fflush(stdout); /* keeps the order where both go to one place */
    fprintf(stream, "%s%s\n", prefix, printable(line));
}

static FILE *text_stream(const invocation *call) {
    return call->stdout_taken ? stderr : stdout;
}

void print_result(const invocation *call, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!call->json)
        print_line(text_stream(call), "", format, arguments);
    va_end(arguments);
}

void print_document(const invocation *call, const char *text) {
    put(call->result, "text", json_string(text));
    if (!call->json)
        printf("%s", text);
}

void print_row(const invocation *call, const char *label, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!call->json && !call->quiet)
        print_line(text_stream(call), format_text("%-*s ", LABEL_WIDTH, label), format, arguments);
    va_end(arguments);
}

void print_note(const invocation *call, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!call->quiet)
        print_line(stderr, "odelock: ", format, arguments);
    va_end(arguments);
}

void print_message(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(stderr, "odelock: ", format, arguments);
    va_end(arguments);
}

/* In the terminal's columns. */
static int shown_width(const char *text) {
    int width = 0;
    for (const char *next = printable(text); *next; next = g_utf8_next_char(next)) {
        const gunichar c = g_utf8_get_char(next);
        width += g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
    }
    return width;
}

void print_table(const invocation *call, const char *const *cells, size_t rows, size_t width) {
    int *widest = keep(g_new0(int, width));
    for (size_t i = 0; i < rows * width; i++)
        widest[i % width] = MAX(widest[i % width], shown_width(cells[i]));
    for (size_t r = 0; r < rows; r++) {
        g_autoptr(GString) line = g_string_new(NULL);
        for (size_t c = 0; c < width; c++) {
            const char *cell = cells[r * width + c];
            g_string_append_printf(line, "%s%*s", cell, widest[c] - shown_width(cell) + 2, "");
        }
        print_result(call, "%s", g_strchomp(line->str));
    }
}

const char *format_text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return keep(text);
}

const char *join_names(const char *const *names, size_t count) {
    GString *joined = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(joined, "%s%s", i > 0 ? ", " : "", names[i]);
    return keep(g_string_free(joined, false));
}

const char *join_choices(const char *const *names) {
    const size_t last = g_strv_length((char **)names) - 1;
    return format_text("%s or %s", join_names(names, last), names[last]);
}

const char *counted(size_t count, const char *noun) {
    return format_text("%zu %s%s", count, noun, count == 1 ? "" : "s");
}

const char *measured(double value) {
    return isnan(value) ? "-" : format_text("%.3g", value);
}

const char *duration_text(double value, odl_time_unit unit) {
    return unit ? format_text("%g %s", value, odl_time_unit_names()[unit])
                : format_text("%g", value);
}

const char *solver_text(const odl_solver *solver) {
    char text[128];
    return format_text("%s", odl_solver_describe(solver, text, sizeof text));
}

void put(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) != 0) {
        print_message("out of memory");
        exit(EXIT_FAILURE);
    }
}

json_t *text_json(const char *text) {
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

json_t *number_json(double number) {
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *count_json(size_t count) {
    return json_integer((json_int_t)MIN(count, (size_t)INT64_MAX));
}

json_t *names_json(const char *const *names, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        (void)json_array_append_new(list, text_json(names[i]));
    return list;
}
