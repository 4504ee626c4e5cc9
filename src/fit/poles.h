/* The poles of a slope's linear term: the eigenvalues of A, on which the model falls back far from
 * the data. They are per unit of scaled time, and a slope without such a term has none. */
#ifndef ODL_FIT_POLES_H
#define ODL_FIT_POLES_H

#include "expr/graph.h"

typedef struct odl_poles {
    double fastest;     /* the largest modulus */
    double growth;      /* the largest real part, or 0 if that is more */
    double instability; /* the sum of the positive real parts */
} odl_poles;

/* `derivatives` [parameters] gets those of the instability, unless it is NULL. */
odl_status odl_poles_of(const odl_graph *graph, const double *parameters, odl_poles *poles,
                        double *derivatives, odl_error *error);

#endif
