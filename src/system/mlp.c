#include "system/mlp.h"

#include <float.h>

static const odl_mlp *as_mlp(const odl_field *field) {
    return (const odl_mlp *)field;
}

static void *create_work(const odl_field *field, size_t lanes, odl_arena *arena) {
    return as_mlp(field)->kernels->create_scratch(as_mlp(field)->packed, lanes, arena);
}

static size_t saved_bytes(const odl_field *field, size_t lanes) {
    return as_mlp(field)->kernels->saved_bytes(as_mlp(field)->packed, lanes);
}

static bool evaluate(const odl_field *field, void *work, const odl_points *at, void *saved,
                     double *slopes) {
    const odl_mlp *mlp = as_mlp(field);
    mlp->kernels->forward(mlp->packed, work, at->lanes, at->states, at->inputs, saved, slopes);
    return true;
}

static bool linearise(const odl_field *field, void *work, size_t lanes, const void *saved,
                      size_t lane, const odl_jacobians *jacobians) {
    const odl_mlp *mlp = as_mlp(field);
    mlp->kernels->linearise(mlp->packed, work, lanes, saved, lane, jacobians->by_state,
                            jacobians->by_parameter, jacobians->stride);
    return true;
}

static void vjp(const odl_field *field, void *work, size_t lanes, const void *saved,
                const double *slope_adjoints, double *state_adjoints) {
    const odl_mlp *mlp = as_mlp(field);
    mlp->kernels->backward(mlp->packed, work, lanes, saved, slope_adjoints, state_adjoints);
}

static void drain_gradient(const odl_field *field, void *work, double *gradient) {
    as_mlp(field)->kernels->drain_gradient(as_mlp(field)->packed, work, gradient);
}

odl_mlp *odl_mlp_create(const odl_layout *layout, odl_arena *arena) {
    static const odl_field_methods methods = {create_work, saved_bytes, evaluate,
                                              linearise,   vjp,         drain_gradient};
    const odl_precision precision = layout->network.precision;
    const odl_network_kernels *kernels = odl_kernels_in_use()->networks[precision];
    odl_mlp *mlp = ODL_NEW(arena, odl_mlp, 1);
    odl_packed *packed = kernels->create(layout, arena);
    if (arena->failed)
        return NULL;
    *mlp = (odl_mlp){.field = {.methods = &methods,
                               .states = layout->states,
                               .inputs = layout->inputs,
                               .parameters = layout->parameters,
                               .width = kernels->width,
                               .rounding = precision == ODL_F32 ? FLT_EPSILON : DBL_EPSILON,
                               .typical_size = 1},
                     .kernels = kernels,
                     .packed = packed};
    return mlp;
}

void odl_mlp_set(odl_mlp *mlp, const double *parameters, double rate) {
    mlp->kernels->pack(mlp->packed, parameters, rate);
}
