#include "report/scale.h"

#include "base/numbers.h"

#include <glib.h>

/* Sizes past these count as infinite and zero, so that ranges and tick steps are normal numbers. */
static const double largest = 1e300, smallest = 1e-290;

odl_scale odl_scale_empty(bool log) {
    return (odl_scale){log, INFINITY, -INFINITY};
}

static double coordinate(const odl_scale *scale, double value) {
    if (scale->log && value < smallest)
        return -INFINITY;
    if (fabs(value) > largest)
        return copysign(INFINITY, value);
    return scale->log ? log10(value) : value;
}

void odl_scale_include(odl_scale *scale, double value) {
    const double at = coordinate(scale, value);
    if (isfinite(at)) {
        scale->low = odl_smaller(at, scale->low);
        scale->high = odl_larger(at, scale->high);
    }
}

void odl_scale_settle(odl_scale *scale, double margin) {
    if (scale->low > scale->high) {
        scale->low = 0;
        scale->high = 1;
    }
    const double size = fmax(fabs(scale->low), fabs(scale->high)), range = scale->high - scale->low;
    double extra = margin * range;
    if (scale->log && range < 1e-6)
        extra = 1;
    else if (range <= 1e-13 * size || range < smallest)
        extra = size < smallest ? 1 : 0.1 * size;
    scale->low -= extra;
    scale->high += extra;
}

double odl_scale_place(const odl_scale *scale, double value) {
    return (coordinate(scale, value) - scale->low) / (scale->high - scale->low);
}

static void add_tick(odl_ticks *ticks, double place, odl_label label) {
    if (place > -1e-9 && place < 1 + 1e-9 && ticks->count < ODL_MAX_TICKS)
        ticks->items[ticks->count++] = (odl_tick){place, label};
}

static int decade_of(double size) {
    return (int)floor(log10(size) + 1e-9);
}

/* 1, 2 or 5 times a power of ten, whichever is nearest in ratio. */
static double round_step(double rough) {
    const double power = pow(10, decade_of(rough)), leading = rough / power;
    return power * (leading < sqrt(2) ? 1 : leading < sqrt(10) ? 2 : leading < sqrt(50) ? 5 : 10);
}

static void set_suffix(odl_ticks *ticks, double offset, int exponent) {
    g_autofree char *shift = odl_words(" %s %.15g", offset > 0 ? "−" : "+", fabs(offset));
    g_autofree char *factor = odl_words(" (×%s)", odl_power_label(exponent).text);
    g_snprintf(ticks->suffix.text, sizeof ticks->suffix.text, "%s%s", offset != 0 ? shift : "",
               exponent != 0 ? factor : "");
}

/* Labels stay short: the digits that they would all share move into an offset, and a run of zeros
 * into a factor. */
static void even_ticks(const odl_scale *scale, double low, double high, double wanted,
                       odl_ticks *ticks) {
    const double step = round_step((high - low) / wanted);
    const double coarse = pow(10, decade_of(high - low) + 1);
    const bool far_out = fmax(fabs(low), fabs(high)) > 1e5 * step;
    const double offset = far_out ? coarse * trunc((low > 0 ? high : low) / coarse) : 0;
    const int decade = decade_of(fmax(fabs(low - offset), fabs(high - offset)));
    const int exponent = decade >= 5 || decade < -3 ? decade : 0;
    const int decimals = MAX(0, exponent - decade_of(step));
    const double first = ceil((low - offset) / step - 1e-9);
    for (int k = 0; k < ODL_MAX_TICKS; k++) {
        const double value = (first + k) * step;
        add_tick(ticks, odl_scale_place(scale, offset + value),
                 odl_fixed_label(value / pow(10, exponent), decimals));
    }
    set_suffix(ticks, offset, exponent);
}

static void decade_ticks(const odl_scale *scale, double wanted, odl_ticks *ticks) {
    const double range = scale->high - scale->low;
    const int stride = (int)ceil(range / (1.4 * wanted));
    const bool plain = scale->low > -3.5 && scale->high < 4.5, few = range < (plain ? 2.5 : 2);
    for (int decade = (int)floor(scale->low); decade <= (int)scale->high; decade++) {
        const double power = pow(10, decade);
        if (decade % stride == 0)
            add_tick(ticks, odl_scale_place(scale, power),
                     plain || few ? odl_number_label(power) : odl_power_label(decade));
        else if (range < 40)
            add_tick(ticks, odl_scale_place(scale, power), (odl_label){""});
        for (int digit = 2; digit < 10 && range < 6; digit++)
            add_tick(ticks, odl_scale_place(scale, digit * power),
                     few && (digit == 2 || digit == 5) ? odl_number_label(digit * power)
                                                       : (odl_label){""});
    }
}

void odl_scale_ticks(const odl_scale *scale, double wanted, odl_ticks *ticks) {
    ticks->count = 0;
    ticks->suffix = (odl_label){""};
    wanted = odl_clamp(wanted, 3.5, 12);
    if (!scale->log)
        even_ticks(scale, scale->low, scale->high, wanted, ticks);
    else if (scale->high - scale->low < 0.8)
        even_ticks(scale, pow(10, scale->low), pow(10, scale->high), wanted, ticks);
    else
        decade_ticks(scale, wanted, ticks);
}
