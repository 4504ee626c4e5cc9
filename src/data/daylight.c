#include "data/daylight.h"

#include "data/order.h"

#include <math.h>

static const double hour = 3600.0 * ODL_NANOSECONDS_A_SECOND;

static int64_t seconds_at(odl_wall_times wall, size_t row) {
    return wall.origin.seconds +
           (int64_t)floor(((double)wall.origin.nanoseconds + wall.nanoseconds[row]) /
                          ODL_NANOSECONDS_A_SECOND);
}

/* Nearly everywhere, clocks change on a Sunday before five in the morning: forward in March (in the
 * south, September or October), and back in October or November (in the south, April). */
static bool clocks_may_change(int64_t seconds, bool back) {
    enum { LATEST_HOUR = 4 };
    g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(seconds);
    if (!moment || g_date_time_get_day_of_week(moment) != G_DATE_SUNDAY ||
        g_date_time_get_hour(moment) > LATEST_HOUR)
        return false;
    const int month = g_date_time_get_month(moment);
    return month == G_DATE_OCTOBER || (back ? month == G_DATE_NOVEMBER || month == G_DATE_APRIL
                                            : month == G_DATE_MARCH || month == G_DATE_SEPTEMBER);
}

/* Whether a step is an hour shorter than usual, or an hour longer. */
static bool is_off_by_an_hour(double step, double usual, bool back) {
    return (back && step < 0 && step >= -hour) ||
           fabs(step - (back ? usual - hour : usual + hour)) <= usual / 4;
}

/* Such steps at other times too are gaps or disorder, and then so may these be. */
static size_t find_change(odl_wall_times wall, double sign, double usual, bool back) {
    size_t first = wall.count;
    for (size_t r = 1; r < wall.count; r++) {
        if (!is_off_by_an_hour(sign * (wall.nanoseconds[r] - wall.nanoseconds[r - 1]), usual, back))
            continue;
        if (!clocks_may_change(seconds_at(wall, sign > 0 ? r : r - 1), back))
            return wall.count;
        first = MIN(first, r);
    }
    return first;
}

size_t odl_daylight_change(odl_wall_times wall, bool *went_back) {
    const double usual = odl_order_usual_step(wall.nanoseconds, wall.count);
    if (usual == 0 || usual > hour)
        return wall.count;
    const double sign = odl_order_direction(wall.nanoseconds, wall.count);
    const size_t back = find_change(wall, sign, usual, true);
    const size_t forward = find_change(wall, sign, usual, false);
    *went_back = back < forward;
    return MIN(back, forward);
}

/* The row's time in UTC, as summer time or as winter time if it can be both. NaN if neither. */
static double universal(odl_wall_times wall, size_t row, GTimeZone *zone, GTimeType type) {
    const int interval = g_time_zone_find_interval(zone, type, seconds_at(wall, row));
    if (interval < 0)
        return NAN;
    return wall.nanoseconds[row] -
           (double)g_time_zone_get_offset(zone, interval) * ODL_NANOSECONDS_A_SECOND;
}

size_t odl_daylight_remove(odl_wall_times wall, GTimeZone *zone) {
    const double sign = odl_order_direction(wall.nanoseconds, wall.count);
    double reached = -INFINITY; /* times are multiplied by the sign, so that they rise */
    bool has_replicates = false;
    for (size_t r = 0; r < wall.count; r++) {
        const double summer = sign * universal(wall, r, zone, G_TIME_TYPE_DAYLIGHT);
        const double winter = sign * universal(wall, r, zone, G_TIME_TYPE_STANDARD);
        if (isnan(summer))
            return r;
        const double first_pass = fmin(summer, winter);
        const bool passed = first_pass < reached || (first_pass == reached && !has_replicates);
        has_replicates |= summer == winter && summer == reached;
        reached = passed ? fmax(summer, winter) : first_pass;
        wall.nanoseconds[r] = sign * reached;
    }
    return wall.count;
}
