/* How a Kalman filter adapts to errors that its noise does not explain.
 *
 * The noise of training holds only where the model and the sensors are as good as they were there.
 * So each output's normalised innovations z are watched, which should be white and of variance 1.
 * While they are, nothing here changes a bit of the filter. Otherwise:
 *
 * - A reading beyond the gate is an outlier. It gets Huber's weight, so it moves the state no
 *   further than one on the gate would.
 * - A second to the same side is a leap, of the state or of the sensor's offset. The covariance of
 *   each is inflated at once, and later readings tell through the dynamics which it was.
 * - Once the fading mean of z^2 raises the alarm, variance is added until that is 1 again, which is
 *   covariance matching. The white part of it goes to the sensor. The part that one innovation has
 *   in common with the next goes to the process, as far as another sensor is off too, and the rest
 *   to this sensor's offset. So one that has failed takes its offset along, and not the state.
 * - The other sensors' silence counts for nothing where they are blind to a state that runs away.
 *   Its variance then grows of itself, and the state gets noise to match, so that it is followed.
 * - If innovations stay alike even so, the model's slope is wrong, and forecasts allow for that.
 *
 * Inflation is additive, in the shape of the first covariance. A factor on P, as in a fading-memory
 * filter, would grow without bound in what the outputs do not show. */
#ifndef ODL_PORTABLE_ADAPTATION_H
#define ODL_PORTABLE_ADAPTATION_H

#include "portable/kalman.h"

/* Of |z|, and of the mean of z^2 that fades by that share at each reading. Normal innovations pass
 * the gate, or raise the alarm, about once in a million readings. */
static const double ODL_KALMAN_GATE = 5, ODL_KALMAN_ALARM = 3, ODL_KALMAN_FADING = 1.0 / 16;
/* A correlation of successive innovations that is let be, or chance would feed the process. */
static const double ODL_KALMAN_SLACK = 0.25;
/* The most of the first covariance that a reading adds: an output may hardly feel the state. */
static const double ODL_KALMAN_MOST_SHARE = 100;
/* A state that no output reads gets this many times their share, since its error takes some rows
 * to show. It counts as such if it makes less than the second share of their variance. */
static const double ODL_KALMAN_HIDDEN = 10, ODL_KALMAN_UNREAD = 1e-3;
/* One sensor's lasting errors bear out this many times their share in another. The offset gets the
 * second share even of those: no state may explain both, and its noise would then grow for ever. */
static const double ODL_KALMAN_AGREEMENT = 30, ODL_KALMAN_DISSENT = 0.01;
/* Of the growth that the dynamics give a state's variance despite all readings: the noise that it
 * may get on one sensor's word. With less an offset hides a state that runs away, and with more a
 * sensor that drifts pulls an unstable plant along. */
static const double ODL_KALMAN_RUNAWAY = 3;
/* A sensor that is off from the start misleads the state, and so all others seem off too. Offsets
 * have this many readings to explain that, before agreement counts against them. */
static const double ODL_KALMAN_GRACE = 64;
/* What is taken to be left, a reading later, of what a wrong slope has done to an output. With
 * more, the forecast of one that forgets at once would be worse than uncorrected. */
static const double ODL_KALMAN_LEFT = 0.5;

/* More outputs get no offsets, since the work grows with the cube of a filter's size. */
enum { ODL_KALMAN_MOST_OFFSETS = 64 };

static inline size_t odl_room_for_offsets(size_t outputs) {
    return outputs > 1 && outputs <= ODL_KALMAN_MOST_OFFSETS ? outputs : 0;
}

/* How one output's predictions have fared. Variances are in its own units. */
typedef struct odl_track_record {
    double readings;
    double time, pace;      /* of the latest one, and the fading mean of the time between them */
    double last, alarm;     /* the latest z, up to the gate, and the fading mean of its square */
    double miss;            /* that z in the output's units */
    double product, square; /* fading means: of successive misses, and of their squares */
    double white, lasting; /* the variance that is added to a reading: the sensor's, and the rest */
    double leap;           /* the variance to add at once */
    double reach, usual;   /* the variance that the first covariance gives it: now, and of late */
    double agreed;         /* the part of the lasting variance that is the state's */
    /* The variance that the state would give the next reading if only `agreed` were added, and by
     * how much the latest reading's was more. */
    double due, growth;
} odl_track_record;

/* A state's shares are of its first variance, and an offset's are variances. */
typedef struct odl_adaptation {
    const double *shape;       /* [states][states]: the upper root of the first covariance */
    odl_track_record *records; /* [outputs], which start as zero */
    double *rates; /* [states + outputs], likewise: the shares to add in each unit of time */
    double *jumps; /* [states + outputs]: scratch */
} odl_adaptation;

/* ---- Inflation ---- */

/* Adds to noise [size][size] the root of those shares [size], times `factor`. */
static inline void odl_add_shape(const odl_kalman *filter, const double *shape,
                                 const double *shares, double factor, double *noise) {
    const size_t n = filter->states, size = odl_kalman_size(filter);
    for (size_t c = 0; c < n; c++)
        for (size_t r = 0; r <= c; r++)
            noise[r * size + c] += factor * sqrt(shares[c]) * shape[r * n + c];
    for (size_t c = n; c < size; c++)
        noise[c * size + c] += factor * sqrt(shares[c]);
}

/* Adds `times` those shares [size]. It takes the scratch of that many noise sources. */
static inline void odl_kalman_inflate(odl_kalman *filter, const double *shape, const double *shares,
                                      double times) {
    const size_t size = odl_kalman_size(filter);
    double *stack = filter->scratch + size;
    if (!(times * odl_dot(shares, shares, size) > 0))
        return;
    odl_copy(stack, filter->root, size * size);
    odl_fill(stack + size * size, 0, size * size);
    odl_add_shape(filter, shape, shares, sqrt(times), stack + size * size);
    odl_kalman_fold(filter, 2 * size);
}

/* While the sensors agree that the state is off, their offsets fade at this rate, or those would
 * take up errors that the state should follow. */
static inline double odl_offset_decay(const odl_track_record *record) {
    return record->agreed * record->pace > 0 && record->readings > ODL_KALMAN_GRACE
               ? ODL_KALMAN_FADING * record->agreed / record->lasting / record->pace
               : 0;
}

/* Goes after each time update. */
static inline void odl_kalman_disturb(odl_kalman *filter, const odl_adaptation *adaptation,
                                      double elapsed) {
    const size_t n = filter->states, size = odl_kalman_size(filter);
    for (size_t c = n; c < size; c++) {
        const double kept = exp(-odl_offset_decay(&adaptation->records[c - n]) * elapsed);
        filter->mean[c] *= kept;
        for (size_t r = 0; r <= c; r++)
            filter->root[r * size + c] *= kept;
    }
    odl_kalman_inflate(filter, adaptation->shape, adaptation->rates, elapsed);
}

/* ---- Each sensor by itself ---- */

/* One step of stochastic approximation, towards  E z^2 = 1  and  E z before = slack.  The
 * innovation had that `variance`. When nothing is added any more, it waits for the next alarm. */
static inline void odl_match_covariance(odl_track_record *record, double before, double variance) {
    const double z = record->last, step = ODL_KALMAN_FADING * variance;
    record->alarm += ODL_KALMAN_FADING * (z * z - record->alarm);
    if (record->white + record->lasting == 0 && record->alarm < ODL_KALMAN_ALARM)
        return;
    const double excess = odl_larger(record->white + record->lasting + step * (z * z - 1), 0);
    const double white = record->white + step * (z * z - 1 - z * before + ODL_KALMAN_SLACK);
    record->white = odl_smaller(odl_larger(white, 0), excess);
    record->lasting = excess - record->white;
}

static inline void odl_enter_miss(odl_track_record *record, double miss) {
    const double square = (odl_square(miss) + odl_square(record->miss)) / 2;
    record->product += ODL_KALMAN_FADING * (miss * record->miss - record->product);
    record->square += ODL_KALMAN_FADING * (square - record->square);
    record->miss = miss;
}

/* Enters a residual that should have the variance `expected`, and returns the variance to add to
 * its noise. The first has nothing to be judged by. */
static inline double odl_judge_reading(odl_track_record *record, double time, double residual,
                                       double expected) {
    const double variance = expected + record->white;
    const double z = residual / sqrt(variance), before = record->last;
    const double gap = time - record->time, earlier = record->readings++;
    record->time = time;
    record->last = odl_smaller(odl_larger(z, -ODL_KALMAN_GATE), ODL_KALMAN_GATE);
    record->usual = odl_larger(record->reach, (1 - ODL_KALMAN_FADING) * record->usual);
    if (earlier == 0)
        return 0;
    record->pace += odl_larger(1 / earlier, ODL_KALMAN_FADING) * (gap - record->pace);
    odl_enter_miss(record, record->last * sqrt(variance));
    const bool is_beyond = fabs(z) > ODL_KALMAN_GATE;
    if (!is_beyond || fabs(before) == ODL_KALMAN_GATE)
        odl_match_covariance(record, before, variance);
    if (is_beyond && record->last != before)
        return record->white + variance * (fabs(z) / ODL_KALMAN_GATE - 1);
    record->leap = is_beyond ? odl_square(residual) - variance : 0;
    return record->white;
}

/* ---- The sensors together ---- */

static inline double odl_share_of_usual(const odl_track_record *record, double variance) {
    return record->usual > 0 ? odl_smaller(variance / record->usual, ODL_KALMAN_MOST_SHARE) : 0;
}

static inline double odl_per_time(const odl_track_record *record, double per_reading) {
    return record->pace > 0 ? per_reading / record->pace : 0;
}

/* The largest lasting share among the other sensors that have been read of late, or -1. */
static inline double odl_testimony(const odl_track_record *records, size_t outputs, size_t about,
                                   double time) {
    double most = -1;
    for (const odl_track_record *other = records; other < records + outputs; other++)
        if (other != &records[about] && ODL_KALMAN_FADING * (time - other->time) < other->pace)
            most = odl_larger(most, odl_share_of_usual(other, other->lasting));
    return most;
}

/* Divides an output's errors between the state and its offset. A sensor that no other can
 * contradict is believed. */
static inline void odl_apportion(odl_kalman *filter, const odl_adaptation *adaptation,
                                 size_t outputs, size_t output, double time) {
    odl_track_record *record = &adaptation->records[output];
    const size_t offset = filter->states + output;
    record->agreed = record->lasting;
    adaptation->jumps[offset] = adaptation->rates[offset] = 0;
    const double others = record->lasting + record->leap > 0
                              ? odl_testimony(adaptation->records, outputs, output, time)
                              : -1;
    if (others < 0)
        return;
    record->agreed =
        odl_smaller(record->lasting, odl_larger(ODL_KALMAN_AGREEMENT * others * record->usual,
                                                ODL_KALMAN_RUNAWAY * record->growth));
    if (odl_room_for_offsets(outputs) == 0) {
        /* The rest is then noise. Of m outputs' errors, n states can take up only n. */
        const double excess = record->white + record->lasting;
        record->agreed = record->lasting =
            odl_smaller(record->agreed, excess * (double)filter->states / (double)outputs);
        record->white = excess - record->lasting;
        return;
    }
    const double claim = record->readings > ODL_KALMAN_GRACE ? ODL_KALMAN_DISSENT : 1;
    adaptation->jumps[offset] = record->leap;
    adaptation->rates[offset] =
        odl_per_time(record, record->lasting - (1 - claim) * record->agreed);
    if (filter->offsets == 0)
        odl_kalman_add_offsets(filter, outputs);
}

/* A state's shares are the means of the outputs', weighted by how much of each one it makes. */
static inline void odl_share_out(const odl_adaptation *adaptation,
                                 const odl_kalman_reading *measurement, size_t state, size_t n) {
    double spread = 0, weights = 0, jump = 0, rate = 0;
    for (size_t r = 0; r <= state; r++)
        spread += odl_square(adaptation->shape[r * n + state]);
    for (size_t o = 0; o < measurement->outputs; o++) {
        const odl_track_record *record = &adaptation->records[o];
        const double made = odl_square(measurement->jacobian[o * n + state]) * spread;
        const double weight = odl_larger(made / record->reach, 0);
        const double claim = weight + ODL_KALMAN_UNREAD * ODL_KALMAN_HIDDEN;
        weights += weight + ODL_KALMAN_UNREAD;
        jump += claim * odl_share_of_usual(record, record->leap);
        rate += claim * odl_per_time(record, odl_share_of_usual(record, record->agreed));
    }
    adaptation->jumps[state] = jump / weights;
    adaptation->rates[state] = rate / weights;
}

static inline void odl_add_variance(double *deviation, double variance) {
    if (variance > 0)
        *deviation = sqrt(odl_square(*deviation) + variance);
}

/* Goes before the measurement update at `time`, and adds to the measurement's own noise [outputs].
 * The residuals are net of the offsets, which the filter must have room for. */
static inline void odl_kalman_adapt(odl_kalman *filter, const odl_adaptation *adaptation,
                                    double time, const odl_kalman_reading *measurement,
                                    double *noise) {
    const size_t n = filter->states, m = measurement->outputs;
    for (size_t o = 0; o < m; o++) {
        const odl_sight sight = odl_sight_of(measurement->jacobian, n, o);
        const double residual = measurement->residuals[o];
        odl_track_record *record = &adaptation->records[o];
        record->reach = odl_variance_by_state(adaptation->shape, n, sight);
        record->leap = 0;
        if (isnan(residual))
            continue;
        record->growth =
            odl_variance_by_state(filter->root, odl_kalman_size(filter), sight) - record->due;
        const double expected = odl_kalman_variance(filter, sight) + odl_square(noise[o]);
        odl_add_variance(&noise[o], odl_judge_reading(record, time, residual, expected));
    }
    for (size_t o = 0; o < m; o++) {
        const odl_track_record *record = &adaptation->records[o];
        odl_apportion(filter, adaptation, m, o, time);
        /* Where an output is flatter than of late, its slope would throw the state too far. What
         * inflation fails to add to it there, the sensor does. */
        odl_add_variance(&noise[o], odl_share_of_usual(record, record->leap + record->agreed) *
                                        (record->usual - record->reach));
    }
    for (size_t state = 0; state < n; state++)
        odl_share_out(adaptation, measurement, state, n);
    odl_kalman_inflate(filter, adaptation->shape, adaptation->jumps, 1);
    for (size_t o = 0; o < m; o++)
        if (!isnan(measurement->residuals[o]))
            adaptation->records[o].due =
                adaptation->records[o].agreed +
                odl_variance_by_state(filter->root, odl_kalman_size(filter),
                                      odl_sight_of(measurement->jacobian, n, o));
}

/* ---- Forecasts ---- */

/* What a forecast of one output adds to the model's: the offset, and the misses that are to come.
 * Those are the latest one, times the memory for each reading. */
typedef struct odl_correction {
    double now, offset, decay;
    double time, pace, miss, memory;
} odl_correction;

static inline odl_correction odl_correction_of(const odl_track_record *record, double now,
                                               double offset) {
    const bool is_off = record->lasting * record->pace > 0 && record->square > 0;
    const double correlation = is_off ? record->product / record->square : 0;
    const double memory = odl_larger((correlation - ODL_KALMAN_SLACK) / (1 - ODL_KALMAN_SLACK), 0);
    return (odl_correction){
        now, offset, odl_offset_decay(record), record->time, record->pace, record->miss, memory};
}

/* After k readings the misses sum to  miss sum_j memory^j left^(k - j),  for j from 1 to k. */
static inline double odl_correction_at(const odl_correction *c, double time) {
    const double offset = c->offset * exp(-c->decay * odl_larger(time - c->now, 0));
    if (c->memory == 0)
        return offset;
    const double k = odl_larger(time - c->time, 0) / c->pace, left = ODL_KALMAN_LEFT;
    const double sum = fabs(c->memory - left) > 1e-6
                           ? (pow(c->memory, k) - pow(left, k)) / (c->memory - left)
                           : k * pow(left, k - 1);
    return offset + c->miss * c->memory * sum;
}

/* Of the forecast's variance. A reading later it is that of an autoregression with this memory,
 * and further on the correction counts for ever less. */
static inline double odl_uncorrected_share(const odl_correction *c, double time) {
    return c->memory > 0 ? 1 - odl_square(c->memory) / odl_larger((time - c->time) / c->pace, 1)
                         : 1;
}

#endif
