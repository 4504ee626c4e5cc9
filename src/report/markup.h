/* HTML and SVG text as it grows. Numbers are written the same way in every locale. */
#ifndef ODL_REPORT_MARKUP_H
#define ODL_REPORT_MARKUP_H

#include "base/buffer.h"

#include <stdarg.h>

/* Checks a function's arguments as printf's; `place` counts from 1 to the format. */
#define ODL_PRINTF(place) __attribute__((format(printf, place, place + 1)))

/* Adds markup as it is, so no argument may hold a user's text. */
ODL_PRINTF(2) void odl_markup_add(odl_buffer *out, const char *format, ...);

/* Adds words, which stay words whatever they hold. */
void odl_markup_text(odl_buffer *out, const char *text);

/* Formats words for odl_markup_text(). The caller frees them with g_free(). */
ODL_PRINTF(1) char *odl_words(const char *format, ...);
char *odl_words_from_list(const char *format, va_list arguments);

/* A few words or a number, held by value. Use as odl_number_label(x).text. */
typedef struct odl_label {
    char text[200];
} odl_label;

/* To three digits, as in "0.0123" and "1.7×10⁻⁵". NaN is a dash. */
odl_label odl_number_label(double value);

/* With a true minus sign and this many digits after the point. */
odl_label odl_fixed_label(double value, int decimals);

/* As in "10⁻⁵". */
odl_label odl_power_label(int exponent);

/* As much of `text` as fits into `width` pixels of a figure, with "…" in place of the rest. */
odl_label odl_fitted_label(const char *text, double width);

/* An estimate in pixels, for the figures' 12-pixel type. */
double odl_text_width(const char *text);

#endif
