#include "estimate/kalman.h"

#include "base/numbers.h"

/* The Householder reflection that clears column `pivot` of stack [rows][n] below the diagonal.
 * `sums` is scratch [n]. */
static void reflect(double *stack, size_t rows, size_t n, size_t pivot, double *sums) {
    const size_t width = n - pivot;
    double *corner = stack + pivot * n + pivot;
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

/* The new U is the triangle of the QR factorisation of U transpose(F) stacked on G. */
void odl_kalman_predict(odl_kalman *filter, const double *transition, const double *noise,
                        size_t sources) {
    const size_t n = filter->states;
    double *sums = filter->scratch, *stack = sums + n;
    for (size_t r = 0; r < n; r++)
        for (size_t c = 0; c < n; c++)
            stack[r * n + c] = odl_dot(filter->root + r * n + r, transition + c * n + r, n - r);
    if (sources > 0)
        odl_copy(stack + n * n, noise, sources * n);
    for (size_t pivot = 0; pivot < n; pivot++)
        reflect(stack, n + sources, n, pivot, sums);
    odl_copy(filter->root, stack, n * n);
}

/* Givens rotations, from the last row up, turn
 *
 *     [ noise   0 ]          [ spread   spread * gain ]
 *     [ U row   U ]   into   [   0          new U     ].
 *
 * The gain starts as zero. Returns the spread. */
static double absorb(odl_kalman *filter, const double *row, double noise, double *gain) {
    const size_t n = filter->states;
    double spread = noise;
    for (size_t r = n; r-- > 0;) {
        double *root = filter->root + r * n;
        const double seen = odl_dot(root + r, row + r, n - r);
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

void odl_kalman_update(odl_kalman *filter, const odl_measurement *measurement,
                       odl_innovation *innovations, double *gains) {
    const size_t n = filter->states;
    for (size_t o = 0; o < measurement->outputs; o++) {
        odl_fill(gains + o * n, 0, n);
        innovations[o].spread = isnan(measurement->residuals[o])
                                    ? NAN
                                    : absorb(filter, measurement->jacobian + o * n,
                                             measurement->noise[o], gains + o * n);
    }
    odl_kalman_update_mean(filter, measurement, innovations, gains);
}

void odl_kalman_update_mean(odl_kalman *filter, const odl_measurement *measurement,
                            odl_innovation *innovations, const double *gains) {
    const size_t n = filter->states;
    double *shift = filter->scratch;
    odl_fill(shift, 0, n);
    for (size_t o = 0; o < measurement->outputs; o++) {
        innovations[o].value =
            measurement->residuals[o] - odl_dot(measurement->jacobian + o * n, shift, n);
        if (!isnan(innovations[o].value))
            odl_add_scaled(shift, innovations[o].value, gains + o * n, n);
    }
    odl_add_scaled(filter->mean, 1, shift, n);
}
