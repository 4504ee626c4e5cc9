#include "optim/descent.h"

#include "base/numbers.h"

static const double EPSILON = 1e-8;

odl_descent odl_descent_create(bool adam, size_t size, odl_arena *arena) {
    return (odl_descent){adam, size, ODL_NEW(arena, double, size), ODL_NEW(arena, double, size),
                         1,    1};
}

void odl_descent_restart(odl_descent *descent) {
    odl_fill(descent->mean, 0, descent->size);
    odl_fill(descent->square, 0, descent->size);
    descent->mean_decay = descent->square_decay = 1;
}

/* RMSprop is Adam with no momentum, a shorter memory and no correction for the zero start. */
void odl_descent_update(odl_descent *descent, double rate, const double *restrict gradient,
                        double *restrict x) {
    const double keep_mean = descent->adam ? 0.9 : 0, keep_square = descent->adam ? 0.999 : 0.99;
    descent->mean_decay *= keep_mean;
    descent->square_decay *= descent->adam ? keep_square : 0;
    const double correction = sqrt(1 - descent->square_decay);
    const double step = rate * correction / (1 - descent->mean_decay), floor = EPSILON * correction;
    double *restrict mean = descent->mean, *restrict square = descent->square;
    for (size_t i = 0; i < descent->size; i++) {
        mean[i] = keep_mean * mean[i] + (1 - keep_mean) * gradient[i];
        square[i] = keep_square * square[i] + (1 - keep_square) * gradient[i] * gradient[i];
        x[i] -= step * mean[i] / (sqrt(square[i]) + floor);
    }
}
