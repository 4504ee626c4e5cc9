#include "data/units.h"

#include "base/error.h"
#include "data/text.h"

#include <glib.h>
#include <math.h>

#define UNIT_LIST "ns, us, ms, s, min, h, d, week, month or year"

/* In nanoseconds, every length is a whole number that a double holds exactly. "m" is left out,
 * since it may be minutes, months or metres. */
static const struct {
    double nanoseconds;
    const char *spellings[9];
} units[] = {
    [ODL_UNIT_UNKNOWN] = {0, {NULL}},
    [ODL_NANOSECONDS] = {1, {"ns", "nsec", "nanosecond", "nanoseconds"}},
    [ODL_MICROSECONDS] = {1e3, {"us", "µs", "μs", "usec", "micros", "microsecond", "microseconds"}},
    [ODL_MILLISECONDS] = {1e6, {"ms", "msec", "msecs", "millis", "millisecond", "milliseconds"}},
    [ODL_SECONDS] = {1e9, {"s", "sec", "secs", "second", "seconds"}},
    [ODL_MINUTES] = {60e9, {"min", "mins", "minute", "minutes"}},
    [ODL_HOURS] = {3600e9, {"h", "hr", "hrs", "hour", "hours"}},
    [ODL_DAYS] = {86400e9, {"d", "day", "days"}},
    [ODL_WEEKS] = {7 * 86400e9, {"week", "weeks", "wk", "wks"}},
    [ODL_MONTHS] = {365.25 / 12 * 86400e9, {"month", "months"}},
    [ODL_YEARS] = {365.25 * 86400e9, {"year", "years", "yr", "yrs"}},
};

const char *const *odl_time_kind_names(void) {
    static const char *const names[] = {"unknown", "numbers",     "clock",
                                        "dates",   "zoned_dates", NULL};
    return names;
}

const char *const *odl_time_unit_names(void) {
    static const char *const names[] = {"unknown", "ns", "us",   "ms",    "s",    "min",
                                        "h",       "d",  "week", "month", "year", NULL};
    return names;
}

double odl_time_unit_seconds(odl_time_unit unit) {
    return units[unit].nanoseconds / 1e9;
}

odl_time_unit odl_time_unit_named(const char *word) {
    for (odl_time_unit unit = ODL_NANOSECONDS; unit <= ODL_YEARS; unit++)
        if (odl_text_is_one_of(word, units[unit].spellings))
            return unit;
    return ODL_UNIT_UNKNOWN;
}

double odl_time_convert(double value, odl_time_unit from, odl_time_unit to) {
    if (!from || !to)
        return value;
    const double old = units[from].nanoseconds, new = units[to].nanoseconds;
    return old >= new ? value *(old / new) : value / (new / old);
}

odl_time_unit odl_time_unit_nearest(double number, double length, odl_time_unit unit) {
    odl_time_unit nearest = unit;
    double least = INFINITY;
    for (odl_time_unit other = ODL_NANOSECONDS; unit && other <= ODL_YEARS; other++) {
        const double distance = fabs(log(odl_time_convert(number, other, unit) / length));
        if (distance < least) {
            least = distance;
            nearest = other;
        }
    }
    return nearest;
}

odl_time_text odl_duration_text(double value, odl_time_unit unit) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    const double rounded =
        g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, "%.6g", value), NULL);
    return odl_time_format(&(odl_time_notation){.unit = unit}, rounded);
}

odl_status odl_time_unit_parse(const char *text, odl_time_unit *unit, odl_error *error) {
    *unit = odl_time_unit_named(text);
    if (*unit)
        return ODL_OK;
    return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "\"%s\" is not a unit of time; give " UNIT_LIST,
                    odl_text_excerpt(text).text);
}

odl_status odl_duration_parse(const char *text, odl_duration *duration, odl_error *error) {
    char *end = NULL;
    const double value = g_ascii_strtod(text, &end);
    g_autofree char *word = g_strstrip(g_strdup(end));
    *duration = (odl_duration){value, odl_time_unit_named(word)};
    if (end != text && isfinite(value) && (duration->unit || !*word))
        return ODL_OK;
    return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                    "\"%s\" is not a duration; give a number, and after it perhaps " UNIT_LIST,
                    odl_text_excerpt(text).text);
}

odl_status odl_duration_in(odl_duration duration, odl_time_unit unit, double *value,
                           odl_error *error) {
    if (duration.unit && !unit)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "%g %s cannot be converted, since the unit of time is not known; name it "
                        "with --time-unit UNIT, or give a bare number",
                        duration.value, odl_time_unit_names()[duration.unit]);
    *value = odl_time_convert(duration.value, duration.unit, unit);
    return ODL_OK;
}
