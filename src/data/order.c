#include "data/order.h"

#include "base/numbers.h"

#include <math.h>

typedef struct trend {
    double sign;     /* -1 if most steps go back in time, else 1 */
    size_t contrary; /* steps that go the other way */
} trend;

/* Of the steps that are no longer than `longest`. */
static trend find_trend(const double *times, size_t count, double longest) {
    size_t rises = 0, falls = 0;
    for (size_t r = 1; r < count; r++) {
        const double step = times[r] - times[r - 1];
        rises += step > 0 && step <= longest;
        falls += step < 0 && step >= -longest;
    }
    return falls > rises ? (trend){-1, rises} : (trend){1, falls};
}

double odl_order_direction(const double *times, size_t count) {
    return find_trend(times, count, INFINITY).sign;
}

double odl_order_usual_step(const double *times, size_t count) {
    enum { ENOUGH = 255 }; /* to tell one unit of time from another */
    double steps[ENOUGH];
    size_t taken = 0;
    for (size_t r = 1; r < count && taken < ENOUGH; r++)
        if (times[r] != times[r - 1])
            steps[taken++] = fabs(times[r] - times[r - 1]);
    return taken > 0 ? odl_quantile(steps, taken, 0.5) : 0;
}

void odl_order_unwrap(double *times, size_t count, double day) {
    const double sign = find_trend(times, count, day / 2).sign;
    double shift = 0;
    for (size_t r = 1; r < count; r++) {
        const double setback = sign * (times[r - 1] - (times[r] + shift));
        if (setback > day / 2 && setback < day)
            shift += sign * day;
        times[r] += shift;
    }
}

/* Whether the run of rows that starts with a step back at `row` covers the same times as the run
 * before it, and does not just lie between two of them. */
static bool runs_overlap(const double *times, size_t count, size_t row, double sign) {
    size_t last = row;
    while (last + 1 < count && sign * times[last + 1] >= sign * times[last] &&
           sign * times[last + 1] <= sign * times[row - 1])
        last++;
    if (times[last] == times[row])
        return false;
    size_t before = row - 1;
    while (before > 0 && sign * times[before] > sign * times[last] &&
           sign * times[before - 1] <= sign * times[before])
        before--;
    return sign * times[before] <= sign * times[last] && sign * times[before] >= sign * times[row];
}

size_t odl_order_restart(const double *times, size_t count) {
    const trend whole = find_trend(times, count, INFINITY);
    const bool shuffled = 4 * whole.contrary > count;
    bool starts_at_its_start = true;
    for (size_t r = 1; r < count; r++)
        starts_at_its_start &= whole.sign * times[r] >= whole.sign * times[0];
    for (size_t r = 1; r < count; r++)
        if (whole.sign * times[r] < whole.sign * times[r - 1] &&
            ((starts_at_its_start && times[r] == times[0]) ||
             (!shuffled && runs_overlap(times, count, r, whole.sign))))
            return r;
    return count;
}

size_t odl_order_unlike_time(const double *times, size_t count) {
    if (count < 2)
        return count;
    const double first_step = times[1] - times[0];
    for (size_t r = 1; r < count; r++) {
        const double step = times[r] - times[r - 1];
        const bool uneven = count < 3 || fabs(step - first_step) > 1e-6 * fabs(first_step);
        if (first_step < 0 ? uneven : step < 0)
            return first_step < 0 ? 1 : r;
    }
    return times[count - 1] == times[0] ? 1 : count;
}
