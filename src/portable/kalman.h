/* A square-root Kalman filter, on matrices that the caller gives.
 *
 * The covariance is held as P = transpose(U) U with U upper triangular, and is changed only by
 * orthogonal transformations, so it stays positive (Kailath, Sayed and Hassibi, Linear Estimation,
 * chapter 12). The caller moves the mean and computes the outputs, so an extended filter passes its
 * Jacobians. Nothing is allocated.
 *
 * The state may be followed by an offset for each output, which adds to it and stands still. The
 * caller's matrices leave those out. The filter's size is the number of both. */
#ifndef ODL_PORTABLE_KALMAN_H
#define ODL_PORTABLE_KALMAN_H

#include "portable/arithmetic.h"

typedef struct odl_kalman {
    size_t states;
    double *mean;    /* [size] */
    double *root;    /* [size][size]: U, with zeros below the diagonal */
    double *scratch; /* [odl_kalman_scratch(size, the most noise sources)] */
    size_t offsets;  /* 0, or the number of outputs */
} odl_kalman;

static inline size_t odl_kalman_size(const odl_kalman *filter) {
    return filter->states + filter->offsets;
}

static inline size_t odl_kalman_scratch(size_t size, size_t sources) {
    return (size + sources + 1) * size;
}

static inline double odl_kalman_offset(const odl_kalman *filter, size_t output) {
    return filter->offsets > 0 ? filter->mean[filter->states + output] : 0;
}

/* Gives a filter that has none so many offsets, which are known to be zero. */
static inline void odl_kalman_add_offsets(odl_kalman *filter, size_t offsets) {
    const size_t n = filter->states, size = n + offsets;
    for (size_t r = size; r-- > 0;)
        for (size_t c = size; c-- > 0;)
            filter->root[r * size + c] = r < n && c < n ? filter->root[r * n + c] : 0;
    odl_fill(filter->mean + n, 0, offsets);
    filter->offsets = offsets;
}

typedef struct odl_kalman_reading {
    size_t outputs;
    const double *jacobian;  /* [outputs][states]: of the outputs by the state */
    const double *residuals; /* [outputs]: measured less predicted from the mean; NaN if missing */
    const double *noise;     /* [outputs]: positive standard deviations, of independent errors */
} odl_kalman_reading;

/* What one output told, given the outputs before it. */
typedef struct odl_innovation {
    double value;  /* NaN if the output is missing */
    double spread; /* its standard deviation */
} odl_innovation;

/* The Householder reflection that clears column `pivot` of stack [rows][n] below the diagonal.
 * `sums` is scratch [n]. */
static inline void odl_kalman_reflect(double *stack, size_t rows, size_t n, size_t pivot,
                                      double *sums) {
    const size_t width = n - pivot;
    double *corner = stack + pivot * n + pivot;
    /* The noise's rows are mostly triangular, and so take no part until their turn. */
    while (rows > pivot + 1 && stack[(rows - 1) * n + pivot] == 0)
        rows--;
    odl_fill(sums, 0, width);
    for (size_t r = 0; r < rows - pivot; r++)
        odl_add_scaled(sums, corner[r * n], corner + r * n, width);
    if (!(sums[0] > 0))
        return;
    /* The reflection's vector is the column, less `diagonal` in its first cell. */
    const double diagonal = -copysign(sqrt(sums[0]), corner[0]), head = corner[0] - diagonal;
    for (size_t c = 1; c < width; c++)
        sums[c] = (sums[c] - diagonal * corner[c]) / (diagonal * head);
    corner[0] = head;
    for (size_t r = 0; r < rows - pivot; r++) {
        odl_add_scaled(corner + r * n + 1, corner[r * n], sums + 1, width - 1);
        corner[r * n] = 0;
    }
    corner[0] = diagonal;
}

/* The new U is the triangle of the QR factorisation of the rows [rows][size] that follow the
 * first one of the scratch. */
static inline void odl_kalman_fold(odl_kalman *filter, size_t rows) {
    const size_t n = odl_kalman_size(filter);
    double *sums = filter->scratch, *stack = sums + n;
    for (size_t pivot = 0; pivot < n; pivot++)
        odl_kalman_reflect(stack, rows, n, pivot, sums);
    odl_copy(filter->root, stack, n * n);
}

/* The time update of the covariance: P = F P transpose(F) + transpose(G) G, for the transition
 * F [states][states] and the noise G [sources][states]. It stacks U transpose(F) on G. */
static inline void odl_kalman_predict(odl_kalman *filter, const double *transition,
                                      const double *noise, size_t sources) {
    const size_t n = filter->states, size = odl_kalman_size(filter);
    double *stack = filter->scratch + size;
    odl_copy(stack, filter->root, size * size);
    for (size_t r = 0; r < n; r++)
        for (size_t c = 0; c < n; c++)
            stack[r * size + c] =
                odl_dot(filter->root + r * size + r, transition + c * n + r, n - r);
    for (size_t r = 0; r < sources; r++) {
        odl_copy(stack + (size + r) * size, noise + r * n, n);
        odl_fill(stack + (size + r) * size + n, 0, filter->offsets);
    }
    odl_kalman_fold(filter, size + sources);
}

/* An output's derivatives by the state, which are zero but for those in [first, end). Most outputs
 * read one state. */
typedef struct odl_sight {
    const double *row;
    size_t first, end, output;
} odl_sight;

static inline odl_sight odl_sight_of(const double *jacobian, size_t states, size_t output) {
    odl_sight sight = {jacobian + output * states, 0, states, output};
    while (sight.first + 1 < sight.end && sight.row[sight.first] == 0)
        sight.first++;
    while (sight.first + 1 < sight.end && sight.row[sight.end - 1] == 0)
        sight.end--;
    return sight;
}

/* How far a change [size] of the mean moves an output. */
static inline double odl_kalman_effect(const odl_kalman *filter, const double *change,
                                       odl_sight sight) {
    double sum = filter->offsets > 0 ? change[filter->states + sight.output] : 0;
    for (size_t c = sight.first; c < sight.end; c++)
        sum += change[c] * sight.row[c];
    return sum;
}

/* The rows of U that an output sees anything of. */
static inline size_t odl_kalman_rows_seen(const odl_kalman *filter, odl_sight sight) {
    return filter->offsets > 0 ? filter->states + sight.output + 1 : sight.end;
}

static inline double odl_kalman_variance(const odl_kalman *filter, odl_sight sight) {
    const size_t size = odl_kalman_size(filter);
    double variance = 0;
    for (size_t r = 0; r < odl_kalman_rows_seen(filter, sight); r++)
        variance += odl_square(odl_kalman_effect(filter, filter->root + r * size, sight));
    return variance;
}

/* The same without the output's offset, under any upper triangular root [size][size]. */
static inline double odl_variance_by_state(const double *root, size_t size, odl_sight sight) {
    double variance = 0;
    for (const double *row = root; row < root + sight.end * size; row += size)
        variance += odl_square(
            odl_dot(row + sight.first, sight.row + sight.first, sight.end - sight.first));
    return variance;
}

/* Givens rotations, from the last row up, turn
 *
 *     [ noise   0 ]          [ spread   spread * gain ]
 *     [ U row   U ]   into   [   0          new U     ].
 *
 * The gain starts as zero. Returns the spread. */
static inline double odl_kalman_absorb(odl_kalman *filter, odl_sight sight, double noise,
                                       double *gain) {
    const size_t n = odl_kalman_size(filter);
    double spread = noise;
    for (size_t r = odl_kalman_rows_seen(filter, sight); r-- > 0;) {
        double *root = filter->root + r * n;
        const double seen = odl_kalman_effect(filter, root, sight);
        if (seen == 0)
            continue;
        const double length = sqrt(spread * spread + seen * seen);
        const double cosine = spread / length, sine = seen / length;
        for (size_t c = r; c < n; c++) {
            const double top = gain[c];
            gain[c] = cosine * top + sine * root[c];
            root[c] = cosine * root[c] - sine * top;
        }
        spread = length;
    }
    for (size_t c = 0; c < n; c++)
        gain[c] /= spread;
    return spread;
}

/* The measurement update of the mean alone, by gains that are known, as in a steady state. The
 * covariance and the innovations' spreads stay. */
static inline void odl_kalman_update_mean(odl_kalman *filter, const odl_kalman_reading *measurement,
                                          odl_innovation *innovations, const double *gains) {
    const size_t n = odl_kalman_size(filter);
    double *shift = filter->scratch;
    odl_fill(shift, 0, n);
    for (size_t o = 0; o < measurement->outputs; o++) {
        const odl_sight sight = odl_sight_of(measurement->jacobian, filter->states, o);
        innovations[o].value = measurement->residuals[o] - odl_kalman_effect(filter, shift, sight);
        if (!isnan(innovations[o].value))
            odl_add_scaled(shift, innovations[o].value, gains + o * n, n);
    }
    odl_add_scaled(filter->mean, 1, shift, n);
}

/* The measurement update, an output at a time. Fills innovations [outputs] and
 * gains [outputs][size]: how far a unit of each innovation moved the mean. The negative log
 * likelihood is the sum of (value / spread)^2 / 2 + log(spread), and a constant. */
static inline void odl_kalman_update(odl_kalman *filter, const odl_kalman_reading *measurement,
                                     odl_innovation *innovations, double *gains) {
    for (size_t o = 0; o < measurement->outputs; o++) {
        const odl_sight sight = odl_sight_of(measurement->jacobian, filter->states, o);
        double *gain = gains + o * odl_kalman_size(filter);
        odl_fill(gain, 0, odl_kalman_size(filter));
        innovations[o].spread = isnan(measurement->residuals[o])
                                    ? NAN
                                    : odl_kalman_absorb(filter, sight, measurement->noise[o], gain);
    }
    odl_kalman_update_mean(filter, measurement, innovations, gains);
}

#endif
