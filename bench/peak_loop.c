/* Compiled once for each instruction set, like the kernels. */
#include "kernel/simd/vector.h"
#include "peak.h"

peak_loop VARIANT(peak_loop);

/* Enough independent chains to hide the latency, and few enough to stay in registers. */
enum { CHAINS = 3 * REGISTERS / 4, ROUNDS = 100000 };

double VARIANT(peak_loop)(void) {
    volatile real opaque = (real)0.5; /* keeps the compiler from skipping any work */
    const vector half = splat(opaque);
    vector chains[CHAINS];
    for (size_t c = 0; c < CHAINS; c++)
        chains[c] = splat(opaque);
    for (size_t round = 0; round < ROUNDS; round++) {
        _Pragma("GCC unroll 24") for (size_t c = 0; c < CHAINS; c++) {
            chains[c] = madd(chains[c], half, half);
        }
    }
    for (size_t c = 0; c < CHAINS; c++)
        for (size_t lane = 0; lane < WIDTH; lane++)
            opaque += chains[c][lane];
    const size_t multiply_adds = (size_t)WIDTH * CHAINS * ROUNDS;
    return 2 * (double)multiply_adds;
}
