/* Inputs as straight lines between breaks, and when a delayed sample arrives. */
#ifndef ODL_PORTABLE_LINE_H
#define ODL_PORTABLE_LINE_H

#include "portable/arithmetic.h"

/* Whether value + slope (t - start) passes through `sample` at `time`, but for rounding. Times
 * count from `origin`, and so carry the rounding of numbers of its size. */
static inline bool odl_line_passes(double start, double value, double slope, double origin,
                                   double time, double sample) {
    const double size = fabs(sample) + fabs(value) + fabs(slope) * (fabs(origin) + fabs(time));
    return !(fabs(value + slope * (time - start) - sample) > 8 * DBL_EPSILON * size);
}

/* A delayed sample that comes within this share of the row interval of another row's time falls on
 * that row, so that the rounding of times in a file neither cuts a sliver from a step nor shows an
 * output the sample before. */
#define ODL_DELAY_SLACK 1e-3

/* `time`, or the row's time that it all but is. Row r lies at times[r] - origin. */
static inline double odl_snap_to_row(const double *times, size_t rows, double origin, double time) {
    if (rows < 2)
        return time;
    size_t next = 1;
    for (size_t last = rows - 1; next < last;) {
        const size_t middle = next + (last - next) / 2;
        if (times[middle] - origin <= time)
            next = middle + 1;
        else
            last = middle;
    }
    const double before = times[next - 1] - origin, after = times[next] - origin;
    const double slack = ODL_DELAY_SLACK * (after - before);
    if (fabs(time - after) <= slack)
        return after;
    return fabs(time - before) <= slack ? before : time;
}

#endif
