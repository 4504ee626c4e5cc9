/* Strict readers for the values of options. */
#include "options.h"

#include <math.h>

bool parse_number(const char *text, double *number) {
    char *end = NULL;
    *number = g_ascii_strtod(text, &end);
    return end > text && end[strspn(end, " ")] == '\0' && isfinite(*number) && !strpbrk(text, "xX");
}

bool parse_whole(const char *text, uint64_t least, uint64_t most, uint64_t *whole) {
    guint64 parsed = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, &parsed, NULL)) {
        /* Without an exponent, "1.000" might mean a thousand. */
        double number = 0;
        if (!strpbrk(text, "eE") || !parse_number(text, &number) || number < 0 ||
            number >= 0x1p64 || number != floor(number))
            return false;
        parsed = (guint64)number;
    }
    *whole = parsed;
    return least <= parsed && parsed <= most;
}

char **split_list(const char *text) {
    /* No item is longer than the text, so they are cut from one copy of it. */
    char *item = keep(g_strdup(text)), *end = item;
    char **items = keep(g_new0(char *, strlen(text) + 2));
    for (size_t count = 0;; text++) {
        if (*text != ',' && *text != '\0') {
            text += g_str_has_prefix(text, "\\,");
            *end++ = *text;
            continue;
        }
        *end++ = '\0';
        items[count++] = g_strstrip(item);
        if (*item == '\0')
            return NULL;
        if (*text == '\0')
            return items;
        item = end;
    }
}

static bool read_text(const char *text, void *target) {
    *(const char **)target = text;
    return *text != '\0';
}

static bool read_positive(const char *text, void *target) {
    return parse_number(text, target) && *(double *)target > 0;
}

static bool read_nonnegative(const char *text, void *target) {
    return parse_number(text, target) && *(double *)target >= 0;
}

static bool read_whole(const char *text, void *target) {
    uint64_t whole = 0;
    const bool valid = parse_whole(text, 0, SIZE_MAX, &whole);
    *(size_t *)target = (size_t)whole;
    return valid;
}

static bool read_count(const char *text, void *target) {
    return read_whole(text, target) && *(size_t *)target > 0;
}

static bool read_int_whole(const char *text, void *target) {
    uint64_t whole = 0;
    const bool valid = parse_whole(text, 0, INT_MAX, &whole);
    *(int *)target = valid ? (int)whole : 0;
    return valid;
}

static bool read_int_count(const char *text, void *target) {
    return read_int_whole(text, target) && *(int *)target > 0;
}

static bool read_seed(const char *text, void *target) {
    return parse_whole(text, 0, UINT64_MAX, target);
}

static bool read_switch(const char *text, void *target) {
    *(bool *)target = g_ascii_strcasecmp(text, "yes") == 0;
    return *(bool *)target || g_ascii_strcasecmp(text, "no") == 0;
}

static bool read_list(const char *text, void *target) {
    *(char ***)target = split_list(text);
    return *(char ***)target != NULL;
}

static const char *const *switch_names(void) {
    static const char *const names[] = {"yes", "no", NULL};
    return names;
}

static const char *const *method_names(void) {
    const char **names = keep(g_new0(const char *, odl_method_count() + 1));
    for (size_t m = 0; m < odl_method_count(); m++)
        names[m] = odl_method_at(m).name;
    return names;
}

const value_type method_value = {
    .parse = read_text, .expected = "a method's name", .suggestions = method_names};
const value_type text_value = {.parse = read_text, .expected = "a value"};
const value_type path_value = {.parse = read_text, .expected = "a file's name"};
const value_type positive_value = {.parse = read_positive, .expected = "a number above 0"};
const value_type nonnegative_value = {.parse = read_nonnegative, .expected = "a number, 0 or more"};
const value_type count_value = {.parse = read_count, .expected = "a whole number above 0"};
const value_type whole_value = {.parse = read_whole, .expected = "a whole number, 0 or more"};
const value_type int_count_value = {.parse = read_int_count, .expected = "a whole number above 0"};
const value_type int_whole_value = {.parse = read_int_whole,
                                    .expected = "a whole number, 0 or more"};
const value_type seed_value = {.parse = read_seed, .expected = "a whole number, 0 or more"};
const value_type switch_value = {
    .parse = read_switch, .expected = "yes or no", .suggestions = switch_names};
const value_type list_value = {
    .parse = read_list, .expected = "items with commas between them", .is_list = true};
