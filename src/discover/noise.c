#include "discover/noise.h"

#include "base/numbers.h"
#include "discover/tuning.h"

/* A column's measured cells, one after the other. */
typedef struct column {
    size_t count;
    double *values;
} column;

static column gather(odl_residuals r, const double *cells, bool in_deviations, size_t output,
                     odl_arena *arena) {
    column c = {0, ODL_NEW(arena, double, r.rows)};
    for (size_t at = output; c.values && at < r.rows * r.outputs; at += r.outputs)
        if (r.precisions[at] > 0)
            c.values[c.count++] = cells[at] * (in_deviations ? sqrt(r.precisions[at]) : 1);
    return c;
}

static double covariance(column c, size_t lag) {
    return lag < c.count ? odl_dot(c.values, c.values + lag, c.count - lag) / (double)c.count : 0;
}

/* Second differences take out a smooth misfit, and leave white noise with its variance. */
static column differences(column c) {
    c.count = c.count > 2 ? c.count - 2 : 0;
    for (size_t k = 0; k < c.count; k++)
        c.values[k] = (c.values[k] - 2 * c.values[k + 1] + c.values[k + 2]) / sqrt(6);
    return c;
}

/* The integrated autocorrelation time, by Geyer's (1992) initial positive sequence. */
static double correlation_of(column c) {
    const double variance = covariance(c, 0), cells = (double)c.count;
    if (!(covariance(c, 1) > 2 * variance / sqrt(cells)))
        return 1;
    const double most = fmax(cells / ODL_FEWEST_INDEPENDENT_CELLS, 1);
    double time = -1;
    for (size_t lag = 0; time < most; lag += 2) {
        const double pair = (covariance(c, lag) + covariance(c, lag + 1)) / variance;
        if (!(pair > 0))
            break;
        time += 2 * pair;
    }
    return odl_clamp(time, 1, most);
}

odl_noise_traits odl_column_traits(odl_residuals residuals, size_t output, odl_arena *arena) {
    const column c = gather(residuals, residuals.misses, true, output, arena);
    odl_noise_traits traits = {(double)c.count, covariance(c, 0), 0, correlation_of(c)};
    traits.white = fmin(covariance(differences(c), 0), traits.variance);
    return traits;
}

/* A pattern in the residuals is more often a misfit than coloured noise, and then there is no end
 * of terms that would each take off some of it. Squaring the correlation leaves white noise as it
 * is, and soon brings such data down to the fewest cells, where only a large gain pays for a term.
 */
double odl_correlation(odl_residuals residuals, odl_arena *arena) {
    double worst = 1;
    for (size_t i = 0; i < residuals.outputs; i++) {
        const odl_noise_traits traits = odl_column_traits(residuals, i, arena);
        if (traits.variance > ODL_RESOLVED_VARIANCE)
            worst = fmax(worst, fmin(odl_square(traits.correlation),
                                     traits.cells / ODL_FEWEST_INDEPENDENT_CELLS));
    }
    return worst;
}

double odl_white_noise(odl_residuals residuals, const double *weights, odl_arena *arena) {
    double squares = 0, cells = 0;
    for (size_t i = 0; i < residuals.outputs; i++) {
        const column c = differences(gather(residuals, residuals.misses, false, i, arena));
        squares += odl_square(weights[i]) * odl_dot(c.values, c.values, c.count);
        cells += (double)c.count;
    }
    return sqrt(squares / fmax(cells, 1));
}

/* Of differences, each about the level of its middle cell, under the best factor. */
static double deviance_at(column bends, const double *levels, double knee) {
    double squares = 0, logs = 0;
    for (size_t k = 0; k < bends.count; k++) {
        const double variance = 1 + (odl_square(levels[k]) + 4 * odl_square(levels[k + 1]) +
                                     odl_square(levels[k + 2])) /
                                        (6 * knee * knee);
        squares += odl_square(bends.values[k]) / variance;
        logs += log(variance);
    }
    return (double)bends.count * log(squares) + logs;
}

/* Neighbouring second differences of white noise have a correlation of -2/3, and together they tell
 * about half as much of its variance as independent cells would. */
double odl_noise_knee(odl_residuals residuals, const double *levels, size_t output,
                      odl_arena *arena) {
    const column bends = differences(gather(residuals, residuals.misses, false, output, arena));
    const column own = gather(residuals, levels, false, output, arena);
    if (arena->failed || !(covariance(bends, 1) < -covariance(bends, 0) / 3))
        return INFINITY;
    const double size = sqrt(covariance(own, 0));
    double best = INFINITY,
           least = deviance_at(bends, own.values, best) - 2 * ODL_GROWING_NOISE_GAIN;
    for (int k = 0; ldexp(ODL_LEAST_NOISE_SHARE, k) < 4; k++) {
        const double knee = ldexp(ODL_LEAST_NOISE_SHARE, k) * size;
        const double deviance = deviance_at(bends, own.values, knee);
        best = deviance < least ? knee : best;
        least = fmin(least, deviance);
    }
    return best;
}
