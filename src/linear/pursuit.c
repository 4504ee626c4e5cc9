#include "linear/pursuit.h"

#include "base/numbers.h"

/* Arrays run along the poles, so that each loop over them is a vector operation. */
typedef struct pursuit {
    const odl_grid *grid;
    const odl_noise *noise;
    size_t count;
    double complex *poles;
    double *turn_re, *turn_im; /* exp(pole step) */
    double *re, *im, *energy;  /* the response z, and the sum of |z|^2 */
    double *sums_re, *sums_im; /* [m][count]: of the residuals times z */
    double *gains;             /* the fall in deviance, over all drivers */
    double *strongest;         /* that of the driver whose shape is kept */
    double complex *shapes;    /* [count][m] */
} pursuit;

/* Counts what the responses so far explain, and clears the sums. */
static void collect(pursuit *p) {
    const size_t m = p->grid->outputs, count = p->count;
    for (size_t j = 0; j < count; j++) {
        double gain = 0;
        for (size_t o = 0; o < m; o++)
            gain +=
                (odl_square(p->sums_re[o * count + j]) + odl_square(p->sums_im[o * count + j])) /
                (p->noise[o].variance * (p->energy[j] + LEAST_VARIANCE));
        p->gains[j] += gain;
        for (size_t o = 0; gain > p->strongest[j] && o < m; o++)
            p->shapes[j * m + o] = p->sums_re[o * count + j] - I * p->sums_im[o * count + j];
        p->strongest[j] = fmax(p->strongest[j], gain);
    }
    odl_fill(p->energy, 0, count);
    odl_fill(p->sums_re, 0, m * count);
    odl_fill(p->sums_im, 0, m * count);
}

static void respond(const pursuit *p, double push) {
    double *restrict re = p->re, *restrict im = p->im, *restrict energy = p->energy;
    const double *restrict turn_re = p->turn_re, *restrict turn_im = p->turn_im;
    for (size_t j = 0; j < p->count; j++) {
        const double turned = turn_re[j] * re[j] - turn_im[j] * im[j] + push;
        im[j] = turn_re[j] * im[j] + turn_im[j] * re[j];
        re[j] = turned;
        energy[j] += re[j] * re[j] + im[j] * im[j];
    }
}

/* The driver is an input or, if it is k, a push at the start of each stretch. */
static void drive(pursuit *p, size_t driver) {
    const odl_grid *grid = p->grid;
    const size_t k = grid->inputs, width = k + grid->outputs;
    for (size_t row = 0; row < grid->rows; row++) {
        const double *values = grid->values + row * width;
        const bool first = grid->ages[row] == 0;
        if (first) {
            if (driver == k)
                collect(p);
            odl_fill(p->re, 0, p->count);
            odl_fill(p->im, 0, p->count);
        }
        const double push = driver == k ? first : first ? 0 : (values - width)[driver];
        respond(p, push + NOT_SUBNORMAL);
        for (size_t o = 0; o < grid->outputs; o++) {
            odl_add_scaled(p->sums_re + o * p->count, values[k + o], p->re, p->count);
            odl_add_scaled(p->sums_im + o * p->count, values[k + o], p->im, p->count);
        }
    }
    collect(p);
}

double odl_pursue(const odl_grid *grid, const odl_noise *noise, double span, bool resonance,
                  odl_mode *mode, odl_arena *arena) {
    const size_t m = grid->outputs;
    const double fastest = FASTEST_POLE / grid->step;
    const double ratio = resonance ? RESONANCE_RATIO : LAG_RATIO;
    const double slowest = (resonance ? M_PI : STILL_POLE) / span;
    const size_t count = (size_t)fmax(ceil(log(fastest / slowest) / log(ratio)), 1);
    pursuit p = {.grid = grid,
                 .noise = noise,
                 .count = count,
                 .poles = ODL_NEW(arena, double complex, count),
                 .turn_re = ODL_NEW(arena, double, count),
                 .turn_im = ODL_NEW(arena, double, count),
                 .re = ODL_NEW(arena, double, count),
                 .im = ODL_NEW(arena, double, count),
                 .energy = ODL_NEW(arena, double, count),
                 .sums_re = ODL_NEW(arena, double, m *count),
                 .sums_im = ODL_NEW(arena, double, m *count),
                 .gains = ODL_NEW(arena, double, count),
                 .strongest = ODL_NEW(arena, double, count),
                 .shapes = ODL_NEW(arena, double complex, count *m)};
    if (arena->failed)
        return 0;
    for (size_t j = 0; j < count; j++) {
        p.poles[j] = (resonance ? I - PURSUIT_DAMPING : -1) * fastest / pow(ratio, (double)j + 0.5);
        p.turn_re[j] = creal(cexp(p.poles[j] * grid->step));
        p.turn_im[j] = cimag(cexp(p.poles[j] * grid->step));
    }
    for (size_t driver = 0; driver <= grid->inputs; driver++)
        drive(&p, driver);
    size_t best = 0;
    for (size_t j = 1; j < count; j++)
        best = p.gains[j] > p.gains[best] ? j : best;
    mode->pole = p.poles[best];
    memcpy(mode->shape, p.shapes + best * m, m * sizeof *mode->shape);
    return (double)(grid->rows * count * (grid->inputs + 1) * (m + 2)) * WORK_OF_MATCH;
}
