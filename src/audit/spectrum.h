/* The eigenvalues of the field's Jacobian along the runs. */
#ifndef ODL_AUDIT_SPECTRUM_H
#define ODL_AUDIT_SPECTRUM_H

#include "audit/target.h"

typedef struct odl_eigenvalues {
    size_t points, states; /* no points if there are too many states */
    odl_complex *values;   /* [points][states], per unit of time */
    double segment_span;   /* the mean time over which an instability can build up */
} odl_eigenvalues;

/* Of a target that has been judged. They live in its arena. */
odl_status odl_eigenvalues_find(odl_audit_target *target, odl_eigenvalues *found, odl_error *error);

/* Whether a fixed-step solver would, over a segment, double some mode beyond what the field does.
 */
bool odl_eigenvalues_upset(const odl_eigenvalues *eigenvalues, const odl_solver *solver,
                           double step);

odl_status odl_spectrum_create(const odl_eigenvalues *eigenvalues, const odl_solver *solver,
                               double step, odl_arena *arena, odl_spectrum *spectrum,
                               odl_error *error);

#endif
