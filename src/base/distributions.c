#define _DEFAULT_SOURCE /* for lgamma_r, as lgamma is not safe in threads */

#include "base/distributions.h"

#include "base/numbers.h"

enum { MOST_TERMS = 500, MOST_NEWTON_STEPS = 200 };

/* From here on, Student's bounds are within a millionth of the normal's. */
static const double NORMAL_FREEDOM = 1e7;

static double log_beta(double a, double b) {
    int sign = 0;
    return lgamma_r(a, &sign) + lgamma_r(b, &sign) - lgamma_r(a + b, &sign);
}

/* The regularised incomplete beta function by its continued fraction (DLMF 8.17.22), which
 * converges fast for x < (a + 1) / (a + b + 2). It is evaluated by Lentz's method. */
static double incomplete_beta(double x, double a, double b) {
    double above = 1, below = 0, fraction = 1;
    for (int k = 1; k < MOST_TERMS; k++) {
        const double m = floor(k / 2.);
        const double term =
            (k % 2 == 0 ? m * (b - m) : -(a + m) * (a + b + m)) * x / ((a + k - 1) * (a + k));
        below = 1 / (1 + term * below);
        above = 1 + term / above;
        fraction *= above * below;
        if (fabs(above * below - 1) < 1e-14)
            break;
    }
    return exp(a * log(x) + b * log1p(-x) - log_beta(a, b)) / (a * fraction);
}

static double share_within(double t, double freedom) {
    if (freedom > NORMAL_FREEDOM)
        return erf(t / M_SQRT2);
    const double x = t * t / (freedom + t * t), half = freedom / 2;
    return x < 1.5 / (half + 2.5) ? incomplete_beta(x, 0.5, half)
                                  : 1 - incomplete_beta(freedom / (freedom + t * t), half, 0.5);
}

/* Of |T|. */
static double density(double t, double freedom) {
    if (freedom > NORMAL_FREEDOM)
        return M_2_SQRTPI / M_SQRT2 * exp(-t * t / 2);
    return 2 * exp(-(freedom + 1) / 2 * log1p(t * t / freedom) - log_beta(freedom / 2, 0.5)) /
           sqrt(freedom);
}

/* The share is concave in t, so Newton's method climbs to the bound from below. */
double odl_student_bound(double level, double freedom) {
    double t = level / density(0, freedom);
    for (int k = 0; k < MOST_NEWTON_STEPS; k++) {
        const double step = (level - share_within(t, freedom)) / density(t, freedom);
        t += step;
        if (!(step > 1e-10 * t))
            break;
    }
    return t;
}

double odl_mean_square_quantile(double z, double freedom) {
    const double variance = 2 / (9 * freedom);
    return pow(fmax(1 - variance + z * sqrt(variance), 0), 3);
}
