#include "linear/noise.h"

#include "base/numbers.h"

/* One stage of Burg's lattice: turns the forward and backward errors of order - 1 into those of
 * `order`. Returns the reflection coefficient, and in *pairs how many values bore on it. */
static double burg_stage(const odl_residual_series *series, size_t order, double *forward,
                         double *backward, double *pairs) {
    double cross = 0, power = 0;
    size_t count = 0;
    for (size_t i = 1; i < series->count; i++) {
        if (series->ages[i] < order)
            continue;
        cross += forward[i] * backward[i - 1];
        power += forward[i] * forward[i] + backward[i - 1] * backward[i - 1];
        count++;
    }
    *pairs = (double)count;
    const double reflection = 2 * cross / (power + 2 * (*pairs + 1) * LEAST_VARIANCE);
    for (size_t i = series->count; i-- > 1;) {
        backward[i] = backward[i - 1] - reflection * forward[i];
        forward[i] -= reflection * backward[i - 1];
    }
    return reflection;
}

/* Levinson's recursion, from reflections[1..order]. */
static void set_filters(odl_noise *noise, const double *reflections) {
    for (size_t j = 1; j <= noise->order; j++) {
        const double *shorter = noise->filters[j - 1];
        noise->filters[j][j] = 1;
        for (size_t tap = 0; tap < j; tap++)
            noise->filters[j][tap] =
                (tap > 0 ? shorter[tap - 1] : 0) - reflections[j] * shorter[j - 1 - tap];
    }
    double scale = 1;
    for (size_t j = noise->order; j-- > 0;) {
        scale *= sqrt(1 - odl_square(reflections[j + 1]));
        for (size_t tap = 0; tap <= j; tap++)
            noise->filters[j][tap] *= scale;
    }
}

odl_noise odl_noise_fit(const odl_residual_series *series, size_t most, double *scratch) {
    odl_noise noise = odl_white_noise(1);
    double *forward = scratch, *backward = scratch + series->count;
    odl_copy(forward, series->values, series->count);
    odl_copy(backward, series->values, series->count);
    double reflections[NOISE_ORDER + 1] = {0}, criterion = 0, least = 0;
    most = odl_min(most, series->count / CELLS_PER_NOISE_TAP);
    for (size_t order = 1; order <= most && order <= noise.order + NOISE_PATIENCE; order++) {
        double pairs = 0;
        reflections[order] = burg_stage(series, order, forward, backward, &pairs);
        criterion += pairs * log1p(-odl_square(reflections[order])) + log((double)series->count);
        if (criterion < least) {
            least = criterion;
            noise.order = order;
        }
    }
    set_filters(&noise, reflections);
    odl_noise_deviance(&noise, series, &noise.variance);
    return noise;
}

/* By the Yule-Walker equations, each filter turns the autocorrelations before its lag into the
 * next. */
double odl_noise_redundancy(const odl_noise *noise, size_t count) {
    double recent[NOISE_ORDER + 1] = {1}, sum = 1; /* the newest first */
    for (size_t lag = 1; noise->order > 0 && lag < count / FEWEST_EFFECTIVE_ROWS; lag++) {
        const size_t order = odl_min(lag, noise->order);
        double next = 0;
        for (size_t back = 1; back <= order; back++)
            next -= noise->filters[order][order - back] * recent[back - 1];
        memmove(recent + 1, recent, NOISE_ORDER * sizeof *recent);
        recent[0] = next / noise->filters[order][order] + NOT_SUBNORMAL;
        sum += 2 * odl_square(recent[0]);
    }
    return sum;
}

double odl_noise_deviance(const odl_noise *noise, const odl_residual_series *series,
                          double *variance) {
    size_t of_age[NOISE_ORDER + 1] = {0};
    double squares = 0;
    for (size_t i = 0; i < series->count; i++) {
        const size_t age = odl_min(series->ages[i], noise->order);
        double white = 0;
        for (size_t tap = 0; tap <= age; tap++)
            white += noise->filters[age][tap] * series->values[i - age + tap];
        squares += white * white;
        if (age < noise->order)
            of_age[age]++;
    }
    *variance = series->count > 0 ? squares / (double)series->count + LEAST_VARIANCE : 1;
    double deviance = (double)series->count * log(*variance);
    for (size_t age = 0; age < noise->order; age++)
        deviance -= 2 * (double)of_age[age] * log(noise->filters[age][age]);
    return deviance;
}
