#include "fit/pace.h"

#include "fit/tuning.h"
#include "fit/variation.h"

/* Of the changes from each value to the first that comes at least `lag` rows later, in shares of
 * the spread. An instrument that is slower than the logger has none at most lags. */
typedef struct changes {
    double square;
    double square_per_row, square_per_interval;
    double pairs;
} changes;

static void add_changes(const odl_training *training, size_t s, size_t output, size_t lag,
                        changes *sums) {
    const odl_series *series = training->scaled.series[s].source;
    const size_t m = training->scaled.measured;
    const double *t = series->times, *z = odl_scaled_row(&training->scaled, s, 0) + output;
    for (size_t r = 0, later = 0; r < series->rows; r++) {
        for (later = odl_max(later, r + lag); later < series->rows && isnan(z[later * m]);)
            later++;
        if (later >= series->rows || isnan(z[r * m]) || !(t[later] > t[r]))
            continue;
        const double change = training->weights[output] * (z[later * m] - z[r * m]);
        sums->square += change * change;
        sums->square_per_row += odl_square(change / (double)(later - r));
        sums->square_per_interval += odl_square(change / (t[later] - t[r]) * training->interval);
        sums->pairs++;
    }
}

/* Their means. */
static changes measure_changes(const odl_training *training, size_t lag) {
    changes sums = {0};
    for (size_t s = 0; s < training->scaled.count; s++)
        for (size_t i = 0; i < training->scaled.measured; i++)
            add_changes(training, s, i, lag, &sums);
    return (changes){sums.square / sums.pairs, sums.square_per_row / sums.pairs,
                     sums.square_per_interval / sums.pairs, sums.pairs};
}

/* The mean over the outputs, in squared shares of the spread. */
static double noise_variance(const odl_training *training) {
    double mean = 0;
    for (size_t i = 0; i < training->scaled.measured; i++) {
        const odl_column_record *record = &training->blank->records[i];
        const double noise =
            odl_column_roughness(training->data, i, record->logarithmic, 1) / record->spread;
        mean += isnan(noise) ? 0 : noise * noise / (double)training->scaled.measured;
    }
    return mean;
}

/* The squared rate of change over `lag` rows, less the part that is due to noise of this variance.
 */
static double squared_rate(const odl_training *training, size_t lag, double noise) {
    const changes found = measure_changes(training, lag);
    return found.square_per_row * (1 - 2 * noise / found.square);
}

/* The lag at which the squared rate has fallen to half, or infinity if that is well over `most`. */
static double rows_of_transient(const odl_training *training, double noise, double most) {
    size_t lag = odl_max(training->lag / 2, 1);
    const double first = squared_rate(training, lag, noise);
    double rate = first;
    while (first > 0 && (double)lag < most) {
        const double before = rate;
        rate = squared_rate(training, lag *= 2, noise);
        if (rate < first / 2)
            return (double)lag * exp2(-log(first / 2 / rate) / log(before / rate));
    }
    return INFINITY;
}

/* A test of a few steps mostly rests, and may take many to cross its spread. Its plant is far
 * faster than that. This is the time constant of its transients, as a share of rows_per_change. */
static double share_of_transient(const odl_training *training, double noise) {
    const double rows = training->rows_per_change;
    const double lag =
        rows_of_transient(training, noise, ODL_LAGS_IN_TRANSIENT * rows) / ODL_LAGS_IN_TRANSIENT;
    return odl_clamp(fmax(lag, ODL_SHORTEST_WINDOW) / rows, ODL_LEAST_SHARE_OF_TRANSIENT, 1);
}

/* Differences over a single row may be mostly noise, so the lag grows until they are not. */
double odl_find_pace(odl_training *training) {
    const size_t rows = training->typical_rows;
    const double noise = noise_variance(training), clear = fmin(ODL_CHANGE_OVER_NOISE * noise, 0.5);
    changes found = measure_changes(training, training->lag = 1);
    while (!(found.square >= clear) && 8 * training->lag <= rows)
        found = measure_changes(training, training->lag *= 2);
    const bool moves = found.square_per_interval > 0;
    training->rows_per_change = moves ? 1 / sqrt(found.square_per_row) : (double)rows;
    const double share = training->is_step_test ? share_of_transient(training, noise) : 1;
    training->rows_per_change *= share;
    return share * training->interval *
           (moves ? 1 / sqrt(found.square_per_interval) : (double)rows);
}
