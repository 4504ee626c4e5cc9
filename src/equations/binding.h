/* Which column of the data each of the equations' names stands for. */
#ifndef ODL_EQUATIONS_BINDING_H
#define ODL_EQUATIONS_BINDING_H

#include "equations/equations.h"

/* How one column is measured. Its noise has a level of its own unless one of the last two is set.
 */
typedef struct odl_observation {
    odl_noise noise;
    odl_expression mean;      /* empty if the column has the name of `symbol` */
    size_t symbol;            /* that is the whole mean, or ODL_NONE */
    size_t level;             /* a parameter that is only ever a whole deviation, or ODL_NONE */
    odl_expression deviation; /* any other */
} odl_observation;

typedef struct odl_binding {
    odl_observation *observations; /* [measured columns] */
    size_t deviations;             /* how many of them have one */
    size_t *symbol_inputs;         /* [symbols], of those that are inputs or time */
    size_t *dose_inputs;           /* [doses] */
} odl_binding;

/* Refuses data that lack a column, or have a measured one that the equations do not explain. */
odl_status odl_equations_bind(const odl_equations *equations, const odl_columns *columns,
                              odl_arena *arena, odl_binding *binding, odl_error *error);

#endif
