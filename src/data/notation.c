/* Times as their user wrote them. */
#include <odelock/data.h>

#include <glib.h>
#include <math.h>
#include <stdlib.h>

/* h:mm, with seconds and their fraction only if there are any. */
static void append_clock(GString *text, int64_t microseconds) {
    const int64_t seconds = microseconds / G_USEC_PER_SEC;
    g_string_append_printf(text, "%02lld:%02d", (long long)(seconds / 3600),
                           (int)(seconds / 60 % 60));
    if (microseconds % G_TIME_SPAN_MINUTE != 0)
        g_string_append_printf(text, ":%02d", (int)(seconds % 60));
    if (microseconds % G_USEC_PER_SEC != 0) {
        g_string_append_printf(text, ".%06d", (int)(microseconds % G_USEC_PER_SEC));
        while (text->str[text->len - 1] == '0')
            g_string_truncate(text, text->len - 1);
    }
}

static void append_zone(GString *text, int32_t zone) {
    if (zone == 0)
        g_string_append_c(text, 'Z');
    else
        g_string_append_printf(text, "%c%02d:%02d", zone < 0 ? '-' : '+', abs(zone) / 3600,
                               abs(zone) / 60 % 60);
}

/* Appends nothing outside the years 1 to 9999. */
static void append_stamp(GString *text, const odl_time_notation *notation, double seconds) {
    const double beyond_any_date = 1e12;
    if (!(fabs(seconds) < beyond_any_date))
        return;
    const int64_t moment = llround(seconds * G_USEC_PER_SEC);
    const int64_t in_day = (moment % G_TIME_SPAN_DAY + G_TIME_SPAN_DAY) % G_TIME_SPAN_DAY;
    if (notation->kind == ODL_TIME_CLOCK) {
        append_clock(text, moment < 0 ? in_day : moment);
        return;
    }
    g_autoptr(GDateTime) day = g_date_time_new_from_unix_utc((moment - in_day) / G_USEC_PER_SEC);
    if (!day)
        return;
    g_string_append_printf(text, "%04d-%02d-%02d", g_date_time_get_year(day),
                           g_date_time_get_month(day), g_date_time_get_day_of_month(day));
    if (in_day != 0 || notation->kind == ODL_TIME_ZONED_DATES)
        append_clock(g_string_append_c(text, ' '), in_day);
    if (notation->kind == ODL_TIME_ZONED_DATES)
        append_zone(text, notation->zone);
}

odl_time_text odl_time_format(const odl_time_notation *notation, double time) {
    const odl_time_notation as = notation ? *notation : (odl_time_notation){0};
    const double written = as.offset + (as.scale != 0 ? as.scale : 1) * time;
    g_autoptr(GString) text = g_string_new(NULL);
    if (as.kind >= ODL_TIME_CLOCK)
        append_stamp(text, &as, written);
    if (text->len == 0) {
        char number[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append(text, g_ascii_formatd(number, sizeof number, "%.10g", written));
        if (as.unit)
            g_string_append_printf(text, " %s", odl_time_unit_names()[as.unit]);
    }
    odl_time_text result;
    g_strlcpy(result.text, text->str, sizeof result.text);
    return result;
}
