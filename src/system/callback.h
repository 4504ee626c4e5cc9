/* The field of a user's odl_ode. */
#ifndef ODL_SYSTEM_CALLBACK_H
#define ODL_SYSTEM_CALLBACK_H

#include "system/field.h"

#include <odelock/solver.h>

/* The solver's time s stands for the user's origin + direction * s. */
typedef struct odl_callback_field {
    odl_field field;
    const odl_ode *ode;
    double origin, direction;
    /* The user's time is kept from rounding past this one. Infinite to allow any. */
    double last_time;
    size_t *evaluations; /* counts the calls of ode->slope */
} odl_callback_field;

/* The `field` member of an odl_callback_field for `ode`. */
odl_field odl_callback_describe(const odl_ode *ode);

#endif
