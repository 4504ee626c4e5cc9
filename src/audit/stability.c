#include "audit/stability.h"

#include "base/lu.h"
#include "solver/scheme.h"

#include <complex.h>

static const double NEUTRAL = 1 + 1e-9;

odl_stability odl_stability_of(const odl_solver *resolved) {
    odl_scheme scheme;
    odl_scheme_init(&scheme, resolved);
    const odl_adams *adams = &scheme.adams;
    if (adams->most == 0)
        return (odl_stability){.tableau = scheme.method->tableau};
    /* The formula that a ramp ends with. */
    odl_stability method = {.past = adams->most,
                            .weights = {adams->corrector_weights[adams->most]}};
    odl_copy(method.weights + 1, adams->past[adams->most].weights, adams->past[adams->most].terms);
    return method;
}

/* |1 + z b'(I - z A)^-1 1|. The real parts of the stages come before the imaginary ones. */
static double runge_kutta_growth(const odl_tableau *tableau, odl_complex z) {
    enum { MOST = 2 * ODL_MAX_STAGES };
    const size_t s = tableau->stages, size = 2 * s;
    double matrix[MOST * MOST], stages[MOST] = {0};
    size_t pivots[MOST];
    for (size_t i = 0; i < s; i++) {
        stages[i] = 1;
        for (size_t j = 0; j < s; j++) {
            matrix[i * size + j] = matrix[(s + i) * size + s + j] =
                (i == j) - z.re * tableau->a[i][j];
            matrix[i * size + s + j] = z.im * tableau->a[i][j];
            matrix[(s + i) * size + j] = -z.im * tableau->a[i][j];
        }
    }
    const odl_lu lu = {size, matrix, pivots};
    if (!odl_lu_factor(&lu))
        return INFINITY;
    odl_lu_solve(&lu, stages);
    const double re = odl_dot(tableau->b, stages, s), im = odl_dot(tableau->b, stages + s, s);
    return hypot(1 + z.re * re - z.im * im, z.re * im + z.im * re);
}

/* Whether every root of x^p - x^(p-1) - z sum_j weights[j] x^(p-j) is smaller than `radius`, by the
 * Schur-Cohn test: each round takes a multiple of the reversed polynomial off, and loses a degree.
 */
static bool roots_are_within(const odl_stability *method, odl_complex z, double radius) {
    double complex p[ODL_MAX_ADAMS_STEPS + 1], reduced[ODL_MAX_ADAMS_STEPS]; /* highest first */
    double scale = 1;
    for (size_t j = 0; j <= method->past; j++) {
        p[j] =
            scale * ((j == 0) - (j == 1) - (z.re + z.im * (double complex)I) * method->weights[j]);
        scale /= radius;
    }
    for (size_t degree = method->past; degree > 0; degree--) {
        if (!(cabs(p[degree]) < cabs(p[0])))
            return false;
        const double complex ratio = p[degree] / conj(p[0]);
        for (size_t j = 0; j < degree; j++)
            reduced[j] = p[j] - ratio * conj(p[degree - j]);
        memcpy(p, reduced, degree * sizeof *p);
    }
    return true;
}

double odl_stability_growth(const odl_stability *method, odl_complex z) {
    if (method->tableau)
        return runge_kutta_growth(method->tableau, z);
    double low = 1e-9, high = 1e9;
    while (high > low * (1 + 1e-10)) {
        const double middle = sqrt(low * high);
        *(roots_are_within(method, z, middle) ? &high : &low) = middle;
    }
    return low;
}

bool odl_stability_holds(const odl_stability *method, odl_complex z) {
    return method->tableau ? runge_kutta_growth(method->tableau, z) <= NEUTRAL
                           : roots_are_within(method, z, NEUTRAL);
}
