#include "discover/inner.h"

#include "base/numbers.h"

bool odl_inner_is_positive(odl_inner_kind kind) {
    return kind != ODL_RATE && kind != ODL_PHASE && kind != ODL_CENTRE && kind != ODL_EXPONENT &&
           kind < ODL_ANYTHING;
}

odl_extent odl_extent_of(const double *values, size_t count) {
    odl_extent extent = {INFINITY, -INFINITY, 0};
    for (size_t k = 0; k < count; k++) {
        extent.low = odl_smaller(values[k], extent.low);
        extent.high = odl_larger(values[k], extent.high);
    }
    return extent;
}

static odl_inner_values by_factors(double first, double last, size_t count) {
    return (odl_inner_values){count, first, log(last / first) / (double)(count - 1),
                              .by_factors = true};
}

static odl_inner_values by_sums(double first, double last, size_t count, odl_inner_kind kind) {
    return (odl_inner_values){count, first, (last - first) / (double)(count - 1),
                              .is_positive = odl_inner_is_positive(kind)};
}

static odl_inner_values with_both_signs(odl_inner_values values) {
    values.count *= 2;
    values.has_both_signs = true;
    return values;
}

/* Each reaches from where the function is all but a polynomial to where it is all but a step or a
 * spike. Neighbours are close enough for the function to be nearly linear in between. */
odl_inner_values odl_inner_values_of(odl_inner_kind kind, odl_extent first, odl_extent second) {
    const double range = first.high - first.low, size = fmax(-first.low, first.high);
    const double other = fmax(-second.low, second.high);
    switch (kind) {
    case ODL_RATE:
        return with_both_signs(by_factors(1 / range, 16 / range, 5));
    case ODL_STEEPNESS:
        return by_factors(1.5 / range, 40 / range, 5);
    case ODL_FREQUENCY:
        return by_sums(2 / range, 2 * M_PI * (double)first.cycles / range, 3 * first.cycles, kind);
    case ODL_PHASE:
        return by_sums(M_PI / 4, 3 * M_PI / 4, 2, kind);
    case ODL_LEVEL:
        return by_factors(size / 50, 2 * size, 6);
    case ODL_SQUARE_LEVEL:
        return by_factors(odl_square(size / 50), odl_square(1.5 * size), 7);
    case ODL_PER_LEVEL:
        return by_factors(1 / size, 16 / size, 3);
    case ODL_PER_SQUARE_LEVEL:
        return by_factors(2 / (size * size), 50 / (size * size), 3);
    case ODL_PER_SECOND_LEVEL:
        return by_factors(1 / other, 16 / other, 3);
    case ODL_LEVEL_RATIO:
        return by_factors(size / other / 8, 8 * size / other, 4);
    case ODL_BARRIER:
        return by_factors(size * size / range / 4, 8 * size * size / range, 5);
    case ODL_CENTRE:
        return by_sums(first.low + 0.05 * range, first.high - 0.05 * range, 5, kind);
    case ODL_EXPONENT:
        return by_sums(0.35, 3.85, 6, kind);
    case ODL_HILL_EXPONENT:
        return by_factors(2.2, 9, 3);
    default:
        return with_both_signs(by_factors(fmin(size, 1 / size) / 30, 30 * fmax(size, 1 / size),
                                          kind == ODL_ANYTHING ? 48 : 10));
    }
}

double odl_inner_move(const odl_inner_values *values, double value, double steps) {
    return values->by_factors
               ? value * exp(steps * values->stride)
               : fmax(value + steps * values->stride, values->is_positive ? value / 2 : -INFINITY);
}

double odl_inner_value(const odl_inner_values *values, size_t index) {
    const size_t half = values->has_both_signs ? values->count / 2 : values->count;
    return (index < half ? 1 : -1) * odl_inner_move(values, values->first, (double)(index % half));
}
