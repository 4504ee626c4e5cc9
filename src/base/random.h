/* Seeded random numbers: SplitMix64 (Steele, Lea and Flood 2014). */
#ifndef ODL_BASE_RANDOM_H
#define ODL_BASE_RANDOM_H

#include <odelock/base.h>

typedef struct odl_random {
    uint64_t state;
} odl_random;

/* Generators with one seed and different streams are unrelated. */
odl_random odl_random_seeded(uint64_t seed, uint64_t stream);
/* In [0, 1). */
double odl_random_uniform(odl_random *random);
double odl_random_normal(odl_random *random);
/* In [0, bound). */
size_t odl_random_below(odl_random *random, size_t bound);

#endif
