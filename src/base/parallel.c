#include "base/parallel.h"

#include "base/numbers.h"

#include <omp.h>
#include <pthread.h>

/* A child of fork() inherits libgomp's record of its threads but not the threads, and would wait
 * for them for ever. Releasing them first makes both processes start new ones. */
static void release_threads(void) {
    omp_pause_resource_all(omp_pause_soft);
}

__attribute__((constructor)) static void release_threads_before_forks(void) {
    pthread_atfork(release_threads, NULL, NULL);
}

size_t odl_worker_count(int threads) {
    return odl_min((size_t)(threads > 0 ? threads : omp_get_max_threads()), ODL_MAX_THREADS);
}

void odl_parallel_for(size_t count, size_t workers, odl_job *job, void *context) {
    const size_t team = odl_min(workers, count);
    if (team <= 1) {
        for (size_t index = 0; index < count; index++)
            job(context, index, 0);
        return;
    }
#pragma omp parallel for num_threads(team) schedule(dynamic)
    for (size_t index = 0; index < count; index++)
        job(context, index, (size_t)omp_get_thread_num());
}
