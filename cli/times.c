#include "times.h"

#include <float.h>
#include <math.h>

static odl_status malformed(const char *text, odl_error *error) {
    return WRONG_USAGE(
        error, "--times needs START:STOP:STEP or a list such as 0,1,5, not \"%.100s\"", text);
}

/* Reads the items of `text`, which end with NULL, into times. */
static odl_status parse_each(const char *text, char **items, odl_time_unit unit, double *times,
                             odl_error *error) {
    for (size_t k = 0; items[k]; k++) {
        odl_duration duration;
        if (odl_option_number(items[k], &times[k]))
            continue;
        if (odl_duration_parse(items[k], &duration, NULL) != ODL_OK || !duration.unit)
            return malformed(text, error);
        if (odl_duration_in(duration, unit, &times[k], NULL) != ODL_OK)
            return WRONG_USAGE(
                error, "the model's unit of time is not known, so --times takes bare numbers");
    }
    return ODL_OK;
}

static bool is_decimal(double x, double power_of_ten) {
    return round(x * power_of_ten) / power_of_ten == x;
}

/* Counts in whole units of the last decimal place that was typed, where that is exact, so that
 * 0:1:0.1 gives 0.3 and not 0.30000000000000004. */
static void fill_range(double start, double step, double *times, size_t count) {
    const double largest = fmax(fabs(start), fabs(start + step * (double)count));
    double units = 1;
    while (units < 1e22 && !(is_decimal(start, units) && is_decimal(step, units)))
        units *= 10;
    const bool exact = units < 1e22 && largest * units < 0x1p52;
    for (size_t k = 0; k < count; k++)
        times[k] = exact ? (round(start * units) + (double)k * round(step * units)) / units
                         : start + (double)k * step;
}

static odl_status parse_range(const char *text, odl_time_unit unit, double **times, size_t *count,
                              odl_error *error) {
    g_auto(GStrv) parts = g_strsplit(text, ":", -1);
    double range[3] = {0};
    if (g_strv_length(parts) != G_N_ELEMENTS(range))
        return malformed(text, error);
    TRY(parse_each(text, parts, unit, range, error));
    const double start = range[0], stop = range[1];
    double step = range[2];
    if (step == 0 || (step < 0 && stop > start))
        return WRONG_USAGE(error, "--times %.100s never reaches its stop", text);
    step = copysign(step, stop - start);
    const double rounding = DBL_EPSILON * (fabs(start) + fabs(stop)) * 2;
    const double steps = floor((fabs(stop - start) + rounding) / fabs(step));
    if (!(steps < ODL_MAX_ROWS))
        return FAIL(error, ODL_ERROR_LIMIT, "--times asks for %.3g times, and the limit is %d",
                    steps + 1, ODL_MAX_ROWS);
    if (fabs(step) <= rounding)
        return WRONG_USAGE(error, "the step of --times %.100s is lost in the rounding of its times",
                           text);
    *count = (size_t)steps + 1;
    TRY(new_numbers(*count, 1, times, error));
    fill_range(start, step, *times, *count);
    return ODL_OK;
}

odl_status parse_times(const char *text, odl_time_unit unit, double **times, size_t *count,
                       odl_error *error) {
    if (strchr(text, ':'))
        return parse_range(text, unit, times, count, error);
    char **items = split_list(text);
    *count = g_strv_length(items);
    if (*count < 2) /* the first is the start, so one alone would predict nothing */
        return malformed(text, error);
    TRY(new_numbers(*count, 1, times, error));
    return parse_each(text, items, unit, *times, error);
}
