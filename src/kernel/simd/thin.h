/* Most Neural ODEs have a few states and one hidden layer. Their matrices are too thin for a
 * blocked product to pay, but their arguments and results fit in registers, so that a loop over
 * the units needs nothing else. Each pair of sizes gets its own copy of the loops. */
#ifndef ODL_KERNEL_SIMD_THIN_H
#define ODL_KERNEL_SIMD_THIN_H

#include "kernel/simd/network.h"

#define thin_forward VARIANT(odl_thin_forward)
#define thin_backward VARIANT(odl_thin_backward)
#define thin_pull VARIANT(odl_thin_pull)

enum { MOST_RESULTS = 4 };

/* These loops wait for loads and stores, so two vectors of lanes share them. */
enum { PAIR = 2 };

typedef struct sizes {
    size_t in, out;
} sizes;

/* X(arguments, results) */
/* clang-format off */
#define EACH_SIZE(X)                        \
    X(1, 1) X(2, 1) X(3, 1) X(4, 1) X(5, 1) \
            X(2, 2) X(3, 2) X(4, 2) X(5, 2) \
                    X(3, 3) X(4, 3) X(5, 3) \
                            X(4, 4) X(5, 4)
/* clang-format on */

/* Its activation is one of the two that a fit chooses between. */
INLINE bool is_thin(const odl_layout *layout) {
    const odl_activation activation = layout->network.activation;
    return layout->depth == 2 && (activation == ODL_TANH || activation == ODL_SOFTPLUS) &&
           layout->in <= THIN_SIDE && layout->out <= odl_min(layout->in, MOST_RESULTS);
}

/* For thin_backward(), the units must also be the long side of both matrices, and tanh. */
INLINE bool has_thin_gradient(const odl_packed *packed) {
    return packed->is_thin && packed->activation == ODL_TANH &&
           packed->layers[0].shape.out > packed->in;
}

/* In place of network_forward(), network_backward(), and the layers of network_pull(). */
void thin_forward(const odl_packed *packed, size_t lanes, const double *varying,
                  const double *fixed, real *saved, double *results);
void thin_backward(const odl_packed *packed, size_t lanes, const real *saved,
                   const double *result_adjoints, real *gradient, double *varying_adjoints);
void thin_pull(const odl_packed *packed, const odl_pull *pull);

#endif
