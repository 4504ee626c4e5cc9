#include "fit/variation.h"

#include "base/numbers.h"
#include "fit/tuning.h"

static double value_at(const odl_data *data, const odl_series *series, size_t row, size_t column,
                       bool logarithmic) {
    const odl_columns *columns = &data->info.columns;
    if (column < columns->state_count) {
        const double value = series->states[row * columns->state_count + column];
        return logarithmic ? log(value) : value;
    }
    const size_t input = column - columns->state_count;
    return input == odl_columns_time_input(columns)
               ? series->origin + series->times[row]
               : series->inputs[row * columns->input_count + input];
}

static odl_moments range_of(const odl_data *data, size_t column) {
    odl_moments found = {.low = INFINITY, .high = -INFINITY};
    for (const odl_series *series = data->series; series < data->series + data->info.series_count;
         series++) {
        for (size_t r = 0; r < series->rows; r++) {
            found.low = fmin(found.low, value_at(data, series, r, column, false));
            found.high = fmax(found.high, value_at(data, series, r, column, false));
        }
    }
    return found;
}

/* Sums are taken in units of the range, where no square can overflow or vanish. */
static double unit_of(odl_moments range, bool logarithmic) {
    return logarithmic || !(range.high > range.low) ? 1 : range.high - range.low;
}

/* Welford's recurrence. */
odl_moments odl_column_moments(const odl_data *data, size_t column, bool logarithmic) {
    odl_moments found = range_of(data, column);
    const double unit = unit_of(found, logarithmic), zero = logarithmic ? 0 : found.low;
    double mean = 0, squares = 0;
    for (const odl_series *series = data->series; series < data->series + data->info.series_count;
         series++) {
        for (size_t r = 0; r < series->rows; r++) {
            const double value = (value_at(data, series, r, column, logarithmic) - zero) / unit;
            if (isnan(value))
                continue;
            const double excess = value - mean;
            mean += excess / (double)++found.count;
            squares += excess * (value - mean);
        }
    }
    found.mean = zero + unit * mean;
    found.deviation = unit * sqrt(squares / (double)found.count);
    return found;
}

/* A value at the share a of the way between two others has a distance from their line whose
 * variance is (1 + a^2 + (1 - a)^2) times that of white noise. */
double odl_column_roughness(const odl_data *data, size_t output, bool logarithmic, size_t reach) {
    const double unit = unit_of(range_of(data, output), logarithmic);
    double squares = 0, count = 0;
    for (const odl_series *series = data->series; series < data->series + data->info.series_count;
         series++) {
        for (size_t r = 0; r + 2 * reach < series->rows; r++) {
            const double *t = series->times + r, span = t[2 * reach] - t[0];
            const double along = span > 0 ? (t[reach] - t[0]) / span : 0.5;
            const double first = value_at(data, series, r, output, logarithmic);
            const double distance =
                (value_at(data, series, r + reach, output, logarithmic) - first -
                 along * (value_at(data, series, r + 2 * reach, output, logarithmic) - first)) /
                unit;
            if (isnan(distance))
                continue;
            squares += distance * distance / (1 + along * along + odl_square(1 - along));
            count++;
        }
    }
    return unit * sqrt(squares / count);
}

odl_steps odl_column_steps(const odl_data *data, size_t output) {
    const size_t width = data->info.columns.state_count;
    double pairs = 0, still = 0, squares = 0, replicates = 0, replicate_squares = 0;
    for (const odl_series *series = data->series; series < data->series + data->info.series_count;
         series++) {
        for (size_t r = 1; r < series->rows; r++) {
            const double change =
                series->states[r * width + output] - series->states[(r - 1) * width + output];
            if (isnan(change))
                continue;
            const bool is_replicate = series->times[r] == series->times[r - 1];
            pairs++;
            still += change == 0;
            squares += change * change;
            replicates += is_replicate;
            replicate_squares += is_replicate * change * change;
        }
    }
    return (odl_steps){still / pairs, sqrt(squares / (pairs - still)),
                       replicates > pairs / 4 ? sqrt(replicate_squares / replicates / 2) : NAN};
}

size_t odl_count_moves(const odl_data *data) {
    const odl_columns *columns = &data->info.columns;
    const size_t inputs = columns->input_count;
    size_t moves = 0;
    for (size_t i = 0; i < inputs; i++) {
        if (i == odl_columns_time_input(columns))
            continue;
        const odl_moments all = odl_column_moments(data, columns->state_count + i, false);
        for (const odl_series *s = data->series; s < data->series + data->info.series_count; s++) {
            for (size_t r = 1, last = 0; r < s->rows; r++) {
                if (fabs(s->inputs[r * inputs + i] - s->inputs[last * inputs + i]) >
                    ODL_LEAST_MOVE * (all.high - all.low)) {
                    last = r;
                    moves++;
                }
            }
        }
    }
    return moves;
}

bool odl_inputs_change(const odl_data *data) {
    const size_t inputs = data->info.columns.input_count;
    for (const odl_series *s = data->series; s < data->series + data->info.series_count; s++)
        for (size_t cell = inputs; cell < s->rows * inputs; cell++)
            if (s->inputs[cell] != s->inputs[cell - inputs])
                return true;
    return false;
}
