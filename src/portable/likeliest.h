/* The likeliest state z that has given outputs g(z), under a normal prior. With z = mean + root w,
 * it minimises
 *
 *     |w|^2 + |g(z) - targets|^2 / ODL_EXACT_NOISE^2
 *
 * by Gauss-Newton. Each step is solved by Givens rotations, since the normal equations would square
 * a condition number of 1 / ODL_EXACT_NOISE. */
#ifndef ODL_PORTABLE_LIKELIEST_H
#define ODL_PORTABLE_LIKELIEST_H

#include "portable/arithmetic.h"

/* In scaled units: the noise of a measurement that is taken as exact. */
static const double ODL_EXACT_NOISE = 1e-6;

/* The last steps leave the prior out, so that the outputs are met even where g bends too sharply
 * for the steps before them to settle. */
enum { ODL_STEPS_WITH_PRIOR = 40, ODL_STEPS_WITHOUT_PRIOR = 10, ODL_SEARCH_HALVINGS = 30 };

/* The doubles of work for n states and m outputs. */
#define ODL_LIKELIEST_WORK(n, m) (((n) + 1) * ((n) + (m) + 4))

typedef struct odl_likeliest {
    size_t states, outputs;
    const double *mean, *root; /* [states], [states][states] */
    const double *targets;     /* [outputs] */
    /* Gives g(z) and its Jacobian [outputs][states]. NULL if the outputs are the first states. */
    void (*map)(void *context, const double *z, double *outputs, double *jacobian);
    void *context;
} odl_likeliest;

/* Sets z for w, and fills misses = targets - g(z) and the Jacobian of g. Returns |misses|^2. */
static inline double odl_likeliest_try(const odl_likeliest *p, const double *w, double *z,
                                       double *misses, double *jacobian) {
    const size_t n = p->states;
    for (size_t i = 0; i < n; i++)
        z[i] = p->mean[i] + odl_dot(p->root + i * n, w, n);
    if (p->map)
        p->map(p->context, z, misses, jacobian);
    double square = 0;
    for (size_t k = 0; k < p->outputs; k++) {
        for (size_t i = 0; !p->map && i < n; i++)
            jacobian[k * n + i] = i == k;
        misses[k] = p->targets[k] - (p->map ? misses[k] : z[k]);
        square += odl_square(misses[k]);
    }
    return square;
}

/* Rotates one more equation, row [n + 1], into the triangular system [n][n + 1]. */
static inline void odl_rotate_into(double *system, double *row, size_t n) {
    for (size_t i = 0; i < n; i++) {
        double *upper = system + i * (n + 1);
        const double length = hypot(upper[i], row[i]);
        const double cosine = upper[i] / length, sine = row[i] / length;
        for (size_t j = i; j <= n; j++) {
            const double turned = cosine * upper[j] + sine * row[j];
            row[j] = cosine * row[j] - sine * upper[j];
            upper[j] = turned;
        }
    }
}

/* The least-squares step [n] from w, or the shortest that meets the outputs if w is NULL. `system`
 * is [n + 1][n + 1]. */
static inline void odl_likeliest_step(const odl_likeliest *p, const double *w, const double *misses,
                                      const double *jacobian, double *system, double *step) {
    const size_t n = p->states;
    double *row = system + n * (n + 1);
    odl_fill(system, 0, n * (n + 1));
    for (size_t i = 0; i < n; i++) {
        system[i * (n + 1) + i] = 1;
        system[i * (n + 1) + n] = w ? -w[i] : 0;
    }
    for (size_t k = 0; k < p->outputs; k++) {
        odl_fill(row, 0, n);
        for (size_t i = 0; i < n; i++)
            odl_add_scaled(row, jacobian[k * n + i] / ODL_EXACT_NOISE, p->root + i * n, n);
        row[n] = misses[k] / ODL_EXACT_NOISE;
        odl_rotate_into(system, row, n);
    }
    for (size_t i = n; i-- > 0;) {
        const double *upper = system + i * (n + 1);
        step[i] = (upper[n] - odl_dot(upper + i + 1, step + i + 1, n - i - 1)) / upper[i];
    }
}

/* Fills z [states]. A step along a curved constraint must leave it for a while, so a step with the
 * prior is halved only if it misses by more than the mean did. */
static inline void odl_likeliest_find(const odl_likeliest *p, double *work, double *z) {
    const size_t n = p->states;
    double *w = work, *step = w + n, *misses = step + n, *jacobian = misses + p->outputs;
    double *system = jacobian + p->outputs * n;
    odl_fill(w, 0, n);
    const double first = odl_likeliest_try(p, w, z, misses, jacobian);
    double square = first;
    for (int k = 0; k < ODL_STEPS_WITH_PRIOR + ODL_STEPS_WITHOUT_PRIOR; k++) {
        const bool has_prior = k < ODL_STEPS_WITH_PRIOR;
        const double allowed = (has_prior ? first : square) * (1 + 1e-12) + 1e-28; /* rounding */
        odl_likeliest_step(p, has_prior ? w : NULL, misses, jacobian, system, step);
        odl_add_scaled(w, 1, step, n);
        square = odl_likeliest_try(p, w, z, misses, jacobian);
        for (int halvings = 1; !(square <= allowed) && halvings <= ODL_SEARCH_HALVINGS;
             halvings++) {
            odl_add_scaled(w, -ldexp(1.0, -halvings), step, n);
            square = odl_likeliest_try(p, w, z, misses, jacobian);
        }
        const bool has_settled = odl_dot(step, step, n) < 1e-24;
        if (has_settled && !has_prior)
            break;
        if (has_settled)
            k = ODL_STEPS_WITH_PRIOR - 1;
    }
    if (!p->map)
        odl_copy(z, p->targets, p->outputs);
}

#endif
