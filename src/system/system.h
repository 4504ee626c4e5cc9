/* A dynamical system: all that the solver knows of what it solves.
 *
 *     x  <- start(x, u)     once, where a series begins
 *     x' =  slope(x, u)
 *     x  <- jump(x, u)      at each dose, after any output at that time
 *     y  =  outputs(x, u)
 *
 * All four share one vector of parameters. Only the slope is required: without an output map the
 * outputs are the first states. */
#ifndef ODL_SYSTEM_SYSTEM_H
#define ODL_SYSTEM_SYSTEM_H

#include "system/field.h"

typedef struct odl_system {
    const odl_field *slope, *outputs, *start, *jump;
} odl_system;

/* `rate` multiplies the slope, and a negative one runs time backward. */
static inline void odl_system_set(const odl_system *system, const double *parameters, double rate) {
    const odl_field *const fields[] = {system->slope, system->outputs, system->start, system->jump};
    for (size_t k = 0; k < sizeof fields / sizeof fields[0]; k++)
        if (fields[k] && !fields[k]->is_callback)
            fields[k]->methods->set(fields[k], parameters, k == 0 ? rate : 1);
}

#endif
