/* Sensitivities with a trajectory in each lane: see odl_array_kernels. */
#ifndef ODL_KERNEL_SIMD_CARRY_H
#define ODL_KERNEL_SIMD_CARRY_H

#include "kernel/simd/vector.h"

#define carry VARIANT(odl_carry)
#define split_lanes VARIANT(odl_split_lanes)

void carry(const odl_carry *c);
void split_lanes(const double *sensitivities, size_t height, size_t rows, size_t stride,
                 double *by_lane);

#endif
