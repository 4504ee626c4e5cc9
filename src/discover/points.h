/* The points along a reference at which formulas act, and the derivatives of its model there.
 *
 * Each row of the grid has the two Gauss-Legendre points of the interval after it, and then itself
 * if a slot bears on the outputs or the start. */
#ifndef ODL_DISCOVER_POINTS_H
#define ODL_DISCOVER_POINTS_H

#include "discover/reference.h"

enum { ODL_GAUSS_POINTS = 2 };
#define ODL_GAUSS_OFFSET 0.28867513459481287 /* from the middle: sqrt(3) / 6 of the interval */

typedef struct odl_linearised {
    size_t per_row;
    odl_point_set variables;
    double *slots; /* [slots][points]: their values in the reference */

    /* A row of a Jacobian is by the states, by the declared parameters, and then by the slots. */
    size_t parameters, width;
    double *slopes;  /* [rows][ODL_GAUSS_POINTS][states][width] */
    double *outputs; /* [rows][outputs][width] */
    double *starts;  /* [series][states][width] */
} odl_linearised;

odl_status odl_reference_linearise(const odl_task *task, const odl_reference *reference,
                                   odl_arena *arena, odl_linearised *linearised, odl_error *error);

#endif
