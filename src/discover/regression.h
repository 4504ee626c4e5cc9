/* One slot's choice of terms, as linear least squares on the innovations of a response. */
#ifndef ODL_DISCOVER_REGRESSION_H
#define ODL_DISCOVER_REGRESSION_H

#include "discover/library.h"
#include "discover/normal_equations.h"
#include "discover/response.h"

/* The linear model about a reference, as one slot sees it. */
typedef struct odl_slot_model {
    const odl_task *task;
    const odl_reference *reference;
    const odl_linearised *linearised;
    const odl_response *response;
    size_t slot;
} odl_slot_model;

/* A column for each of the library's. The parameters of the skeleton and of the other slots stay
 * free, so their responses are projected out. The caller checks the arena. */
odl_regression odl_regression_create(const odl_slot_model *model, const odl_library *library,
                                     odl_arena *arena);

/* The same with just its first `columns`. */
odl_regression odl_regression_narrowed(const odl_regression *regression, size_t columns,
                                       odl_arena *arena);

#endif
