#include "peak.h"

#include "base/parallel.h"
#include "kernel/kernels.h"

enum { LOOPS_PER_WORKER = 4 };

/* In the order of odl_kernels_at(). */
#if defined(__x86_64__)
peak_loop peak_loop_baseline, peak_loop_avx2, peak_loop_avx512;
static peak_loop *const LOOPS[] = {peak_loop_baseline, peak_loop_avx2, peak_loop_avx512};
#elif defined(__aarch64__)
peak_loop peak_loop_neon;
static peak_loop *const LOOPS[] = {peak_loop_neon};
#else
peak_loop peak_loop_baseline;
static peak_loop *const LOOPS[] = {peak_loop_baseline};
#endif

static void run_loop(void *set, size_t index, size_t worker) {
    (void)index;
    (void)worker;
    LOOPS[*(const size_t *)set]();
}

double measure_peak(int threads, double seconds) {
    size_t set = 0;
    while (set + 1 < ODL_COUNT(LOOPS) && odl_kernels_at(set) != odl_kernels_in_use())
        set++;
    const size_t workers = odl_worker_count(threads), count = LOOPS_PER_WORKER * workers;
    const double operations = (double)count * LOOPS[set](), end = odl_seconds() + seconds;
    double shortest = INFINITY;
    do {
        const double start = odl_seconds();
        odl_parallel_for(count, workers, run_loop, &set);
        shortest = fmin(shortest, odl_seconds() - start);
    } while (odl_seconds() < end);
    return operations / shortest / 1e9;
}
