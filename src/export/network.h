/* The graph's networks as C, as PyTorch modules and as tensors. Nothing else in an export knows how
 * a network is laid out. */
#ifndef ODL_EXPORT_NETWORK_H
#define ODL_EXPORT_NETWORK_H

#include "export/template.h"
#include "formats/weights.h"

/* The hidden units of the calls before `call`, which may be their number. */
size_t odl_units_before(const odl_export_plan *plan, size_t call);

/* Defines the weights, and for call 0 say, over runtime/network.h:
 *
 *     network_0(x, gains, y)            y = network(x), and each unit's derivative into `gains`
 *     network_0_change(dx, gains, dy)   dy = network'(x) dx */
void odl_network_write_c(const odl_export_plan *plan, size_t call, odl_buffer *out);

/* Writes the modules of an nn.Sequential, with commas between them. */
void odl_network_write_layers(const odl_export_plan *plan, size_t call, odl_buffer *out);

bool odl_network_has_linear_term(const odl_export_plan *plan, size_t call);

/* Writes the module of that term. */
void odl_network_write_linear_term(const odl_export_plan *plan, size_t call, odl_buffer *out);

/* A change of a network's units: it is to take (x_j - offsets[j]) / divisors[j] from x_j by itself,
 * and result i is to be multiplied by factors[i]. */
typedef struct odl_folding {
    const double *offsets, *divisors, *factors;
} odl_folding;

/* Lists a tensor in float64 for each block of the call, as an nn.Sequential names them, and returns
 * their number. `folding` may be NULL. The caller checks the arena. */
size_t odl_network_tensors(const odl_export_plan *plan, size_t call, const odl_folding *folding,
                           odl_arena *arena, odl_tensor *tensors);

#endif
