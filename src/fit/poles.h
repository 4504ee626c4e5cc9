/* The poles of a slope's linear term: the eigenvalues of A, on which the model falls back far from
 * the data. They are per unit of scaled time, and a slope without such a term has none. */
#ifndef ODL_FIT_POLES_H
#define ODL_FIT_POLES_H

#include "expr/graph.h"

typedef struct odl_poles {
    size_t count;   /* the states, or 0 */
    double fastest; /* the largest modulus */
    double growth;  /* the largest real part, or 0 if that is more */
    /* The caller's arrays, or NULL. Each pole of a complex pair has an entry. */
    double *rates;       /* [states]: the real parts */
    double *derivatives; /* [states][parameters], of those */
} odl_poles;

odl_status odl_poles_of(const odl_graph *graph, const double *parameters, odl_poles *poles,
                        odl_error *error);

#endif
