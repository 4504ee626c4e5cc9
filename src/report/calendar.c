#include "report/calendar.h"

#include "base/numbers.h"

#include <glib.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, MONTH = 2629800, YEAR = 12 * MONTH };

/* In seconds. A month is a twelfth of a mean year, until a tick is moved to the first of one. */
static const int STEPS[] = {1,          2,          5,           15,          30,       MINUTE,
                            2 * MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR,     3 * HOUR,
                            6 * HOUR,   12 * HOUR,  DAY,         2 * DAY,     7 * DAY,  14 * DAY,
                            MONTH,      3 * MONTH,  6 * MONTH,   YEAR,        2 * YEAR, 5 * YEAR,
                            10 * YEAR,  25 * YEAR,  50 * YEAR};

/* For "2024-03-04" and the space after it, and for half a label at the axis' end. */
static const double LABEL_PIXELS = 80, MARGIN_PIXELS = 20;

/* Midnight shows its date, and any other tick its time. */
static const char *format_of(double seconds, double step, bool has_dates) {
    if (has_dates && step >= MONTH)
        return step >= YEAR ? "%Y" : "%Y-%m";
    if (has_dates && fmod(seconds, DAY) == 0)
        return "%F";
    return step < MINUTE ? "%T" : "%R";
}

/* The k-th multiple of a step since 1970. NULL outside the years 1 to 9999. */
static GDateTime *multiple_of(double step, double k) {
    if (step < MONTH)
        return g_date_time_new_from_unix_utc((gint64)(k * step));
    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
    return g_date_time_add_months(epoch, (int)(k * step / MONTH));
}

static odl_label text_of(GDateTime *moment, const char *format) {
    odl_label label = {""};
    g_autofree char *text = moment ? g_date_time_format(moment, format) : NULL;
    g_strlcpy(label.text, text ? text : "", sizeof label.text);
    return label;
}

bool odl_calendar_ticks(const odl_scale *scale, const odl_time_notation *notation, double width,
                        odl_ticks *ticks) {
    const double rate = notation->scale != 0 ? notation->scale : 1;
    const double first = notation->offset + rate * scale->low,
                 span = rate * (scale->high - scale->low);
    size_t s = 0;
    while (s < ODL_COUNT(STEPS) && STEPS[s] < span * LABEL_PIXELS / width)
        s++;
    if (notation->kind < ODL_TIME_CLOCK || s == ODL_COUNT(STEPS) || !(span > 3 * STEPS[0]))
        return false;
    const bool has_dates = notation->kind > ODL_TIME_CLOCK;
    *ticks = (odl_ticks){0};
    for (size_t k = 0; k < ODL_MAX_TICKS && ((double)k - 1) * STEPS[s] < span; k++) {
        g_autoptr(GDateTime) moment = multiple_of(STEPS[s], floor(first / STEPS[s]) + (double)k);
        const double seconds = moment ? (double)g_date_time_to_unix(moment) : INFINITY;
        const double place = (seconds - first) / span;
        if (place >= 0 && place <= 1 - MARGIN_PIXELS / width)
            ticks->items[ticks->count++] =
                (odl_tick){place, text_of(moment, format_of(seconds, STEPS[s], has_dates))};
    }
    if (has_dates && STEPS[s] < DAY) {
        g_autoptr(GDateTime) start = multiple_of(1, first);
        ticks->suffix = text_of(start, ", from %F");
    }
    return true;
}
