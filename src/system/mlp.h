/* The field of a multilayer perceptron: y' = rate * network(y, u). */
#ifndef ODL_SYSTEM_MLP_H
#define ODL_SYSTEM_MLP_H

#include "kernel/kernels.h"
#include "system/field.h"

typedef struct odl_mlp {
    odl_field field;
    const odl_network_kernels *kernels;
    odl_packed *packed;
} odl_mlp;

/* Has zero weights until odl_mlp_set(). NULL if the arena fails. */
odl_mlp *odl_mlp_create(const odl_layout *layout, odl_arena *arena);

/* parameters: [layout.parameters]. A negative rate runs time backward. */
void odl_mlp_set(odl_mlp *mlp, const double *parameters, double rate);

#endif
