/* The windows' Jacobian, held whole. A product with it is several times as fast as solving the
 * windows again and sweeping their tapes backward. Single precision would be faster, but training
 * magnifies its rounding until a change of units changes the model. */
#ifndef ODL_FIT_KEPT_JACOBIAN_H
#define ODL_FIT_KEPT_JACOBIAN_H

#include "fit/windows.h"

typedef struct odl_kept_jacobian odl_kept_jacobian;

typedef struct odl_jacobian_shape {
    size_t shared, states, outputs; /* a row has the derivatives by the first two, as in driver.h */
    size_t stride;
    int threads;
} odl_jacobian_shape;

/* Whether it takes little enough memory. */
bool odl_jacobian_can_be_kept(const odl_windows *windows, odl_jacobian_shape shape);

/* The caller checks the arena. */
odl_kept_jacobian *odl_kept_jacobian_create(const odl_windows *windows, odl_jacobian_shape shape,
                                            odl_arena *arena);

/* Threads may each add other windows' rows. */
void odl_kept_jacobian_add(const odl_kept_jacobian *jacobian, const odl_tangent *tangent);

/* gradient [shared + windows * states] = transpose(J) adjoints, with those of the windows' outputs
 * and ends. */
void odl_kept_jacobian_pull_back(const odl_kept_jacobian *jacobian, double *gradient);

#endif
