#include "base/numbers.h"

#include <stdlib.h>

static int compare_doubles(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void odl_sort(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
}

double odl_largest(const double *values, size_t count) {
    double most = 0;
    for (size_t k = 0; k < count; k++)
        most = isnan(values[k]) ? INFINITY : fmax(most, fabs(values[k]));
    return most;
}

double odl_quantile(double *values, size_t count, double fraction) {
    odl_sort(values, count);
    const double place = fraction * (double)(count - 1);
    const size_t below = (size_t)place;
    const double beyond = place - (double)below;
    return beyond > 0 ? (1 - beyond) * values[below] + beyond * values[below + 1] : values[below];
}

size_t odl_count_up_to(const double *sorted, size_t count, double value) {
    size_t low = 0, high = count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (sorted[middle] <= value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
