/* The known systems behind the examples. */
#ifndef ODL_EXAMPLES_SYSTEMS_H
#define ODL_EXAMPLES_SYSTEMS_H

#include <odelock/examples.h>

enum { ODL_SYSTEM_MAX_STATES = 3 };

typedef struct odl_system {
    odl_example_info info;
    bool (*slope)(double t, const double *y, const double *u, double *dydt, void *user);
    size_t state_count;
    const char *states[ODL_SYSTEM_MAX_STATES];
    const char *input; /* NULL, or one that steps between random levels in [-1, 1] */

    double low[ODL_SYSTEM_MAX_STATES], high[ODL_SYSTEM_MAX_STATES]; /* bound the random starts */
    const double *first_start; /* of the first series, or NULL for a random one */
    double settling_time;      /* runs before the first point, to reach an attractor */
} odl_system;

/* NULL if there is none of that name. */
const odl_system *odl_system_find(const char *name);

#endif
