/* First-order updates: Adam (Kingma and Ba 2015) and RMSprop, with PyTorch's constants. */
#ifndef ODL_OPTIM_DESCENT_H
#define ODL_OPTIM_DESCENT_H

#include "base/arena.h"

typedef struct odl_descent {
    bool adam;
    size_t size;
    double *mean, *square;           /* [size], running averages of the gradient */
    double mean_decay, square_decay; /* what is left in them of their zero start */
} odl_descent;

odl_descent odl_descent_create(bool adam, size_t size, odl_arena *arena);
void odl_descent_restart(odl_descent *descent);
void odl_descent_update(odl_descent *descent, double rate, const double *gradient, double *x);

#endif
