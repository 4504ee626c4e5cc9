/* The field of the continuous adjoint: a state and its adjoint, in time s that runs backward.
 *
 *     dy/ds = -f(y)      da/ds = transpose(df/dy) a      dq/ds = 0
 *
 * The weights' gradient is the integral of transpose(df/dweights) a. As states, it would take a
 * copy of the weights for each lane. Instead one number, q, stands in for all of it: this field
 * declares that integrand as the derivative of q's slope by the weights, and declares no other. A
 * reverse sweep from q then sums the integrand with the very weights that the method gives its
 * stages. */
#ifndef ODL_SYSTEM_AUGMENTED_H
#define ODL_SYSTEM_AUGMENTED_H

#include "system/field.h"

/* Its states are y [inner->states], a [likewise] and q. */
typedef struct odl_augmented_field {
    odl_field field;
    const odl_field *inner;
} odl_augmented_field;

/* `inner` must have parameters, and read time through its inputs alone. */
odl_augmented_field odl_augment(const odl_field *inner);

#endif
