#include "times.h"

#include <float.h>
#include <math.h>

static odl_status malformed(const char *text, odl_error *error) {
    return WRONG_USAGE(
        error, "--times needs START:STOP:STEP or a list such as 0,1,5, not \"%.100s\"", text);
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

static odl_status parse_range(const char *text, double **times, size_t *count, odl_error *error) {
    g_auto(GStrv) parts = g_strsplit(text, ":", -1);
    double start = 0, stop = 0, step = 0;
    if (g_strv_length(parts) != 3 || !odl_option_number(parts[0], &start) ||
        !odl_option_number(parts[1], &stop) || !odl_option_number(parts[2], &step))
        return malformed(text, error);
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

odl_status parse_times(const char *text, double **times, size_t *count, odl_error *error) {
    if (strchr(text, ':'))
        return parse_range(text, times, count, error);
    char **items = split_list(text);
    *count = g_strv_length(items);
    if (*count < 2) /* the first is the start, so one alone would predict nothing */
        return malformed(text, error);
    TRY(new_numbers(*count, 1, times, error));
    for (size_t k = 0; k < *count; k++)
        if (!odl_option_number(items[k], &(*times)[k]))
            return malformed(text, error);
    return ODL_OK;
}
