#include "report/markup.h"

#include "data/text.h"

#include <glib.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *odl_words_from_list(const char *format, va_list arguments) {
    /* uselocale() changes this thread alone. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t callers = uselocale(plain);
    char *words = g_strdup_vprintf(format, arguments);
    uselocale(callers);
    freelocale(plain);
    return words;
}

char *odl_words(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *words = odl_words_from_list(format, arguments);
    va_end(arguments);
    return words;
}

void odl_markup_add(odl_buffer *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = odl_words_from_list(format, arguments);
    va_end(arguments);
    odl_buffer_add(out, markup, strlen(markup));
}

void odl_markup_text(odl_buffer *out, const char *text) {
    g_autofree char *clean = odl_text_clean(text);
    g_autofree char *escaped = g_markup_escape_text(clean, -1);
    odl_buffer_add(out, escaped, strlen(escaped));
}

static void extend(odl_label *label, const char *text) {
    g_strlcat(label->text, text, sizeof label->text);
}

odl_label odl_fixed_label(double value, int decimals) {
    g_autofree char *digits = odl_words("%.*f", decimals, fabs(value));
    odl_label label = {""};
    extend(&label, value < 0 && strpbrk(digits, "123456789") ? "−" : "");
    extend(&label, digits);
    return label;
}

odl_label odl_power_label(int exponent) {
    static const char *const raised[] = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
    char digits[16];
    snprintf(digits, sizeof digits, "%d", exponent);
    odl_label label = {"10"};
    for (const char *digit = digits; *digit; digit++)
        extend(&label, *digit == '-' ? "⁻" : raised[*digit - '0']);
    return label;
}

odl_label odl_number_label(double value) {
    if (isnan(value))
        return (odl_label){"–"};
    if (isinf(value))
        return value > 0 ? (odl_label){"∞"} : (odl_label){"−∞"};
    /* printf finds the exponent after rounding, which log10 would not. */
    g_autofree char *digits = odl_words("%.2e", fabs(value));
    char *mark = strchr(digits, 'e');
    const int exponent = (int)strtol(mark + 1, NULL, 10);
    if (exponent >= 3 && exponent < 5)
        return odl_fixed_label(value, 0);
    const bool plain = abs(exponent) <= 3;
    *mark = '\0';
    g_autofree char *front = odl_words("%.3g", plain ? fabs(value) : g_ascii_strtod(digits, NULL));
    odl_label label = {""};
    extend(&label, value < 0 ? "−" : "");
    extend(&label, front);
    if (!plain) {
        extend(&label, "×");
        extend(&label, odl_power_label(exponent).text);
    }
    return label;
}

static double character_width(gunichar c) {
    if (g_unichar_iswide(c) || c == 'm' || c == 'w' || c == 'M' || c == 'W')
        return g_unichar_iswide(c) ? 12 : 10.5;
    if (c < 128 && strchr(" .,:;'!|()ijlftr", (int)c))
        return 3.8;
    if (g_unichar_type(c) == G_UNICODE_OTHER_NUMBER)
        return 4.5;
    return g_unichar_isupper(c) ? 8.4 : 6.8;
}

double odl_text_width(const char *text) {
    g_autofree char *clean = odl_text_clean(text);
    double width = 0;
    for (const char *at = clean; *at; at = g_utf8_next_char(at))
        width += character_width(g_utf8_get_char(at));
    return width;
}

odl_label odl_fitted_label(const char *text, double width) {
    odl_label label = {""};
    g_autofree char *clean = odl_text_clean(text);
    const bool fits = odl_text_width(clean) <= width && strlen(clean) < sizeof label.text;
    if (!fits) {
        const ptrdiff_t room =
            sizeof label.text - sizeof "…" - 4; /* a character has up to 4 bytes */
        char *cut = clean;
        for (double used = odl_text_width("……"); *cut && cut - clean < room && used < width;) {
            used += character_width(g_utf8_get_char(cut));
            cut = g_utf8_next_char(cut);
        }
        *cut = '\0';
    }
    extend(&label, clean);
    extend(&label, fits ? "" : "…");
    return label;
}
