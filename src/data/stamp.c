#include "data/stamp.h"

#include <glib.h>
#include <string.h>

/* Each reader here moves `*at` past what it has read. */

static bool skip(const char **at, const char *word) {
    if (g_ascii_strncasecmp(*at, word, strlen(word)) != 0)
        return false;
    *at += strlen(word);
    return true;
}

/* Returns the number of digits, which is at most `most`. */
static int read_digits(const char **at, int most, int *value) {
    int count = 0;
    for (*value = 0; count < most && g_ascii_isdigit(**at); count++)
        *value = 10 * *value + *(*at)++ - '0';
    return count;
}

typedef struct date_part {
    int value;
    int digits; /* 0 for the name of a month */
} date_part;

static bool read_date_part(const char **at, date_part *part) {
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    part->digits = read_digits(at, 4, &part->value);
    if (part->digits > 0)
        return part->digits != 3;
    size_t length = 0;
    while (g_ascii_isalpha((*at)[length]))
        length++;
    for (int m = 0; length >= 3 && m < 12; m++) {
        if (g_ascii_strncasecmp(*at, months[m], length) == 0) {
            *at += length;
            part->value = m + 1;
            return true;
        }
    }
    return false;
}

/* The order that the parts' own form shows, or else `order`. */
static unsigned order_of(const date_part parts[3], unsigned order) {
    if (parts[0].digits == 4)
        return ODL_YMD;
    if (parts[0].digits == 0)
        return ODL_MDY;
    return parts[1].digits == 0 ? ODL_DMY : order;
}

static bool count_days(date_part year, date_part month, date_part day, int64_t *days) {
    enum { DAY_OF_1970 = 719163 }; /* GLib counts from 1 January of the year 1 */
    if (year.digits == 2)          /* as POSIX reads it */
        year.value += year.value < 69 ? 2000 : 1900;
    if (year.digits < 2 || day.digits == 0 || day.digits > 2 || day.value > 31 ||
        month.value > 12 ||
        !g_date_valid_dmy((GDateDay)day.value, (GDateMonth)month.value, (GDateYear)year.value))
        return false;
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, (GDateDay)day.value, (GDateMonth)month.value, (GDateYear)year.value);
    *days = (int64_t)g_date_get_julian(&date) - DAY_OF_1970;
    return true;
}

static bool read_date(const char **at, unsigned order, int64_t *days) {
    date_part parts[3];
    if (strspn(*at, "0123456789") == 8 && (*at)[8] == '\0') {
        for (int p = 0; p < 3; p++)
            parts[p].digits = read_digits(at, p == 0 ? 4 : 2, &parts[p].value);
        return count_days(parts[0], parts[1], parts[2], days);
    }
    if (!read_date_part(at, &parts[0]) || !**at || !strchr("-/. ", **at))
        return false;
    const char mark = *(*at)++;
    if (!read_date_part(at, &parts[1]))
        return false;
    if (!**at && mark == '-' && parts[0].digits == 4 && parts[1].digits == 2) /* a month */
        return count_days(parts[0], parts[1], (date_part){1, 1}, days);
    const bool named = parts[0].digits == 0 || parts[1].digits == 0;
    *at += named && **at == ',';
    if (**at != mark || (mark == ' ' && !named))
        return false;
    ++*at;
    if (!read_date_part(at, &parts[2]))
        return false;
    order = order_of(parts, order);
    if (order == ODL_YMD)
        return count_days(parts[0], parts[1], parts[2], days);
    return count_days(parts[2], parts[order == ODL_DMY], parts[order == ODL_MDY], days);
}

static bool read_fraction(const char **at, int64_t *nanoseconds) {
    if ((**at != '.' && **at != ',') || !g_ascii_isdigit((*at)[1]))
        return false;
    ++*at;
    for (int64_t worth = 100000000; g_ascii_isdigit(**at); worth /= 10)
        *nanoseconds += worth * (*(*at)++ - '0');
    return true;
}

/* h:mm, h:mm:ss, h:mm:ss.f, or a stopwatch's m:ss.f. Without a date, hours may pass 24. */
static bool read_clock(const char **at, odl_stamp *stamp) {
    int hours = 0, minutes = 0, seconds = 0;
    if (read_digits(at, 6, &hours) == 0 || !skip(at, ":") || read_digits(at, 2, &minutes) != 2)
        return false;
    const bool has_seconds = skip(at, ":");
    if ((has_seconds && read_digits(at, 2, &seconds) != 2) || minutes > 59 || seconds > 60)
        return false;
    if (read_fraction(at, &stamp->nanoseconds) && !has_seconds) {
        stamp->seconds += 60 * hours + minutes;
        return stamp->kind == ODL_TIME_CLOCK;
    }
    (void)(skip(at, " ") || skip(at, "\u202F"));
    const bool afternoon = skip(at, "pm");
    if (afternoon || skip(at, "am")) {
        if (hours > 12)
            return false;
        hours = hours % 12 + (afternoon ? 12 : 0);
    }
    stamp->seconds += 3600 * (int64_t)hours + 60 * (int64_t)minutes + seconds;
    return stamp->kind == ODL_TIME_CLOCK || hours <= 24;
}

/* pandas writes a duration as "2 days 10:15:00", and Python as "2 days, 10:15:00". */
static int64_t read_days(const char **at) {
    const char *next = *at;
    int days = 0;
    if (read_digits(&next, 6, &days) == 0 || !skip(&next, " day"))
        return 0;
    *at = next + strspn(next, "s, ");
    return days;
}

/* Z, UTC, GMT, or an offset of hours and perhaps minutes. */
static bool read_zone(const char **at, odl_stamp *stamp) {
    (void)skip(at, " ");
    const bool named = skip(at, "Z") || skip(at, "UTC") || skip(at, "GMT");
    const int32_t sign = skip(at, "+") ? 1 : skip(at, "-") ? -1 : 0;
    if (stamp->kind == ODL_TIME_DATES && (named || sign != 0))
        stamp->kind = ODL_TIME_ZONED_DATES;
    if (sign == 0)
        return true;
    int hours = 0, minutes = 0;
    if (read_digits(at, 2, &hours) == 0 || hours > 23)
        return false;
    if ((skip(at, ":") || **at) && (read_digits(at, 2, &minutes) != 2 || minutes > 59))
        return false;
    stamp->zone = sign * 60 * (60 * hours + minutes);
    stamp->seconds -= stamp->zone;
    return true;
}

/* The rarer forms of ISO 8601: without marks, by week, or by day of the year. */
static bool parse_other_iso(const char *cell, odl_stamp *stamp) {
    const char *clock = strchr(cell, 'T');
    if (!clock || !g_ascii_isdigit(*cell))
        return false;
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) moment = g_date_time_new_from_iso8601(cell, utc);
    if (moment)
        *stamp = (odl_stamp){strpbrk(clock, "Z+-") ? ODL_TIME_ZONED_DATES : ODL_TIME_DATES,
                             g_date_time_to_unix(moment),
                             1000 * (int64_t)g_date_time_get_microsecond(moment),
                             (int32_t)(g_date_time_get_utc_offset(moment) / G_USEC_PER_SEC)};
    return moment != NULL;
}

bool odl_stamp_parse(const char *cell, unsigned order, odl_stamp *stamp) {
    const char *at = cell;
    int64_t days = 0;
    if (read_date(&at, order, &days)) {
        *stamp = (odl_stamp){.kind = ODL_TIME_DATES, .seconds = days * ODL_SECONDS_A_DAY};
        if (!*at)
            return true;
        if (!skip(&at, "T") && !skip(&at, ", ") && !skip(&at, " "))
            return false;
    } else {
        at = cell;
        *stamp = (odl_stamp){.kind = ODL_TIME_CLOCK, .seconds = read_days(&at) * ODL_SECONDS_A_DAY};
    }
    return (read_clock(&at, stamp) && read_zone(&at, stamp) && !*at) ||
           parse_other_iso(cell, stamp);
}

unsigned odl_stamp_orders(const char *cell) {
    odl_stamp stamp;
    if (strspn(cell, "0123456789") == 4) /* the year leads */
        return odl_stamp_parse(cell, ODL_YMD, &stamp) ? ODL_ANY_ORDER : 0;
    unsigned orders = 0;
    for (unsigned order = ODL_DMY; order <= ODL_YMD; order *= 2)
        if (odl_stamp_parse(cell, order, &stamp))
            orders |= order;
    return orders;
}

odl_time_notation odl_stamp_notation(odl_stamp stamp) {
    const double fraction = (double)stamp.nanoseconds / ODL_NANOSECONDS_A_SECOND;
    return (odl_time_notation){stamp.kind, ODL_SECONDS,
                               (double)(stamp.seconds + stamp.zone) + fraction, 1, stamp.zone};
}

bool odl_stamp_is_pair(const char *cell) {
    const char *colon = cell + strspn(cell, "0123456789");
    return colon > cell && *colon == ':' && strspn(colon + 1, "0123456789") == 2 && !colon[3];
}
