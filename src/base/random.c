#include "base/random.h"

#include <math.h>

static uint64_t scramble(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

static uint64_t next_bits(odl_random *random) {
    random->state += 0x9e3779b97f4a7c15U;
    return scramble(random->state);
}

odl_random odl_random_seeded(uint64_t seed, uint64_t stream) {
    odl_random from_seed = {seed};
    return (odl_random){scramble(next_bits(&from_seed) + stream)};
}

double odl_random_uniform(odl_random *random) {
    return (double)(next_bits(random) >> 11) * 0x1p-53;
}

/* Box and Muller's transform. */
double odl_random_normal(odl_random *random) {
    const double radius = sqrt(-2 * log(1 - odl_random_uniform(random)));
    return radius * cos(2 * M_PI * odl_random_uniform(random));
}

size_t odl_random_below(odl_random *random, size_t bound) {
    return (size_t)(next_bits(random) % bound);
}
